"""The pilot of batch learning, and the scheme for the runs that follow it."""

import numpy as np

from dynrep.theory import Array, Request, UnitModel

from ..control.pilot import Rates, run_pilot
from ..control.plan import Findings
from ..sampling.population import Population
from ..scheme import State, Stop, out_of_range
from ..sensitivity import closest, fastest_rate, sensitivity
from .flow import Flow, length, padded
from .scheme import Batch

_SAMPLES = 2048
_STEP = {False: 0.1, True: 0.06}  # of the coarse grid in arc length, for a continuous rule and one with jumps

_STUCK_GROWTH = 0.06
"""Steps grow slowly where G jumps, since fields may stay stuck for longer in a run than in the pilot."""

_OPENING = 1e-4
"""A jump at x = 0 may hold J at 0 in the flow, though any finite step leaves it. So we take one, of this
share of the shortest time that can matter."""

_FADING = 0.04
"""The speed counts as at least this share of the rate at which it fades. Steps that grew as fast as the
speed falls would lag so far behind that J never came to rest."""

_RUNS_FADING = 0.25  # of that, for the runs, whose steps are shorter anyway
_NARROW = 0.003  # the angle to the teacher at which Eg is the default tolerance
_AT_REST = 0.25  # of the tolerance: the motion of J, relative to its length, over the latest half of the time
_PILE_AT_REST = 1e-10  # fields that creep up to a kink at x = 0 change sign until the very end
_VANISHED = 1e-4  # of the largest |J|; the same share of the time must be left at the present speed
_LAST_FALL = 0.1  # of the largest |J|: below it the steps of a collapse shorten no further


class BatchStepper:
    stable_step = np.inf

    def __init__(self, model: UnitModel, population: Population, opening: float, request: Request) -> None:
        self._model, self._population, self._at_rest = model, population, _AT_REST * min(request.tol, 1e-3)
        self.flow = Flow(model, population, _SAMPLES, (request.seed, 0))
        if opening:
            self.flow.open(opening)
        self._times, self._sizes, self._travelled = [0.0], [self.size], [0.0]
        self._speeds: list[float] = []
        self._fadings: list[float] = []
        self.states = [population.start]

    @property
    def size(self) -> float:
        return self.flow.size

    def rates(self, eta: float, longest: float) -> Rates:
        model, flow = self._model, self.flow
        found = sensitivity(model.rule, flow.x, flow.z, flow.mass / _SAMPLES, flow.size, length(flow.J[1:]))
        stiffness = fastest_rate(found.slope, found.own_slope / model.alpha) + model.update.gamma
        first = found.force * (1 + 1 / model.alpha) / (flow.size or np.inf)
        speed = max(self._speeds[-1], self._fadings[-1]) if self._speeds else first
        # A step is stable at any length, but lags behind the force by a time that must stay short.
        return Rates(stiffness, 0.0, 3 * (np.sqrt(stiffness * speed) + speed))

    def advance(self, times: Array, lump: float) -> None:
        flow, rule = self.flow, self._model.rule
        for step in np.diff(times):
            J, x = flow.J.copy(), flow.x
            flow.step(step)
        size = max(flow.size, length(J)) or 1.0
        # Close to the teacher, a turn matters in proportion to the angle that is left.
        change, across = np.diff(padded([J, flow.J]), axis=0)[0], max(length(flow.J[1:]), length(J[1:]))
        moved = relative = float(np.hypot(change[0] / size, length(change[1:]) / max(across, _NARROW * size)))
        if self._population.copies > 1:  # a small R may grow unnoticed beside J
            moved = relative = max(moved, abs(flow.J[0] - J[0]) / (abs(flow.J[0]) + 1e-300))
        if rule.breaks_at_zero and not rule.jumps:  # fields that creep up to a kink must not overshoot it
            changes = np.abs(flow.x - x) / (np.abs(flow.x) + np.abs(x) + _PILE_AT_REST * size)
            relative = max(moved, float(flow.mass @ changes) / _SAMPLES)
        self._times.append(times[-1])
        self._sizes.append(flow.size)
        self._travelled.append(self._travelled[-1] + moved * (len(times) - 1))
        self._speeds.append(relative / step)
        self.states.append(State(times[-1], flow.J[:1].copy(), length(flow.J[1:]) ** 2, 0.0))
        early, late = self._moves()
        fading = np.log(2 * early / late) / (0.4 * times[-1]) if 0 < late < 2 * early else 0.0
        self._fadings.append(_FADING * fading * (not self._model.rule.jumps))

    def _moves(self) -> Array:
        """How far J has moved, for its length, in the second quarter and the second half of the time."""
        times = self._times[-1] * np.array([0.25, 0.5, 1])
        return np.diff(np.asarray(np.interp(times, self._times, self._travelled)))

    def speeds(self, times: Array) -> Array:
        sizes = np.array(self._sizes)
        floor = _LAST_FALL * np.maximum.accumulate(sizes) * self._collapsed()
        speeds = np.maximum(self._speeds, _RUNS_FADING * np.array(self._fadings))
        return np.asarray(np.nan_to_num(speeds * np.fmin(sizes / floor, 1)[1:]))

    def ending(self, remaining: float) -> Stop | None:
        if stop := out_of_range(self.size * self.size):
            return stop
        if self._collapsed():
            return Stop.COLLAPSED
        rule = self._model.rule
        piled = rule.breaks_at_zero and not rule.jumps and not self._model.update.gamma
        early, late = self._moves()
        slowed = late <= min(early / 2, 1e-3 * self._travelled[-1])
        return Stop.SETTLED if slowed and late < (_PILE_AT_REST if piled else self._at_rest) else None

    def _collapsed(self) -> bool:
        vanished = self._model.rule.jumps_at_zero and self.size < _VANISHED * max(self._sizes)
        return vanished and _VANISHED * self._speeds[-1] * self._times[-1] > 0.1


def pilot(model: UnitModel, population: Population, request: Request, times: Array) -> Findings:
    opening = (
        _OPENING * min(times[1], model.alpha, 1)
        if model.student.q0 == 0 and model.rule.jumps_at_zero
        else 0.0
    )
    with np.errstate(all="ignore"):  # a pilot that diverges says so itself
        stepper = BatchStepper(model, population, opening, request)
        density = run_pilot(model, stepper, times, request.progress)
    if model.rule.jumps:
        density = density._replace(growth=_STUCK_GROWTH)
    scheme = Batch(
        model, population, opening, (len(stepper.flow.J), len(density.mesh)), density.stop is Stop.COLLAPSED
    )
    return Findings(
        density,
        _STEP[model.rule.jumps],
        lambda end, steps: np.array([0, end]),
        lambda job: [scheme],
        closest(stepper.states),
    )
