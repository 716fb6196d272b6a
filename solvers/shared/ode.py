"""Integrating the laws for Q and R, with any further state, by an adaptive ODE solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from math import asinh, log
from typing import Any

import numpy as np
import scipy  # `auto` asks this method first, and must not wait for SciPy's integrators

from dynrep.theory import Q_LIMIT, Array, ComputationError, Model, Request, Schedule

from .budget import Budget
from .order_parameters import MOST_SIGNAL, SUDDEN, Drift, Order, is_collapsing

_LIKE = 8
"""The ratio of lengths within which a schedule's pieces share one run of the solver."""
_START_LENGTH = 1e-12
"""Stands for J = 0, which has no direction. It is a share of what learning adds by the first time."""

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


def march(model: Model, request: Request, rates: Rates, further: Array, tol: float, budget: Budget) -> Path:
    """`rates` must charge its work to the `budget`."""
    signal = model.r0 / model.delta0**0.5 if model.delta0 else MOST_SIGNAL * np.sign(model.r0)
    state = np.concatenate(
        [[log(model.q0**0.5 or _start_length(model, request.times)), asinh(signal)], further]
    )
    times, end = request.times, float(request.times[-1])
    path = Path(model, times, [state] * int(times[0] == 0))
    for now, origin, solver in _steps(model, rates, state, end, tol):
        path.steps += 1
        budget.check(now / end)
        before, state = state, solver.y
        sudden = _is_sudden(solver, before)
        if not np.isfinite(state).all() or (sudden and state[0] > max(before[0], 0)):
            path.diverged_at = now
            break
        due = times[len(path.states) : np.searchsorted(times, now, side="right")]
        if len(due):
            path.states += list(solver.dense_output()(np.minimum(due - origin, solver.t)).T)
        if 2 * state[0] > log(Q_LIMIT):
            path.diverged_at = _time_of_limit(solver) + origin
            del path.states[np.searchsorted(times, path.diverged_at) :]
            break
        if sudden and is_collapsing(model, state[0] - before[0], abs(state[1]) - abs(before[1])):
            path.collapsed_at = now
            path.states += [state] * (len(times) - len(path.states))
            break
        request.progress(now / end)
    return path


def _start_length(model: Model, times: Array) -> float:
    nodes, clocks = model.teacher.nodes(8, model.rule), model.schedule.integral(times)
    added = clocks[np.argmax(clocks > 0)] * (nodes.weight @ np.abs(model.rule(0.0, nodes.z)))
    return _START_LENGTH * float(np.clip(added or 1.0, 1e-30, 1.0))


def _steps(
    model: Model, rates: Rates, state: Array, end: float, tol: float
) -> Iterator[tuple[float, float, Any]]:
    """After each step: the time, the time from which the solver counts, and the solver.

    The count starts anew with each stretch, and within a sudden change, so that steps can be very short.
    """
    for origin, stop, longest in _stretches(model.schedule, end):
        eta, first = model.schedule.within(origin, stop), None
        while origin < stop:
            derivative = partial(_derivative, rates, eta, origin)
            # From Δ = 0 a rate that starts at 0 shows no slope, from which LSODA would guess a huge step.
            first = first or (1e-30 * (stop - origin) if Order.of(state).spread < 1e-6 else None)
            solver = scipy.integrate.LSODA(
                derivative, 0.0, state, stop - origin, first, max_step=longest, rtol=tol, atol=tol
            )
            while solver.status == "running":
                solver.step()
                now = stop if solver.status == "finished" else origin + solver.t
                if solver.status == "failed":
                    raise ComputationError(f"the laws could not be integrated past t = {now:.4g}")
                yield now, origin, solver
                before, state = state, solver.y
                if _is_sudden(solver, before):
                    break
            origin, first = now, min(solver.step_size, stop - now)


def _is_sudden(solver: Any, before: Array) -> bool:
    return bool(abs(solver.y[0] - before[0]) * solver.t > SUDDEN * max(solver.step_size, 1e-300))


def _stretches(schedule: Schedule, end: float) -> Iterator[tuple[float, float, float]]:
    """Runs of the schedule's pieces, of like length and with no jump, and the longest step in each."""
    jumps = set(schedule.breakpoints(end).tolist())
    start, shortest, longest = 0.0, np.inf, 0.0
    for left, right in pairwise(schedule.knots(end).tolist()):
        width = right - left
        cut_short = right == end or right in jumps  # its length then says nothing of how fast η varies
        unlike = width > _LIKE * shortest or (longest > _LIKE * width and not cut_short)
        if unlike or left in jumps:
            yield start, left, shortest
            start, shortest, longest = left, np.inf, 0.0
        if not (cut_short and longest):
            shortest, longest = min(shortest, width), max(longest, width)
    yield start, end, np.inf if schedule.constant is not None else shortest


def _time_of_limit(solver: Any) -> float:
    times = np.linspace(solver.t_old, solver.t, 64)
    return float(np.interp(log(Q_LIMIT) / 2, solver.dense_output()(times)[0], times))


def _derivative(
    rates: Rates, eta: Callable[[float], float], origin: float, elapsed: float, state: Array
) -> Array:
    with np.errstate(all="ignore"):  # a rule that overflows ends the march as diverged
        drift, further = rates(eta(origin + elapsed), Order.of(state), state[2:])
    return np.concatenate([[drift.log_norm, drift.tilt], further])
