"""The pilot of batch learning, and the scheme for the runs that follow it."""

import math

import numpy as np

from dynrep.theory import Q_LIMIT, Array, Model, NotCovered, Request

from ..control.pilot import MAX_STEPS, Density, Rates, run_pilot
from ..control.plan import Findings
from ..sampling.population import Population
from ..scheme import Stop, forces_jump, levels_for, out_of_range
from ..sensitivity import closest, fastest_rate, forces, leverage, sensitivity
from .basis import Room
from .epochs import Epochs
from .flow.inertia import curvatures
from .flow.steps import Flow
from .levels import resolving_levels
from .memory import is_noisy
from .scheme import Descent, GradientFlow, Pilot, pilot_samples
from .space import Sampling, Space, length, padded
from .weights import FEW_STEPS

MAX_DIRECTIONS = 600
"""Held at once, for two-time functions. The work grows as their square, and each needs several examples."""

MAX_NOISY_STEPS = 10_000
"""Those that open a direction, as all do with noise. The smallest useful ensemble takes a minute for them."""

_FINER = 3  # about so many steps of a run make one of the pilot
_STEP = {
    False: 0.1,
    True: 0.05,
}  # of the coarse grid in arc length, for a continuous rule and one with jumps

_STUCK_GROWTH = 0.06
"""Steps grow slowly where G jumps, since fields may stay stuck for longer in a run than in the pilot."""

_OPENING = 1e-4
"""A jump at x = 0 may hold J at 0 in the flow, though any finite step leaves it. So we take one, of this
share of the shortest time that can matter."""

_FADING = 0.04
"""The speed counts as at least this share of the rate at which it fades. Steps that grew as fast as the
speed falls would lag so far behind that J never came to rest."""

_RUNS_FADING = 0.25  # of that, for the runs, whose steps are shorter anyway
_PILE_LASTS = 0.5
"""The pilot's long steps may carry a pile of fields past a kink, where nothing moves them again. A run keeps
its pile for longer, so stiffness and speed count as at least this share of their peak and their mean."""

_NARROW = 0.003  # the angle to the teacher at which Eg is the default tolerance
_AT_REST = 0.25  # of the tolerance: the motion of J, relative to its length, over the latest half of the time
_PILE_AT_REST = 1e-10  # fields that creep up to a kink at x = 0 change sign until the very end
_VANISHED = 1e-4  # of the largest |J|; the same share of the time must be left at the present speed
_LEVELS_SHARE = 0.3  # of the tolerance, for the modes of finite steps
_LAST_FALL = 0.1  # of the largest |J|: below it the steps of a collapse shorten no further


class FlowStepper:
    """Its speeds are per unit of τ."""

    def __init__(self, model: Model, sampling: Sampling, opening: float, request: Request) -> None:
        self._model, self._mirrored = model, sampling.population.copies > 1
        self._at_rest, self._whole_past = _AT_REST * min(request.tol, 1e-3), sampling.whole_past
        self.flow = Flow(model, sampling)
        self.states = [self.flow.state]
        rule, update = self.flow.state.rule(model), model.update
        self._kinked = rule.breaks_at_zero and not forces_jump(model)
        # What an example's own kick does not hold back is taken explicitly, and noise keeps exciting it.
        explicit = update.spherical or update.temperature or update.feedback or model.rule.uses - {"t"}
        self.stable_step = 1.0 if explicit else np.inf
        if opening:
            self.flow.open(opening)
        self._clocks, self._sizes, self._travelled = [0.0], [self.size], [0.0]
        self._steps = self.slow = 0  # the second counts the advances that ended in float64
        self._speeds: list[float] = []
        self._fadings: list[float] = []
        self._stiffest = 0.0

    @property
    def size(self) -> float:
        return math.hypot(self.flow.size, *self.flow.b)

    def rates(self, eta: float, longest: float) -> Rates:
        model, flow, update = self._model, self.flow, self._model.update
        state, mass = flow.state, flow.mass / len(flow.mass)
        if flow.inertia:
            G = forces(model, state, flow.x, flow.z)
            force, stiffness = length(G * np.sqrt(mass)), flow.measure_curvature()
        else:
            found = sensitivity(model, state, flow.x, flow.z, mass, self.size)
            force = found.force
            stiffness = fastest_rate(found.slope * leverage(model), found.own_slope / model.alpha)
        stiffness, eigenvalue = stiffness + abs(flow.decay), self._eigenvalue()
        if self._kinked:
            self._stiffest = max(self._stiffest, stiffness)
            stiffness = max(stiffness, _PILE_LASTS * self._stiffest)
        stiffness = max(eigenvalue * stiffness, abs(flow.decay))
        first = force * (1 + 1 / model.alpha) / (self.size or np.inf) + self._warming()
        speed = max(self._speeds[-1], self._fadings[-1]) if self._speeds else first
        # A step is stable at any length, but lags behind the force by a time that must stay short.
        limiting = max(3 * (np.sqrt(stiffness * speed) + speed), stiffness / self.stable_step)
        eta *= update.feedback(*state.variables) if update.feedback else 1.0
        return Rates(eta * stiffness, 0.0, eta * limiting)

    def advance(self, times: Array, lump: float) -> None:
        flow, fields = self.flow, self._model.teacher.fields
        for time in times[1:]:
            J, a, b, size, clock = flow.J, flow.a, flow.b, self.size, flow.clock
            x = flow.output().copy()
            flow.advance(time)
            if self._out_of_range():
                break
        if self._model.update.temperature:
            self._steps += len(times) - 1
            _require_few_steps(_FINER * self._steps, noisy=True)
            _require_few_directions(_FINER * flow.space.directions.dimensions, self._whole_past)
        self.slow += not flow.space.basis.quick
        self._clocks.append(flow.clock)
        self._sizes.append(self.size)
        self.states.append(flow.state)
        size, step = max(self.size, size) or 1.0, flow.clock - clock
        change = np.diff(padded([J, flow.J]), axis=0)[0]
        if self._model.update.temperature and step:
            change = flow.drift
        # Close to the teacher, a turn matters in proportion to the angle that is left.
        across = max(length(flow.J[:, fields:]), length(J[:, fields:]), _NARROW * size)
        headway = length(flow.a - a) / (max(length(flow.a), length(a)) or 1.0)
        along = math.hypot(length(change[:, :fields]), *(flow.b - b))
        moved = relative = math.hypot(along / size, length(change[:, fields:]) / across, headway)
        if self._mirrored:  # a small R may grow unnoticed beside J
            moved = relative = max(moved, length(change[:, :fields]) / (length(flow.J[:, :fields]) + 1e-300))
        if self._kinked:  # fields that creep up to a kink must not overshoot it
            output = flow.output()
            changes = np.abs(output - x) / (np.abs(output) + np.abs(x) + _PILE_AT_REST * size)
            relative = max(moved, float(flow.mass @ changes) / len(x))
        self._travelled.append(self._travelled[-1] + moved * (len(times) - 1))
        self._speeds.append(
            relative / step + self._warming() if step else max(self._speeds[-1:], default=0.0)
        )
        early, late = self._moves()
        fading = np.log(2 * early / late) / (0.4 * flow.clock) if 0 < late < 2 * early else 0.0
        self._fadings.append(_FADING * fading * (not forces_jump(self._model)))

    def _out_of_range(self) -> Stop | None:
        return self.flow.stop if self.flow.stop is Stop.DIVERGED else out_of_range(self.size * self.size)

    def _eigenvalue(self) -> float:
        """That of the levels which move. The stiffer ones follow them, unless noise keeps them moving."""
        directions = self.flow.space.directions
        heated = directions.share @ directions.eigenvalue**2 * bool(self._model.update.temperature)
        return max(self.flow.eigenvalue, float(heated))

    def _warming(self) -> float:
        """The rate at which the noise changes |J|."""
        return self._model.student.units * self._model.update.temperature / (self.size * self.size or np.inf)

    def _moves(self) -> Array:
        """How far J has moved, for its length, in the second quarter and the second half of the time."""
        times = self._clocks[-1] * np.array([0.25, 0.5, 1])
        return np.diff(np.asarray(np.interp(times, self._clocks, self._travelled)))

    def speeds(self, times: Array) -> Array:
        sizes = np.array(self._sizes)
        floor = _LAST_FALL * np.maximum.accumulate(sizes) * self._collapsed()
        speeds = np.maximum(self._speeds, _RUNS_FADING * np.array(self._fadings))
        if self._kinked:
            spans, clocks = np.diff(self._clocks), np.maximum(self._clocks[1:], 1e-300)
            speeds = np.fmax(speeds, _PILE_LASTS * np.cumsum(speeds * spans) / clocks)
        speeds *= np.diff(self._clocks) / np.diff(times)
        return np.asarray(np.nan_to_num(speeds * np.fmin(sizes / floor, 1)[1:]))

    def ending(self, remaining: float) -> Stop | None:
        if stop := self._out_of_range():
            return stop
        if self._collapsed():
            return Stop.COLLAPSED
        if self._model.uses_time or self._model.update.temperature:
            return None
        piled = self._kinked and not self._model.update.gamma
        early, late = self._moves()
        slowed = late <= min(early / 2, 1e-3 * self._travelled[-1])
        return Stop.SETTLED if slowed and late < (_PILE_AT_REST if piled else self._at_rest) else None

    def _collapsed(self) -> bool:
        vanished = self._model.rule.jumps_at_zero and self.size < _VANISHED * max(self._sizes)
        return vanished and _VANISHED * self._speeds[-1] * self._clocks[-1] > 0.1


def pilot(model: Model, population: Population, request: Request, times: Array) -> Findings:
    levels = levels_for(model, request)
    sampling = Sampling(
        population, levels, pilot_samples(population), (request.seed, 0), Room(), whole_past=request.two_time
    )
    with np.errstate(all="ignore"):  # a pilot that diverges says so itself
        return (_of_flow if model.update.step is None else _of_epochs)(model, sampling, request, times)


def _of_flow(model: Model, sampling: Sampling, request: Request, times: Array) -> Findings:
    at_zero = not (model.student.Q0.any() or model.student.start.b.any() or model.update.temperature)
    opening = _OPENING * min(times[1], model.alpha, 1) if at_zero and _jumps_at_zero(model) else 0.0
    stepper = FlowStepper(model, sampling, opening, request)
    density = run_pilot(model, stepper, times, request.progress)
    if forces_jump(model):
        density = density._replace(growth=_STUCK_GROWTH)
    size = _size(stepper.flow.space, len(density.mesh), stepper.slow)
    collapses = density.stop is Stop.COLLAPSED
    return Findings(
        density,
        _STEP[forces_jump(model)],
        lambda end, steps: np.union1d([0, end], model.time_breakpoints(end)),
        lambda job: [
            GradientFlow(model, sampling.population, sampling.levels, job.times, size, opening, collapses)
        ],
        closest(stepper.states),
    )


def _of_epochs(model: Model, sampling: Sampling, request: Request, times: Array) -> Findings:
    """The epochs are the grid, so this pilot only counts their directions and finds where they end."""
    update = model.update
    assert update.step is not None
    count = max(update.steps_by(times[-1:])[0], 2)
    _require_few_steps(count, is_noisy(model))
    mesh, epochs = update.step * np.arange(count + 1), Epochs(model, sampling)
    states, stop, means = [epochs.state], None, []
    for k, time in enumerate(mesh[1:]):
        if not model.inputs.isotropic and k % FEW_STEPS == 0:
            means.append(curvatures(model, states[-1], epochs.x, epochs.z, epochs.mass, epochs.size)[0])
        epochs.advance(time)
        _require_few_steps(epochs.space.openings / model.student.units, noisy=True)
        _require_few_directions(epochs.space.directions.dimensions, sampling.whole_past)
        request.progress(0.0)
        if stop := epochs.stop:
            mesh = np.append(mesh[mesh <= time], time + update.step)
            break
        states.append(epochs.state)
    stop_time = next((state.t for state in states if state.square > Q_LIMIT), epochs.time)
    levels = sampling.levels
    if means:
        rates = update.step * np.array([update.rate(*state.variables) for state in states[:-1]])
        tol = _LEVELS_SHARE * min(request.tol, model.metric.default_tol)
        levels = resolving_levels(model, levels, rates, np.repeat(means, FEW_STEPS), tol)
    counts, size = np.arange(len(mesh), dtype=float), _size(epochs.space, len(mesh))
    return Findings(
        Density(mesh, counts, counts, np.ones(len(mesh) - 1), stop, stop_time),
        1.0,
        lambda end, steps: np.array([0, end]),
        lambda job: [Descent(model, sampling.population, levels, job.times, size)],
        closest(states),
    )


def _jumps_at_zero(model: Model) -> bool:
    activation = model.student.activation
    return model.rule.jumps_at_zero or bool(activation and activation.derivative.jumps_at_zero)


def _size(space: Space, steps: int, slow: int = 0) -> Pilot:
    return Pilot(space.openings, steps, slow / steps, space.turns / max(space.openings, 1))


def _require_few_steps(count: float, noisy: bool) -> None:
    limit, kind = (MAX_NOISY_STEPS, "noisy ") if noisy else (MAX_STEPS, "")
    if count > limit:
        raise NotCovered(
            f"dmft cannot do this job: in batch mode it takes at most {limit:,} {kind}steps; "
            "stop earlier, or use the simulator"
        )


def _require_few_directions(count: float, whole_past: bool) -> None:
    if whole_past and count > MAX_DIRECTIONS:
        raise NotCovered(
            "dmft cannot do this job: two-time functions need all the directions that J has taken, and noise "
            f"opens more than the limit of {MAX_DIRECTIONS}; stop earlier"
        )
