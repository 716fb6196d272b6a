"""On-line learning with a bounded memory: the state of one run, which any number of steps can advance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import LANES, Array, Rows, inlined, kernel, subroutine, zero_rows

from ...scheme import Q_CEILING, Q_FLOOR, State
from ..optimiser import Controls, Optimiser, Rates, begin, first_controls, heat, move_threshold
from . import examples, kicks, weights
from .examples import TILE, Blocks, Scaled
from .kicks import Kicks, Pending, Step
from .noise import Noise, draw_normals, noise_for, shift_lattices
from .presentations import Counts, Presentations, Stretch, list_counts
from .weights import Layout, Moments, Move, Overlaps, Workspace, clear

_TREND_RATE = 0.2
"""All sums but the first grow or fade with the kicks, whose trend is averaged at this rate. Where learning
dies out, they would otherwise hold nothing but its beginning."""

_FASTEST_FALL = 1e-3
"""Of the kicks' unit in one step. Where kicks are rare, a step may hold nothing but a redoing's rounding, and
the next real kick would overflow in so small a unit."""

_LEAST_UNIT = 1e-150  # whose square is still a float
_LEAST_SHARE = 1e-15
"""A unit is at least this share of the one before, so that their ratio is within the range of float32.
A kick's variance is at least this share of its unit's square, which covers the rounding of its row."""


class Network(NamedTuple):
    """K units that learn from M teacher fields."""

    force: int
    """The address of (x[K], z) → the force on each unit."""
    error: int
    """The address of (x[K], z) → the error."""
    R0: Array  # [K, M]
    Delta0: Array  # [K, K]: Q₀ − R₀R₀ᵀ
    levels: Array  # [level, 3]: as `Level`
    alpha: float
    optimiser: Optimiser = Optimiser()
    clusters: float = 0.0
    """Their distance from 0 along the first teacher."""
    timed: bool = False
    """Whether the force depends on t."""
    least_new: float = 0.0
    """At least this share of a step's kicks counts as new, by adding noise if need be."""


class Start(NamedTuple):
    """The examples at t = 0."""

    y: Array  # [M, example]
    z: Array
    x: Array  # [K, example], without the threshold
    bias: Array  # [K]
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

    def part(self, steps: slice) -> "Steps":
        return Steps(*(array[steps] for array in self))  # type: ignore[arg-type]


class Trace(NamedTuple):
    """At the start of each step."""

    Q: Array  # [step, unit, unit]
    R: Array  # [step, unit, teacher]
    bias: Array  # [step, unit]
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
    network: Network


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
        network: Network,
        start: Start,
        presentations: Presentations,
        sums: int,
        rng: np.random.Generator,
        stratified: bool = True,
        probes: int = 0,
    ) -> None:
        """`stratified` is as in `Noise`, and `probes` as in `Overlaps`."""
        (units, teachers), count = network.R0.shape, len(start.z) // LANES
        self.layout = layout = Layout(teachers, units, sums)
        self.overlaps = overlaps = _first_overlaps(network, layout, probes)
        size, fields = layout.size, np.vstack([start.y, start.x])
        unit = np.sqrt(np.diag(overlaps.gram.sum(axis=0))[:size])
        self._mass = start.mass * np.repeat(presentations.weight / LANES, LANES)
        blocks = examples.blocks_of(
            layout, fields / unit[: len(fields), None].clip(1e-300), start.z, self._mass
        )
        noise = noise_for(units, stratified, count // presentations.copies, rng)
        scaled = Scaled(*weights.no_move(layout), np.ones(size), np.zeros(size), overlaps.unit_of, unit)
        lengths = np.einsum("laa,l->a", overlaps.gram[:, :size, :size], 1 / overlaps.eigenvalue)
        self._state = _State(
            layout,
            overlaps,
            blocks,
            kicks.nothing_pending(units, count),
            scaled,
            noise,
            first_controls(start.bias, lengths[teachers : teachers + units]),
            network,
        )
        (early, late), (chance, late_chance) = np.zeros((2, count), np.int64), np.zeros((2, count))
        self._room = _Room(
            zero_rows(units, TILE),
            kicks.no_kicks(units),
            Counts(early, late, chance, late_chance),
            weights.no_moments(layout),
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
            np.empty((shape[0], 2)),
        )
        stretch, before = self._presentations.during(epochs), self._carried.step
        self._carried = _integrate(self._state, self._room, steps, stretch, self._carried, trace)
        return Trace(*(values[: self._carried.step - before] for values in trace))

    def fields(self) -> Array:
        """[unit, example], at the latest time."""
        state, (teachers, units, _) = self._state, self.layout
        _catch_up(self.layout, state.blocks, state.scaled, self._room.change)
        state.scaled.keep[:], state.scaled.take[:] = 1.0, 0.0  # which leaves no move for the next pass
        rows = examples.stored_fields(self.layout, state.blocks)
        return np.asarray(
            rows * state.scaled.unit[teachers : teachers + units, None] + state.controls.bias[:, None]
        )

    def state(self, t: float) -> State:
        """Of the first unit, at the latest time."""
        teachers = self.layout.teachers
        row = self.overlaps.gram[:, teachers].sum(axis=0)
        R, Q = row[:teachers], row[teachers]
        return State(t, R, float(np.maximum(Q - R @ R, 0)), float(self._state.controls.bias[0]))

    def mass(self) -> Array:
        """The share of all examples that each one stands for."""
        return self._mass


def _first_overlaps(network: Network, layout: Layout, probes: int) -> Overlaps:
    """J starts as R₀B plus an isotropic part, and the sums are empty."""
    (teachers, units, sums), (share, eigenvalue, teacher_share) = layout, network.levels.T.copy()
    width, own = layout.size + 2 * units, teachers + units
    along = np.vstack([np.eye(teachers), network.R0])
    gram = np.zeros((len(share), width + probes, width))
    gram[:, :own, :own] = np.multiply.outer(teacher_share, along @ along.T)
    gram[:, teachers:own, teachers:own] += np.multiply.outer(share * eigenvalue, network.Delta0)
    unit_of = np.r_[np.zeros(teachers, np.int64), np.tile(np.arange(units), 1 + 2 * sums)]
    return Overlaps(gram, np.zeros((units * (sums + 1),) * 2), share, eigenvalue, unit_of)


@kernel
def _integrate(
    state: _State, room: _Room, steps: Steps, stretch: Stretch, carried: _Carried, trace: Trace
) -> _Carried:
    layout, overlaps, _, _, _, _, controls, network = state
    moments = room.moments
    last_rate, rates, last_kick_unit, force_size, trend, number = carried
    for k in range(len(steps.rate)):
        Q = _record(layout, overlaps.gram, controls.bias, k, trace)
        if not Q <= Q_CEILING or 0 < Q < Q_FLOOR:
            break
        rates = begin(network.optimiser, controls, rates, steps.clock[k], steps.time[k], Q, trace.R[k, 0, 0])
        rate, redo_rate = steps.rate[k] * rates.own, last_rate * rates.redo
        usual = max(rate, redo_rate) * force_size
        kick_unit = max(usual, _LEAST_SHARE * last_kick_unit, _LEAST_UNIT)
        averaged, error = list_counts(stretch, k, room.counts), network.error * steps.watched[k]
        step = Step(network.force, error, rate, redo_rate, kick_unit, last_kick_unit, averaged, network.timed)
        _scale_kicks(state, room, steps, k, kick_unit, np.exp(trend))
        _visit_examples(state, room, step, number)
        trace.errors[k, 0], trace.errors[k, 1] = moments.errors[0], moments.errors[1]
        if usual > 0 and moments.square[0, 0] > 0:
            change = np.sqrt(moments.square[0, 0]) * kick_unit / usual
            force_size *= max(change, _FASTEST_FALL)
            trend += _TREND_RATE * (min(max(np.log(change), -1.0), 1.0) * (number > 0) - trend)
        else:
            trend = 0.0
        _unscale_moments(state, room, kick_unit)
        _move_weights(state, room, rates)
        last_rate, last_kick_unit, number = steps.rate[k], kick_unit, number + 1
    return _Carried(last_rate, rates, last_kick_unit, force_size, trend, number)


@inlined
def _visit_examples(state: _State, room: _Room, step: Step, number: int) -> None:
    """Move the fields, kick them, and take their moments, in one pass."""
    layout, _, blocks, pending, scaled, noise, controls, _ = state
    counts, found, moments = room.counts, room.kicks, room.moments
    shift_lattices(noise, number)
    for tile in range(0, len(blocks.z), TILE):
        examples.move_fields(layout, blocks, tile, scaled, room.change)
        counted = kicks.present(
            layout, blocks, pending, tile, scaled.unit, step, controls, counts, found, moments.errors
        )
        kicks.tally(blocks, pending, tile, counted, step, controls.decay, counts, found, moments)
        examples.sum_kicks(layout, blocks, tile, scaled, found.total)
        draw_normals(layout, blocks, tile, scaled, noise, found.total, step.kick_unit, controls.bias, moments)


@subroutine
def _move_weights(state: _State, room: _Room, rates: Rates) -> None:
    """Take the step that the moments call for, and prepare the fields' move."""
    layout, overlaps, blocks, _, _, _, controls, network = state
    alpha, optimiser, decay = network.alpha, network.optimiser, controls.decay
    for i in range(layout.units):
        move_threshold(optimiser, controls, i, alpha * room.moments.mean[i])
        room.heats[i] = heat(optimiser, rates, decay[i])
    weights.add_kicks(layout, overlaps, alpha, network.least_new, room.moments, room.work)
    if optimiser.spherical:
        weights.hold_lengths(layout, overlaps, controls, room.heats)
    weights.advance(layout, overlaps, alpha, decay, room.heats, room.keep, room.take, room.work, room.move)
    weights.decorrelate(layout, alpha, network.clusters, blocks.z.size, room.moments, room.work, room.move)
    _scale_move(state, room)


@kernel
def _catch_up(layout: Layout, blocks: Blocks, scaled: Scaled, change: Rows) -> None:
    for tile in range(0, len(blocks.z), TILE):
        examples.move_fields(layout, blocks, tile, scaled, change)


@subroutine
def _record(layout: Layout, gram: Array, bias: Array, k: int, trace: Trace) -> float:
    """Put Q, R and b in the trace, and return the trace of Q."""
    total = 0.0
    for i in range(layout.units):
        for j in range(layout.teachers + layout.units):
            overlap = 0.0
            for level in range(len(gram)):
                overlap += gram[level, layout.teachers + i, j]
            if j < layout.teachers:
                trace.R[k, i, j] = overlap
            else:
                trace.Q[k, i, j - layout.teachers] = overlap
        total, trace.bias[k, i] = total + trace.Q[k, i, i], bias[i]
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
    clear(moments.cross)
    clear(moments.square)
    clear(moments.normal_cross)
    moments.errors[0] = moments.errors[1] = 0.0
    for i in range(units):
        moments.mean[i] = moments.normal_square[i] = moments.unforeseen[i] = 0.0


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
        moments.mean[i] *= kick_unit
        moments.unforeseen[i] *= kick_unit * kick_unit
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
