"""Stepping a flow through time, under error control."""

import math
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dynrep.theory import Array, ComputationError, Model, Progress, Request

from ...shared.budget import CALL, Budget
from ...shared.order_parameters import Order
from .equation import Flow
from .history import COLLAPSED, ROOTLESS, UNCONVERGED, Coast, Row, Track
from .rosenbrock import DIAGONAL, rosenbrock_step
from .stopping import Motion, Rest, collapse_time, divergence_time

_INSTANT = 1e-10
"""Rows closer than this share of t would spoil the interpolation between them."""


class March:
    """One solution at one resolution."""

    def __init__(
        self,
        flow: Flow,
        model: Model,
        request: Request,
        step_error: float,
        progress: Progress,
        budget: Budget,
    ) -> None:
        self._flow, self._model, self._step_error, self._progress = flow, model, step_error, progress
        self._outputs: list[float] = request.times.tolist()
        self._knots: list[float] = model.schedule.knots(self._outputs[-1]).tolist()
        self._fields, self._budget = request.fields, budget
        self._track = Track()
        self._rest = Rest(model, self._track, self._outputs[-1], step_error)
        self._t, self._dt = 0.0, math.inf

    def run(self, start: Order) -> Track:
        schedule, end = self._model.schedule, self._outputs[-1]
        corners = [0.0, *schedule.breakpoints(end).tolist(), end]
        self._state = self._flow.start(start, schedule.within(0.0, corners[1])(0.0))
        for begin, stop in pairwise(corners):
            if begin > 0:
                self._track.corners.append(len(self._track.times))
            # Steps count time from each jump of the schedule, so that the first can be as short as they need.
            self._origin, self._elapsed = begin, 0.0
            if not self._cross(stop, schedule.within(begin, stop)):
                break
        self._track.date_lost_root()
        return self._track

    def _cross(self, stop: float, eta: Callable[[float], float]) -> bool:
        """Advance to `stop`. Returns False if there is nothing to do after that."""

        def rate(elapsed: float, state: Array) -> Array:
            slope = self._flow.rate(state, eta(self._origin + elapsed))
            self._budget.left -= CALL + self._flow.work * state.size + self._flow.closed.work
            return slope

        while True:
            self._budget.check(self._t / (self._outputs[-1] or 1.0))
            self._state = self._flow.adapt(self._state, eta(self._t))
            slope = rate(self._elapsed, self._state)
            if not 0 < self._elapsed < _INSTANT * self._t or self._t >= stop:
                self._record()
                if self._has_ended(slope):
                    return False
            if self._t >= stop:
                return True
            self._step(rate, slope, stop)
            self._progress(self._t / self._outputs[-1])

    def _step(self, rate: Callable[[float, Array], Array], slope: Array, stop: float) -> None:
        solver = self._flow.implicit()
        if self._elapsed == 0:
            first = self._step_error ** (1 / 3) / (self._size(slope) + 1e-300) / 2
            self._dt = min(self._dt, first, stop / 4)
        self._dt = min(self._dt, self._flow.longest_step(), self._longest_for_schedule())
        while True:
            target, dt = self._next_step(stop)
            with np.errstate(all="ignore"):  # too long a step may overflow, and is then rejected
                solve = solver(DIAGONAL * dt)
                state, error = rosenbrock_step(rate, solve, self._elapsed, self._state, slope, dt)
                excess = self._size(error) / self._step_error
            factor = 0.85 / max(excess, 1e-9) ** (1 / 3) if math.isfinite(excess) else 0.0
            if excess <= 1:
                # A step that was cut short to reach an output time says little about the next one.
                self._dt = min(factor * dt, max(2.5 * dt, self._dt))
                self._t, self._elapsed, self._state = target, self._elapsed + dt, state
                return
            self._dt = max(factor, 0.2) * dt
            if self._dt < 1e-14 * self._elapsed or self._dt < 1e-200:
                raise ComputationError(
                    f"the field equation is singular at t = {self._t:.4g}; use method dmft"
                )

    def _longest_for_schedule(self) -> float:
        """A step reaches no further than the middle of the schedule's next piece, so none is skipped."""
        piece = bisect_right(self._knots, self._t)
        ahead = self._knots[piece : piece + 2]
        return sum(ahead) / 2 - self._t if len(ahead) == 2 else math.inf

    def _next_step(self, stop: float) -> tuple[float, float]:
        """Its end and length. It goes to, or evenly toward, an output time: the next one, for snapshots."""
        ahead, reach = bisect_right(self._outputs, self._t), self._t + 1.1 * self._dt
        within = bisect_right(self._outputs, min(reach, stop))
        if stop <= reach and not self._fields:
            goal = stop
        else:
            goal = min(self._outputs[ahead if self._fields else max(within - 1, ahead)], stop)
        left = goal - self._t
        steps = math.ceil(left / (1.1 * self._dt))
        return (goal, left) if steps <= 1 else (self._t + left / steps, left / steps)

    def _size(self, change: Array) -> float:
        return float(abs(change[0]) + abs(change[1])) / 2 + self._flow.size(change[2:])

    def _record(self) -> None:
        track, closed = self._track, self._flow.closed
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
        motion = Motion(growth, turn, flow.size(slope[2:]), flow.activity(), flow.tail_growth())
        track.diverged_at = divergence_time(track, motion, self._elapsed)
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
