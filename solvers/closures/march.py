"""Stepping a flow through time, under error control."""

import math
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dynrep.theory import Array, ComputationError, Model, Progress, Request

from ..order import Order
from .endings import Motion, Rest, collapse_time, divergence_time
from .flow import Flow
from .rosenbrock import DIAGONAL, rosenbrock_step
from .track import COLLAPSED, ROOTLESS, UNCONVERGED, Coast, Row, Track

_MOST_EFFORT = 2e9  # minutes


class March:
    """One solution at one resolution."""

    def __init__(
        self, flow: Flow, model: Model, request: Request, step_error: float, progress: Progress
    ) -> None:
        self._flow, self._model, self._step_error, self._progress = flow, model, step_error, progress
        self._outputs: list[float] = request.times.tolist()
        self._fields = request.fields
        self._track = Track()
        self._rest = Rest(model, self._track, self._outputs[-1], step_error)
        self._t, self._dt = 0.0, math.inf

    def run(self, start: Order) -> Track:
        end = self._outputs[-1]
        corners = [0.0, *self._model.schedule.breakpoints(end).tolist(), end]
        self._state = self._flow.start(start, self._eta_within(0.0, corners[1])(0.0))
        for begin, stop in pairwise(corners):
            if begin > 0:
                self._track.corners.append(len(self._track.times))
            if not self._cross(stop, self._eta_within(begin, stop)):
                break
        self._track.date_lost_root()
        return self._track

    def _eta_within(self, begin: float, stop: float) -> Callable[[float], float]:
        """η(t), seen from inside a stretch at whose ends it may jump."""
        schedule, inset = self._model.schedule, 1e-10 * (stop - begin)
        if (constant := schedule.constant) is not None:
            return lambda t: float(constant)
        return lambda t: float(schedule(min(max(t, begin + inset), stop - inset)))

    def _cross(self, stop: float, eta: Callable[[float], float]) -> bool:
        """Advance to `stop`. Returns False if there is nothing to do after that."""

        def rate(t: float, state: Array) -> Array:
            self._track.effort += state.size
            return self._flow.rate(state, eta(t))

        while True:
            self._state = self._flow.adapt(self._state, eta(self._t))
            slope = rate(self._t, self._state)
            self._record()
            if self._has_ended(slope):
                return False
            if self._t >= stop:
                return True
            self._step(rate, slope, stop, eta)
            self._progress(self._t / self._outputs[-1])

    def _step(
        self, rate: Callable[[float, Array], Array], slope: Array, stop: float, eta: Callable[[float], float]
    ) -> None:
        solver = self._flow.implicit()
        if self._dt == math.inf:
            self._dt = min(self._step_error ** (1 / 3) / (self._size(slope) + 1e-300) / 2, stop / 4)
        self._dt = min(self._dt, self._flow.longest_step())
        while True:
            target = self._next_time(stop)
            dt = target - self._t
            with np.errstate(all="ignore"):  # too long a step may overflow, and is then rejected
                state, error = rosenbrock_step(rate, solver(DIAGONAL * dt), self._t, self._state, slope, dt)
                excess = (self._size(error) + self._missed_rate(eta, target)) / self._step_error
            factor = 0.85 / max(excess, 1e-9) ** (1 / 3) if math.isfinite(excess) else 0.0
            if excess <= 1:
                # A step that was cut short to reach an output time says little about the next one.
                self._dt = min(factor * dt, max(2.5 * dt, self._dt))
                self._t, self._state = target, state
                return
            self._dt = max(factor, 0.2) * dt
            if self._dt < 1e-14 * self._t or self._dt < 1e-200:
                raise ComputationError(
                    f"the field equation is singular at t = {self._t:.4g}; use method dmft"
                )

    def _next_time(self, stop: float) -> float:
        """The last output time within reach (the first, for snapshots), or an even step toward one."""
        ahead = bisect_right(self._outputs, self._t)
        within = bisect_right(self._outputs, min(self._t + 1.1 * self._dt, stop))
        if stop <= self._t + 1.1 * self._dt and not self._fields:
            return stop
        if within > ahead:
            return self._outputs[ahead if self._fields else within - 1]
        goal = min(self._outputs[ahead], stop)
        steps = math.ceil((goal - self._t) / (1.1 * self._dt))
        return goal if steps <= 1 else self._t + (goal - self._t) / steps

    def _size(self, change: Array) -> float:
        return float(abs(change[0]) + abs(change[1])) / 2 + self._flow.size(change[2:])

    def _missed_rate(self, eta: Callable[[float], float], target: float) -> float:
        """How much of ∫η over the step Simpson's rule misses, so that no pulse in a schedule is skipped."""
        schedule, begin = self._model.schedule, self._t
        if schedule.constant is not None:
            return 0.0
        before, after = schedule.integral(np.array([begin, target]))
        seen = (target - begin) * (eta(begin) + 4 * eta((begin + target) / 2) + eta(target)) / 6
        return float(abs(after - before - seen) / max(after - before, 1.0))

    def _record(self) -> None:
        track, closed = self._track, self._flow.closed
        if track.effort > _MOST_EFFORT:
            raise ComputationError(
                f"the fields are too stiff to follow past t = {self._t:.4g}; stop earlier, or use dmft"
            )
        track.times.append(self._t)
        log_norm, tilt = self._state[:2].tolist()
        track.rows.append(Row(log_norm, tilt, self._flow.training_error(), closed.rho2, closed.residual))
        if closed.rootless:
            track.events.setdefault(ROOTLESS, self._t)
        elif self._model.delta0 == 0 and self._t <= next((t for t in self._outputs if t > 0), 0.0):
            track.events.pop(ROOTLESS, None)  # it was only the singular start
        if not closed.converged:
            track.events.setdefault(UNCONVERGED, self._t)
        self._take_snapshots(self._t)

    def _take_snapshots(self, until: float) -> None:
        if self._fields:
            due = bisect_right(self._outputs, until) - len(self._track.snapshots)
            self._track.snapshots += [self._flow.snapshot() for _ in range(due)]

    def _has_ended(self, slope: Array) -> bool:
        """Whether the weights have diverged, collapsed or come to rest. If so, complete the track."""
        track, t, flow = self._track, self._t, self._flow
        growth, turn = float(slope[0]), math.copysign(1.0, self._state[1]) * float(slope[1])
        motion = Motion(growth, turn, flow.size(slope[2:]), flow.activity())
        track.diverged_at = divergence_time(track, motion)
        ahead = bisect_right(self._outputs, t)
        if track.diverged_at is not None or ahead == len(self._outputs):
            return True
        collapse = collapse_time(self._model, track, motion)
        if collapse is not None and self._outputs[ahead] > collapse + max(collapse - t, 0.0) / 2:
            track.events[COLLAPSED] = collapse
            return True
        if (coast := self._rest(motion)) is not None:
            self._follow(coast, self._outputs[ahead:])
        return coast is not None

    def _follow(self, coast: Coast, times: list[float]) -> None:
        """Finish the track without stepping."""
        self._track.coast = coast
        if self._fields:
            for t, log_norm in zip(times, self._track.at(np.array(times)).log_norm, strict=True):
                self._state[0] = log_norm
                self._flow.rate(self._state, float(self._model.schedule(self._t)))
                self._take_snapshots(t)
