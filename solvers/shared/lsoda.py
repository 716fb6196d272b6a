"""Stepping the laws for Q and R, with any further unknowns, by SciPy's LSODA."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy  # `auto` asks `infinite` first, and must not wait for SciPy's integrators

from dynrep.theory import INSET, Array, ComputationError, Model, Probe, UnitModel

from .budget import Budget
from .ode import LOG_NORM_LIMIT, SUDDEN, Solution, Step, Stop, integrate
from .order_parameters import MOST_SIGNAL, OrderParameters, is_collapsing

_SIMILAR_LENGTHS = 8
"""The ratio of lengths within which a schedule's pieces share one run of the solver."""
START_LENGTH = 1e-12
"""Stands for J = 0, which has no direction. It is a share of what learning adds by the first time."""

CHATTER, _FEW = 2000, 5
"""LSODA may not see that the laws are stiff. After so many steps BDF takes over, if the unknowns are few."""
_STEPS_IN_TIME = 50
"""The fewest steps for a rule that uses t, since the knots miss a change that mixes t with Q or x."""

Rates = Callable[[float, float, Array], Array]
"""(t, the schedule's η, the state) → its rate. A state starts with ln √Q."""
Derivative = Callable[[float, Array], Array]
Check = Callable[[float, Array], None]


class Path(NamedTuple):
    """J at the output times that were reached. Where J = 0, the last three arrays are 0."""

    solution: Solution[Array]
    states: Array
    """[time, unknown]."""
    length: Array
    """√Q."""
    cosine: Array
    """R/√Q."""
    sine_squared: Array
    """Δ/Q."""

    @property
    def summary(self) -> dict[str, Any]:
        """What an `Estimate` says beyond its values."""
        _, steps, stop = self.solution
        return {"details": {"steps": steps}, "events": stop.events, "diverged_at": stop.diverged_at}


def start_of(model: UnitModel, times: Array) -> Array:
    """ln √Q, and the tilt of each of the model's `free_directions` against all that follows it."""
    student, tilts = model.student, []
    rest = student.delta0**0.5
    for overlap in (student.R0[0] @ model.free_directions)[::-1]:
        tilts.append(math.asinh(overlap / rest if rest else MOST_SIGNAL * np.sign(overlap)))
        rest = math.hypot(rest, overlap)
    return np.array([math.log(student.q0**0.5 or start_length(model, times)), *tilts[::-1]])


def integrate_laws(
    model: UnitModel,
    times: Array,
    rates: Rates,
    start: Array,
    tol: float,
    budget: Budget,
    check: Check | None = None,
) -> Path:
    """`start` is `start_of`, then any further unknowns. `rates` must charge its work to the `budget`.

    `check` is given the time and the state after each step.
    """
    end = float(times[-1])
    solution = integrate(
        _OneUnit(model, rates, start, end, tol, check), model.time_breakpoints(end), times, budget
    )
    times, states = times[: len(solution.outputs)], np.reshape(solution.outputs, (-1, len(start)))
    still_zero = (model.student.q0 == 0) & (model.update.schedule.integral(times) == 0)
    nonzero = ~still_zero & (times <= solution.stop.collapsed_at)
    length, tilt = nonzero * np.exp(states[:, 0]), states[:, 1].clip(-300, 300)
    return Path(solution, states, length, nonzero * np.tanh(tilt), nonzero / np.cosh(tilt) ** 2)


def start_length(model: UnitModel, times: Array) -> float:
    rule, clocks = model.rule.at(0.0, 0.0, 0.0), model.update.schedule.integral(times)
    probe = Probe.of(rule, np.zeros(model.teacher.fields), 0.0, 0.0)
    nodes = model.teacher.fresh_nodes(probe, model.teacher.orders[0])
    added = clocks[np.argmax(clocks > 0)] * (nodes.weight @ np.abs(rule(model.student.b0, nodes.z)))
    return START_LENGTH * float(np.clip(added or 1.0, 1e-30, 1.0))


class Lsoda(ABC):
    """A `Stepper` whose outputs are its states.

    Its clock starts anew with each stretch, and within a sudden change, so that steps can be very short.
    """

    def __init__(
        self, model: Model, rates: Rates, state: Array, end: float, tol: float, check: Check | None
    ) -> None:
        self._model, self._rates, self._state, self._tol = model, rates, state, tol
        self._check, self._count = check, 0
        self._knots: list[float] = model.time_knots(end).tolist()
        self._longest = end / _STEPS_IN_TIME if model.uses_time else np.inf
        self._solver: Any = None
        self._origin, self._collapse = 0.0, False

    def steps(self, start: float, stop: float) -> Iterator[Step]:
        yield Step(start, 0.0, self._state[0], 0.0)
        inner = self._knots[bisect_right(self._knots, start) : bisect_left(self._knots, stop)]
        constant = self._model.update.schedule.constant is not None and not self._model.uses_time
        for left, right, longest in _stretches([start, *inner, stop]):
            yield from self._cross(left, right, min(np.inf if constant else longest, self._longest))

    def time_of_limit(self) -> float:
        times = np.linspace(self._solver.t_old, self._solver.t, 64)
        return self._origin + float(np.interp(LOG_NORM_LIMIT, self._solver.dense_output()(times)[0], times))

    def early_stop(self) -> Stop | None:
        return Stop(collapsed_at=self._origin + self._solver.t) if self._collapse else None

    def outputs(self, times: Array) -> list[Array]:
        if self._solver is None:
            return [self._state]
        if not np.isfinite(self._state).all():
            return []
        return list(self._solver.dense_output()(np.minimum(times - self._origin, self._solver.t)).T)

    def _cross(self, t: float, stop: float, longest: float) -> Iterator[Step]:
        eta, first = self._model.update.schedule.within(t, stop), None
        self._count = 0
        while t < stop:
            derivative, self._origin, sudden = partial(_derivative, self._rates, eta, t, stop), t, False
            with np.errstate(all="ignore"):
                self._solver = solver = self._new_solver(derivative, stop - t, first, longest)
            while solver.status == "running" and not sudden:
                self._count += 1
                with np.errstate(all="ignore"):  # a rule that overflows ends the solution as diverged
                    solver.step()
                    finite = math.isfinite(sum(solver.y.tolist()))
                t = stop if solver.status == "finished" else self._origin + solver.t
                if solver.status == "failed":
                    raise ComputationError(f"the laws could not be integrated past t = {t:.4g}")
                before, self._state = self._state, solver.y
                if self._check and finite:
                    self._check(t, solver.y)
                change = float(solver.y[0] - before[0])
                growth = change / max(float(solver.step_size), 1e-300)
                sudden = abs(growth) * float(solver.t) > SUDDEN
                self._collapse = sudden and self._is_collapsing(before)
                yield Step(t, float(solver.t), float(solver.y[0]) if finite else np.nan, growth)
                if self._count == CHATTER:
                    break
            first = min(solver.step_size, stop - t)

    @abstractmethod
    def _new_solver(self, derivative: Derivative, span: float, first: float | None, longest: float) -> Any:
        """One of SciPy's, from the present state at the time 0. `first` is the last step, if any."""

    @abstractmethod
    def _is_collapsing(self, before: Array) -> bool:
        """Whether J heads for 0 in a sudden change, given the state before the last step."""

    def _short_step(self, derivative: Derivative, span: float) -> float:
        """For a start at which a rate may be 0, so that SciPy would see no slope and guess a huge step."""
        return float(1 / max(1e30 / span, np.abs(derivative(0.0, self._state)).max() / self._tol))


class _OneUnit(Lsoda):
    """Its states start with the `OrderParameters`."""

    _model: UnitModel

    def _new_solver(self, derivative: Derivative, span: float, first: float | None, longest: float) -> Any:
        if not first and OrderParameters.of(self._state).spread < 1e-6:
            first = self._short_step(derivative, span)
        stiff = self._count >= CHATTER and len(self._state) <= _FEW
        return (scipy.integrate.BDF if stiff else scipy.integrate.LSODA)(
            derivative,
            0.0,
            self._state,
            span,
            first_step=first,
            max_step=longest,
            rtol=self._tol,
            atol=self._tol,
        )

    def _is_collapsing(self, before: Array) -> bool:
        turn = abs(self._state[1]) - abs(before[1])
        return is_collapsing(self._model, self._state[0] - before[0], turn)


def _stretches(knots: list[float]) -> Iterator[tuple[float, float, float]]:
    """Runs of pieces of similar length, each with its shortest piece, which no step may exceed."""
    start, shortest, longest = knots[0], np.inf, 0.0
    for left, right in pairwise(knots):
        width = right - left
        cut_short = right == knots[-1]  # its length then says nothing of how fast η varies
        if width > _SIMILAR_LENGTHS * shortest or (longest > _SIMILAR_LENGTHS * width and not cut_short):
            yield start, left, shortest
            start, shortest, longest = left, np.inf, 0.0
        if not (cut_short and longest):
            shortest, longest = min(shortest, width), max(longest, width)
    yield start, knots[-1], shortest


def _derivative(
    rates: Rates, eta: Callable[[float], float], origin: float, stop: float, elapsed: float, state: Array
) -> Array:
    t = origin + elapsed
    inside = min(max(t, origin * (1 + INSET)), stop * (1 - INSET))  # the rule may jump at either end
    return rates(inside, eta(t), state)
