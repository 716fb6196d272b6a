"""Integrating the laws for Q and R, with any further state, by an adaptive ODE solver."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from math import asinh, log
from typing import Any

import numpy as np
import scipy  # `auto` asks this method first, and must not wait for SciPy's integrators

from dynrep.theory import Q_LIMIT, Array, ComputationError, Model, Request

from .order import MOST_SIGNAL, Drift, Order

MAX_STEPS = 200_000
_START_LENGTH = 1e-12
"""Stands for J = 0, which has no direction. The first steps forget it."""

Rates = Callable[[float, Order, Array], tuple[Drift, Array]]
"""(η, the order parameters, the further state) → the rates of both."""


@dataclass
class Path:
    """The states at the output times that were reached."""

    model: Model
    times: Array
    states: list[Array] = field(default_factory=list)
    steps: int = 0
    diverged_at: float | None = None
    collapsed_at: float | None = None
    """When J reached 0, as batch learning with a discontinuous rule can in a finite time."""

    def direction(self) -> tuple[Array, Array]:
        """R/√Q and Δ/Q at each output time, and 0 for both where J = 0."""
        tilt = np.clip([state[1] for state in self.states], -300, 300)
        return np.tanh(tilt) * self._has_length(), self._has_length() / np.cosh(tilt) ** 2

    def length(self) -> Array:
        """√Q."""
        return np.asarray(np.exp([state[0] for state in self.states]) * self._has_length())

    def extras(self) -> dict[str, Any]:
        """What an `Estimate` says of the path, beyond its values."""
        events = (
            {} if self.collapsed_at is None else {"J = 0, which counts as an error of ½": self.collapsed_at}
        )
        return {"details": {"steps": self.steps}, "events": events, "diverged_at": self.diverged_at}

    def _has_length(self) -> Array:
        times = self.times[: len(self.states)]
        unborn = (self.model.q0 == 0) & (self.model.schedule.integral(times) == 0)
        gone = times > (np.inf if self.collapsed_at is None else self.collapsed_at)
        return np.where(unborn | gone, 0.0, 1.0)


def march(model: Model, request: Request, rates: Rates, further: Array, tol: float) -> Path:
    signal = model.r0 / model.delta0**0.5 if model.delta0 else MOST_SIGNAL * np.sign(model.r0)
    state = np.concatenate([[log(model.q0**0.5 or _START_LENGTH), asinh(signal)], further])
    times, end = request.times, request.times[-1]
    path = Path(model, times, [state] * int(times[0] == 0))
    for start, stop in pairwise(np.unique([0.0, *model.schedule.breakpoints(end), end])):
        # Time counts from each jump of the schedule, so that the first steps can be as small as they need.
        derivative = _derivative(model, rates, start, stop)
        longest = np.inf if model.schedule.constant is not None else (stop - start) / 16
        # From Δ = 0 a rate that starts at 0 shows no slope, from which LSODA would guess a huge first step.
        first = 1e-30 * (stop - start) if Order.of(state).spread < 1e-6 else None
        solver = scipy.integrate.LSODA(
            derivative, 0.0, state, stop - start, first, max_step=longest, rtol=tol, atol=tol
        )
        while solver.status == "running":
            solver.step()
            path.steps += 1
            now = stop if solver.status == "finished" else start + solver.t
            if solver.status == "failed" or path.steps > MAX_STEPS:
                raise ComputationError(f"the laws could not be integrated past t = {now:.4g}")
            shrinking = (solver.y[0] - state[0]) / max(solver.step_size, 1e-300)
            state = solver.y
            if not np.isfinite(state).all() or (shrinking * solver.t > 1e11 and state[0] > 0):
                path.diverged_at = now
                return path
            due = times[len(path.states) : np.searchsorted(times, now, side="right")]
            if len(due):
                path.states += list(solver.dense_output()(due - start).T)
            if 2 * state[0] > log(Q_LIMIT):
                path.diverged_at = _time_of_limit(solver) + start
                del path.states[np.searchsorted(times, path.diverged_at) :]
                return path
            if shrinking * solver.t < -1e11:
                path.collapsed_at = now
                path.states += [state] * (len(times) - len(path.states))
                return path
            request.progress(now / end)
    return path


def _time_of_limit(solver: Any) -> float:
    times = np.linspace(solver.t_old, solver.t, 64)
    return float(np.interp(log(Q_LIMIT) / 2, solver.dense_output()(times)[0], times))


def _derivative(model: Model, rates: Rates, start: float, stop: float) -> Callable[[float, Array], Array]:
    inside = np.nextafter(start, stop), np.nextafter(stop, start)

    def derivative(elapsed: float, state: Array) -> Array:
        eta = model.schedule.constant
        if eta is None:
            eta = float(model.schedule(min(max(start + elapsed, inside[0]), inside[1])))
        with np.errstate(all="ignore"):  # a rule that overflows ends the march as diverged
            drift, further = rates(eta, Order.of(state), state[2:])
        return np.concatenate([[drift.log_norm, drift.tilt], further])

    return derivative
