"""On-line learning with a bounded memory: the state of one run, which any number of steps can advance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import LANES, Array, Indices, Model, Rows, inlined, kernel, subroutine, zero_rows

from ...scheme import Q_CEILING, Q_FLOOR, State
from ..optimiser import Controls, Optimiser, Rates, begin, first_controls, heat, move_threshold
from ..stiffness import Damping, own_gain
from . import examples, kicks, weights
from .examples import TILE, Blocks, Scaled
from .kicks import Kicks, Pending, Step
from .layer import Layer, layer_of, move_heads
from .moments import Moments, Orbits, no_moments, orbits_of, symmetrise
from .noise import Noise, draw_normals, noise_for, shift_lattices
from .presentations import Counts, Presentations, Stretch, list_counts
from .weights import Layout, Move, Overlaps, Workspace, clear

_TREND_RATE = 0.2
"""All sums but the first grow or fade with the kicks, whose trend is averaged at this rate. Where learning
dies out, they would otherwise hold nothing but its beginning."""

_FASTEST_FALL = 1e-3
"""Of the kicks' unit in one step. Where kicks are rare, a step may hold nothing but a redoing's rounding, and
the next real kick would overflow in so small a unit."""

_LEAST_EIGENVALUE = 1e-30  # J·J is found by dividing by λ
_LEAST_UNIT = 1e-150  # whose square is still a float
_LEAST_SHARE = 1e-15
"""A unit is at least this share of the one before, so that their ratio is within the range of float32.
A kick's variance is at least this share of its unit's square, which covers the rounding of its row."""


class Problem(NamedTuple):
    """The constants of a run."""

    error: int
    """The metric's address."""
    alpha: float
    levels: Array  # [level, 3]: share, eigenvalue and teacher's share
    optimiser: Optimiser
    clusters: float
    """Their distance from 0 along the first teacher."""
    timed: bool
    """Whether the force depends on t."""
    least_new: float
    """At least this share of a step's kicks counts as new, by adding noise if need be."""


class Start(NamedTuple):
    """The examples at t = 0."""

    y: Array  # [M, example]
    z: Array
    x: Array  # [K, example], without the threshold
    mass: Array
    force: float
    """The rough size of G."""


class Steps(NamedTuple):
    """Some steps of the grid."""

    time: Array  # [step]: of its start
    rate: Array  # [step]: the size of a kick, in units of G
    clock: Array  # [step]: ∫η dt; like the rate, without any feedback
    keep: Array  # [step, sum]: each running sum becomes keep × itself + take × the step's change
    take: Array
    watched: NDArray[np.bool_]  # [step]: whether the error at its start is wanted
    damping: Damping

    def part(self, steps: slice) -> "Steps":
        damping = Damping(*(array[steps] for array in self.damping))
        return Steps._make([*(array[steps] for array in self[:-1]), damping])


class Trace(NamedTuple):
    """At the start of each step."""

    Q: Array  # [step, unit, unit]
    R: Array  # [step, unit, teacher]
    a: Array  # [step, unit]
    bias: Array
    errors: Array  # [step, 2]: before and after the provisional kicks are redone


class _Carried(NamedTuple):
    """What a step leaves for the next one."""

    rate: float  # without the feedback
    rates: Rates
    kick_unit: float
    force: float  # the root mean square of f, over the rate
    trend: float  # of its logarithm
    step: int


class _State(NamedTuple):
    layout: Layout
    overlaps: Overlaps
    blocks: Blocks
    pending: Pending
    scaled: Scaled
    noise: Noise
    controls: Controls
    layer: Layer
    orbits: Orbits
    problem: Problem


class _Room(NamedTuple):
    change: Rows  # [unit, place in the tile]: Δx
    kicks: Kicks
    counts: Counts
    moments: Moments
    work: Workspace
    move: Move
    keep: Array  # [row]
    take: Array
    heats: Array  # [unit]


class Process:
    """The overlaps are at the latest time. The examples' fields follow in the next step's pass."""

    def __init__(
        self,
        model: Model,
        problem: Problem,
        start: Start,
        presentations: Presentations,
        sums: int,
        rng: np.random.Generator,
        stratified: bool = True,
        probes: int = 0,
    ) -> None:
        """`stratified` is as in `Noise`, and `probes` as in `Overlaps`."""
        student, teachers, count = model.student, model.teacher.fields, len(start.z) // LANES
        firsts, factors = model.symmetry.multiples
        distinct = np.unique(firsts)
        self._all_units = factors[:, None] * (firsts[:, None] == distinct)  # from the distinct ones
        units, layer = len(distinct), layer_of(model, distinct)
        self.layout = layout = Layout(teachers, units, sums)
        self.overlaps = overlaps = _first_overlaps(model, problem.levels, distinct, layout, probes)
        size, fields = layout.size, np.vstack([start.y, start.x[distinct]])
        unit = np.sqrt(np.diag(overlaps.gram.sum(axis=0))[:size])
        self._mass = start.mass * np.repeat(presentations.weight / LANES, LANES)
        blocks = examples.blocks_of(
            layout, fields / unit[: len(fields), None].clip(1e-300), start.z, self._mass
        )
        noise = noise_for(units, stratified, count // presentations.copies, rng)
        scaled = Scaled(*weights.no_move(layout), np.ones(size), np.zeros(size), overlaps.unit_of, unit)
        lengths = np.diag(student.Delta0) + model.inputs.teacher_norm * np.square(student.R0).sum(axis=1)
        self._state = _State(
            layout,
            overlaps,
            blocks,
            kicks.nothing_pending(len(layer.forces), count),
            scaled,
            noise,
            first_controls(student.start.b[distinct], lengths[distinct]),
            layer,
            orbits_of(model, distinct, size),
            problem,
        )
        (early, late), (chance, late_chance) = np.zeros((2, count), np.int64), np.zeros((2, count))
        self._room = _Room(
            zero_rows(units, TILE),
            kicks.no_kicks(len(layer.forces)),
            Counts(early, late, chance, late_chance),
            no_moments(units, size),
            weights.workspace(layout),
            weights.no_move(layout),
            np.ones(size),
            np.ones(size),
            np.zeros(units),
        )
        self._presentations, self._carried = (
            presentations,
            _Carried(0.0, Rates(), _LEAST_UNIT, start.force or 1.0, 0.0, 0),
        )

    def advance(self, steps: Steps, epochs: Array) -> Trace:
        """Take the steps, which begin and end at these `epochs`. The trace stops where Q is out of range."""
        shape = len(steps.rate), self.layout.units
        trace = Trace(
            np.empty((*shape, shape[1])),
            np.empty((*shape, self.layout.teachers)),
            np.empty(shape),
            np.empty(shape),
            np.empty((shape[0], 2)),
        )
        stretch, before = self._presentations.during(epochs), self._carried.step
        self._carried = _integrate(self._state, self._room, steps, stretch, self._carried, trace)
        Q, R, a, bias, errors = (values[: self._carried.step - before] for values in trace)
        units = self._all_units
        return Trace(units @ Q @ units.T, units @ R, a @ units.T, bias @ units.T, errors)

    def fields(self) -> Array:
        """[unit, example], at the latest time."""
        state, (teachers, units, _) = self._state, self.layout
        _catch_up(self.layout, state.blocks, state.scaled, self._room.change)
        state.scaled.keep[:], state.scaled.take[:] = 1.0, 0.0  # which leaves no move for the next pass
        rows = examples.stored_fields(self.layout, state.blocks)
        fields = rows * state.scaled.unit[teachers : teachers + units, None] + state.controls.bias[:, None]
        return np.asarray(self._all_units @ fields)

    def state(self, t: float) -> State:
        """At the latest time."""
        (teachers, count, _), units = self.layout, self._all_units
        rows = units @ self.overlaps.gram[:, teachers : teachers + count].sum(axis=0)
        R, Q = rows[:, :teachers], rows[:, teachers : teachers + count] @ units.T
        return State(t, R, remainder(Q, R), units @ self._state.layer.a, units @ self._state.controls.bias)

    def mass(self) -> Array:
        """The share of all examples that each one stands for."""
        return self._mass


def remainder(Q: Array, R: Array) -> Array:
    """Δ = Q − RRᵀ, whose diagonal rounding must not leave negative."""
    Delta = Q - R @ R.swapaxes(-1, -2)
    return np.where(np.eye(Q.shape[-1]), np.maximum(Delta, 0), Delta)


def _first_overlaps(model: Model, levels: Array, distinct: Indices, layout: Layout, probes: int) -> Overlaps:
    """J starts as R₀B plus an isotropic part, and the sums are empty."""
    (teachers, units, sums), (share, eigenvalue, teacher_share) = layout, levels.T.copy()
    eigenvalue, Delta0 = eigenvalue.clip(_LEAST_EIGENVALUE), model.student.Delta0[np.ix_(distinct, distinct)]
    width, own = layout.size + 2 * units, teachers + units
    along = np.vstack([np.eye(teachers), model.student.R0[distinct]])
    gram = np.zeros((len(share), width + probes, width))
    gram[:, :own, :own] = np.multiply.outer(teacher_share, along @ along.T)
    gram[:, teachers:own, teachers:own] += np.multiply.outer(share * eigenvalue, Delta0)
    unit_of = np.r_[np.zeros(teachers, np.int64), np.tile(np.arange(units), 1 + 2 * sums)]
    return Overlaps(gram, np.zeros((units * (sums + 1),) * 2), share, eigenvalue, unit_of)


@kernel
def _integrate(
    state: _State, room: _Room, steps: Steps, stretch: Stretch, carried: _Carried, trace: Trace
) -> _Carried:
    controls, problem, moments = state.controls, state.problem, room.moments
    last_rate, rates, last_kick_unit, force_size, trend, number = carried
    for k in range(len(steps.rate)):
        Q = _record(state, k, trace)
        if not Q <= Q_CEILING or 0 < Q < Q_FLOOR:
            break
        rates = begin(problem.optimiser, controls, rates, steps.clock[k], steps.time[k], Q, trace.R[k, 0, 0])
        rate, redo_rate = steps.rate[k] * rates.own, last_rate * rates.redo
        usual = max(rate, redo_rate) * force_size
        kick_unit = max(usual, _LEAST_SHARE * last_kick_unit, _LEAST_UNIT)
        averaged, error = list_counts(stretch, k, room.counts), problem.error * steps.watched[k]
        gain, stiff = own_gain(problem.levels, steps.damping, k), steps.damping.makeup.size > 0
        step = Step(error, rate, redo_rate, kick_unit, last_kick_unit, averaged, problem.timed, gain, stiff)
        _scale_kicks(state, room, steps, k, kick_unit, np.exp(trend))
        _visit_examples(state, room, step, number)
        trace.errors[k, 0], trace.errors[k, 1] = moments.errors[0], moments.errors[1]
        square = 0.0
        for i in range(len(moments.square)):
            square = max(square, moments.square[i, i])
        if usual > 0 and square > 0:
            change = np.sqrt(square) * kick_unit / usual
            force_size *= max(change, _FASTEST_FALL)
            trend += _TREND_RATE * (min(max(np.log(change), -1.0), 1.0) * (number > 0) - trend)
        else:
            trend = 0.0
        _unscale_moments(state, room, kick_unit)
        _move_weights(state, room, rates, steps.damping, k)
        last_rate, last_kick_unit, number = steps.rate[k], kick_unit, number + 1
    return _Carried(last_rate, rates, last_kick_unit, force_size, trend, number)


@inlined
def _visit_examples(state: _State, room: _Room, step: Step, number: int) -> None:
    """Move the fields, kick them, and take their moments, in one pass."""
    layout, _, blocks, pending, scaled, noise, controls, layer, _, _ = state
    counts, found, moments = room.counts, room.kicks, room.moments
    shift_lattices(noise, number)
    for tile in range(0, len(blocks.z), TILE):
        examples.move_fields(layout, blocks, tile, scaled, room.change)
        counted = kicks.present(
            layout, blocks, pending, tile, scaled.unit, step, controls, layer, counts, found, moments
        )
        kicks.tally(blocks, pending, tile, counted, step, controls.decay, counts, found, moments)
        examples.sum_kicks(layout, blocks, tile, scaled, found.total)
        draw_normals(layout, blocks, tile, scaled, noise, found.total, step.kick_unit, controls.bias, moments)


@subroutine
def _move_weights(state: _State, room: _Room, rates: Rates, damping: Damping, k: int) -> None:
    """Take the step that the moments call for, and prepare the fields' move."""
    layout, overlaps, _, _, _, noise, controls, layer, orbits, problem = state
    alpha, optimiser, decay, moments, work = (
        problem.alpha,
        problem.optimiser,
        controls.decay,
        room.moments,
        room.work,
    )
    symmetrise(orbits, moments.symmetric)
    move_heads(layer, alpha, moments.mean)
    for i in range(layout.units):
        move_threshold(optimiser, controls, i, alpha * moments.mean[i])
        room.heats[i] = heat(optimiser, rates, decay[i])
    weights.add_kicks(layout, overlaps, alpha, problem.least_new, moments, work)
    weights.add_changes(layout, overlaps, alpha, room.heats, damping, k, moments, work)
    if optimiser.spherical:
        weights.hold_lengths(layout, overlaps, controls, damping.inertia[k])
    weights.advance(layout, overlaps, alpha, decay, damping.inertia[k], room.keep, room.take, work, room.move)
    weights.decorrelate(layout, alpha, problem.clusters, LANES * noise.originals, moments, work, room.move)
    _scale_move(state, room)


@kernel
def _catch_up(layout: Layout, blocks: Blocks, scaled: Scaled, change: Rows) -> None:
    for tile in range(0, len(blocks.z), TILE):
        examples.move_fields(layout, blocks, tile, scaled, change)


@subroutine
def _record(state: _State, k: int, trace: Trace) -> float:
    """Put Q, R, a and b in the trace. Returns the trace of Q, or inf if an output weight is out of range."""
    layout, gram, a, total = state.layout, state.overlaps.gram, state.layer.a, 0.0
    for i in range(layout.units):
        for j in range(layout.teachers + layout.units):
            overlap = 0.0
            for level in range(len(gram)):
                overlap += gram[level, layout.teachers + i, j]
            if j < layout.teachers:
                trace.R[k, i, j] = overlap
            else:
                trace.Q[k, i, j - layout.teachers] = overlap
        trace.a[k, i], trace.bias[k, i] = a[i], state.controls.bias[i]
        total += trace.Q[k, i, i] if a[i] * a[i] <= Q_CEILING else np.inf
    return total


@subroutine
def _scale_kicks(state: _State, room: _Room, steps: Steps, k: int, kick_unit: float, growth: float) -> None:
    """Prepare a pass: each sum's keep and take, in the unit that it will have, and empty moments."""
    (teachers, units, sums), scaled, moments = state.layout, state.scaled, room.moments
    first, held = teachers + units, teachers + units * (1 + sums)
    for row in range(first, len(room.keep)):
        index = (row - first) // units % sums
        room.keep[row] = steps.keep[k, index] * (growth if index else 1.0)
        room.take[row] = steps.take[k, index]
        if row >= held:
            unit = _kick_sum_unit(state, room, row, kick_unit)
            scaled.keep[row] = room.keep[row] * scaled.unit[row] / unit
            scaled.take[row] = room.take[row] * kick_unit / unit
    for index in range(len(moments.symmetric)):
        moments.symmetric[index] = 0.0
    clear(moments.normal_cross)
    moments.errors[0] = moments.errors[1] = 0.0
    for i in range(units):
        moments.normal_square[i] = 0.0


@subroutine
def _kick_sum_unit(state: _State, room: _Room, row: int, kick_unit: float) -> float:
    place = row - len(room.keep) + state.layout.sums * state.layout.units
    size = np.sqrt(max(state.overlaps.kicks[place, place], 0.0))
    return float(max(room.keep[row] * size, kick_unit))


@subroutine
def _unscale_moments(state: _State, room: _Room, kick_unit: float) -> None:
    """Put the moments in true units. The sums of kicks have changed theirs since."""
    unit, moments = state.scaled.unit, room.moments
    for i in range(len(moments.square)):
        for row in range(len(unit)):
            moments.cross[i, row] *= kick_unit * unit[row]
        for j in range(i + 1):
            moments.square[i, j] *= kick_unit * kick_unit
            moments.single[i, j] *= kick_unit * kick_unit
            moments.unforeseen[i, j] *= kick_unit * kick_unit
        moments.mean[i] *= kick_unit
        moments.mean[len(moments.square) + i] *= kick_unit
        if kick_unit > _LEAST_UNIT:  # or else η has been 0, and a J = 0 must stay there
            moments.square[i, i] = max(moments.square[i, i], _LEAST_SHARE * kick_unit * kick_unit)
    for row in range(len(unit) - state.layout.sums * state.layout.units, len(unit)):
        unit[row] = _kick_sum_unit(state, room, row, kick_unit)
    for i in range(len(moments.square)):
        for row in range(len(unit)):
            moments.normal_cross[i, row] *= unit[row]


@subroutine
def _scale_move(state: _State, room: _Room) -> None:
    """Put the next move in the rows' units. A field, or a sum of its changes, takes its size as its unit."""
    layout, scaled, gram = state.layout, state.scaled, state.overlaps.gram
    size = len(scaled.unit)
    change_unit = _LEAST_UNIT
    for i in range(layout.units):
        change_unit = max(change_unit, _length(gram, size + layout.units + i))
    for i in range(layout.units):
        for row in range(size):
            scaled.slopes[i, row] = room.move.slopes[i, row] * scaled.unit[row] / change_unit
        for j in range(i + 1):
            scaled.noise[i, j] = room.move.noise[i, j] / change_unit
    for row in range(layout.teachers, size - layout.sums * layout.units):
        unit = max(_length(gram, row), _LEAST_SHARE * room.keep[row] * scaled.unit[row], change_unit)
        scaled.keep[row] = room.keep[row] * scaled.unit[row] / unit
        scaled.take[row], scaled.unit[row] = room.take[row] * change_unit / unit, unit


@subroutine
def _length(gram: Array, vector: int) -> float:
    square = 0.0
    for level in range(len(gram)):
        square += gram[level, vector, vector]
    return float(np.sqrt(max(square, 0.0)))
