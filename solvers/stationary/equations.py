"""The end state's equations, and the search for their root.

Each field is x = h + νG(x, z), with h normal about R·y + b with variance Δ. With c = −⟨∂G/∂h⟩, a level of
share p and eigenvalue λ has the stiffness s = γ + λc. Its weights are ρB plus a random part, where
ρ = λ(⟨yG⟩ + cR)/s. Then R is the mean of ρ over the teacher's shares, Δ is the variance of ρ plus
Σ pλ²⟨G²⟩/(αs²), ν = Σ pλ/(αs), and ⟨G⟩ = 0 for a trained threshold.

Without decay, many J may fit every example. Learning moves J only along the inputs, so it ends at the fit
that is nearest the start. That is the limit of a small decay towards the start, in place of one towards 0.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, root

from dynrep.theory import Array, ComputationError, NotCovered, UnitModel

from ..shared.averages import FreshAverages, fresh_averages
from ..shared.budget import Budget, OutOfWork
from .cavity import Settled
from .losses import Loss

_LEAST_DECAY = 1e-10
"""Stands for γ = 0, once the solution has been seen to settle on the way there."""
_SMALL_DECAY = 1e-4
"""Below it, how the root changes with γ tells how it behaves as γ → 0."""
_STEADY = 0.01
"""An unknown has settled if it changes by less per unit of log γ."""
_ON_THE_TEACHER = 10.0
"""Past this asinh(R/√Δ), J is within 1e-4 of the teacher's directions, and Δ is soon lost to rounding."""
_MOST_ITERATIONS, _NEAR = 30, 0.1
"""The first guess is iterated until no unknown moves by more."""
_LENGTH, _NU = 0, 1
"""The unknowns are log √Q, log ν, each asinh(R/√Δ), and then asinh b if b is one of them."""


class State(NamedTuple):
    R: Array
    Delta: float
    nu: float
    b: float


@dataclass(frozen=True)
class Equations:
    model: UnitModel
    loss: Loss
    budget: Budget
    gamma: float
    anchored: bool
    """Whether the decay pulls towards the start."""
    fixed_b: float | None
    """The threshold, if it is not an unknown."""

    @classmethod
    def of(cls, model: UnitModel, loss: Loss, budget: Budget) -> "Equations":
        student, gamma = model.student, model.update.gamma
        anchored = gamma == 0 and loss.has_one_minimum
        symmetric = model.teacher.odd and model.rule.odd and not (anchored and student.b0)
        fixed_b = student.b0 if not student.bias_eta else 0.0 if symmetric else None
        return cls(model, loss, budget, gamma, anchored, fixed_b)

    @property
    def slants(self) -> slice:
        return slice(2, 2 + self.model.teacher.fields)

    def decode(self, unknowns: Array) -> State:
        unknowns = np.clip(unknowns, -70, 70)
        ratios = np.sinh(unknowns[self.slants])
        Delta = np.exp(2 * unknowns[_LENGTH]) / (1 + ratios @ ratios)
        b = np.sinh(unknowns[-1]) if self.fixed_b is None else self.fixed_b
        return State(ratios * Delta**0.5, Delta, np.exp(unknowns[_NU]), b)

    def _encode(self, state: State) -> Array:
        R, Delta, nu, b = state
        threshold = [np.arcsinh(b)] if self.fixed_b is None else []
        return np.array([np.log(R @ R + Delta) / 2, np.log(nu), *np.arcsinh(R / Delta**0.5), *threshold])

    def order(self, level: int) -> int:
        """Nodes per panel. With one field the teacher's own orders are finer than an end state needs."""
        teacher = self.model.teacher
        return teacher.orders[level] - (teacher.fields == 1)

    def settled(self, nu: float) -> Settled:
        return Settled(self.loss, nu)

    def _averages(self, state: State, order: int) -> FreshAverages:
        R, Delta, nu, b = state
        settled = self.settled(nu)
        if self.budget.left < 0:
            raise OutOfWork("stationary: the limit on work was reached; ask for a long finite time")
        averages = fresh_averages(settled, self.model, R, Delta, b, order, settled.probe(R, Delta, b))
        self.budget.left -= averages.nodes * self.loss.work(order)
        return averages

    def _target(self, state: State, order: int) -> State:
        """The unknowns again, each from its own equation."""
        student, alpha, gamma = self.model.student, self.model.alpha, self.gamma
        W, d, Z, mean_force, _ = self._averages(state, order)
        share, eigenvalue, teacher_share = self.model.inputs.all_levels.T
        curvature = -d / state.Delta
        stiffness = np.maximum(gamma + eigenvalue * curvature, 1e-300)
        spread, pull = eigenvalue * max(Z, 1e-300) / alpha, np.outer(eigenvalue, W) - gamma * state.R
        if self.anchored:
            pull += gamma * student.R0[0]
            spread += student.delta0 * gamma**2
            if self.fixed_b is None:
                mean_force -= gamma * (state.b - student.b0) / student.bias_eta
        # The loss curves more along the clusters' axis, where the inputs are wider.
        shifts = pull / (stiffness + self.model.teacher.mean**2 * curvature)[:, None]  # ρ − R
        shift, response = teacher_share @ shifts, share * eigenvalue / stiffness
        Delta = response @ (spread / stiffness) + teacher_share @ ((shifts - shift) ** 2).sum(axis=1)
        b = state.b + mean_force * eigenvalue[0] / stiffness[0]  # the decay may dwarf the curvature
        return State(state.R + shift, Delta, response.sum() / alpha, b)

    def guess(self) -> Array:
        """By iteration, which converges where the decay is strong."""
        model, order = self.model, self.order(0)
        R = np.zeros(model.teacher.fields)
        state = State(R, self.gamma**-2, 1 / (model.alpha * self.gamma), self.fixed_b or 0.0)
        for _ in range(_MOST_ITERATIONS):
            b = state.b if self.fixed_b is not None else self._resting_threshold(state, order)
            before, state = state, self._target(state._replace(b=b), order)._replace(b=b)
            if np.abs(self._encode(state) - self._encode(before)).max() < _NEAR:
                break
        return self._encode(state)

    def _resting_threshold(self, state: State, order: int) -> float:
        """No decay makes b easy to find, but the force on it never rises with it."""

        def push(asinh_b: float) -> float:
            b = float(np.sinh(asinh_b))
            return self._target(state._replace(b=b), order).b - b

        reach = 1.0
        while push(-reach) < 0 or push(reach) > 0:  # it ends, since the loss holds the threshold
            reach += 1
        return float(np.sinh(brentq(push, -reach, reach, xtol=1e-3)))

    def solve(self, guess: Array, order: int) -> Array | None:
        # The search runs about (1, 1, …), since the solver's steps and tolerance are relative.
        @cache  # SciPy asks for the first point three times
        def residual(*shifted: float) -> Array:
            unknowns: Array = np.array(shifted) - 1 + guess
            return self._encode(self._target(self.decode(unknowns), order)) - unknowns

        options = {"xtol": 1e-8, "eps": 1e-16, "factor": 1.0, "maxfev": 20 * (len(guess) + 1)}
        with np.errstate(all="ignore"):
            found = root(lambda shifted: residual(*shifted).copy(), np.ones_like(guess), options=options)
        return found.x - 1 + guess if np.abs(found.fun).max() < 1e-6 else None


def follow_decay(goal: Equations) -> tuple[Equations, Array, Array]:
    """Solve at a strong decay, where the rule is nearly linear, and follow the root down to the goal's.

    Returns the equations at the decay that was reached, which is larger only if the root no longer depends
    on it; their root; and its change per unit of log γ.
    """
    target, ratio = goal.gamma or _LEAST_DECAY, 0.02
    strong = 2 * (goal.model.inputs.largest + goal.model.teacher.mean**2)  # twice the largest variance
    reached, order = replace(goal, gamma=max(goal.gamma, strong)), goal.order(0)
    unknowns = reached.solve(reached.guess(), order)
    if unknowns is None:
        raise ComputationError(f"stationary: found no end state with J ≠ 0 at gamma = {reached.gamma:.3g}")
    trend = np.zeros_like(unknowns)
    while reached.gamma > target and ratio < 0.95:
        lower = replace(goal, gamma=max(reached.gamma * ratio, target))
        change = np.log(lower.gamma / reached.gamma)
        found = lower.solve(unknowns + trend * change, order)
        if found is None:
            ratio **= 0.5
            continue
        trend, unknowns, reached = (found - unknowns) / change, found, lower
        steady = np.abs(np.delete(trend, goal.slants)).max() < _STEADY
        if reached.gamma < _SMALL_DECAY and steady and np.abs(unknowns[goal.slants]).max() > _ON_THE_TEACHER:
            return reached, unknowns, trend
    if goal.gamma == 0 and reached.gamma < _SMALL_DECAY and trend[_NU] < -_STEADY:
        if trend[_LENGTH] < -_STEADY:
            raise _no_end("grow for ever")
        if not goal.anchored:
            raise _no_end("end wherever their path leads, for many J share the least loss")
    if reached.gamma > target:
        raise ComputationError(f"stationary: found no end state with J ≠ 0 at gamma ≤ {reached.gamma:.3g}")
    return reached, unknowns, trend


def _no_end(cause: str) -> NotCovered:
    return NotCovered(f"times: no unique end state exists: without decay the weights {cause}; set gamma > 0")
