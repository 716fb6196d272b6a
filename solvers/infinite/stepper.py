"""Stepping the general `Laws`, which a spectrum or a plateau makes stiff."""

from functools import partial
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from dynrep.theory import INSET, Array, OrderParameters, UnitModel

from ..shared.budget import CALL, Budget
from ..shared.coverage import can_collapse
from ..shared.lsoda import CHATTER, Check, Derivative, Lsoda, Rates
from .averages.base import Averages
from .laws import Laws
from .ties import least_asymmetry

_MOST_IMPLICIT = 1700
"""Unknowns for which a Jacobian pays. It is enough for K = M = 32, or for K = M = 8 with 16 levels."""
_RESOLVED = 100
"""In tolerances: the least asymmetry that implicit steps follow. They damp a smaller one that should grow."""
_DRIFT = 300
"""The factor by which Δ/Q may change before its tolerance is set anew."""
_ROUNDING = 1e-14
"""Of Δ/Q, since the forces that it stands against are differences."""
_ENTRY, _FACTORING = 0.05, 1e-3
"""The work of one product in the laws; and of solving with a Jacobian, for the cube of its size."""


class LawsStepper(Lsoda):
    def __init__(
        self,
        laws: Laws,
        rates: Rates,
        times: Array,
        tol: float,
        increment: float,
        budget: Budget,
        check: Check | None,
    ) -> None:
        """`increment` is that of the Jacobian's differences. It must be well above the averages' noise."""
        model, start = laws.model, laws.start(times)
        super().__init__(model, rates, start, float(times[-1]), tol, check)
        self._laws, self._increment, self._budget, self._spread = laws, increment, budget, 1.0
        self._step_work = 2 * _ENTRY * len(start) * model.student.units
        lost = not isinstance(model, UnitModel) and least_asymmetry(model.student.start) < _RESOLVED * tol
        self._explicit = lost or len(start) > _MOST_IMPLICIT

    def _new_solver(self, derivative: Derivative, span: float, first: float | None, longest: float) -> Any:
        self._spread = self._laws.spread(self._state)
        atol = np.where(self._laws.is_variance, max(self._tol * min(self._spread, 1.0), _ROUNDING), self._tol)
        first = first or min(self._short_step(derivative, span), span)
        options = {"first_step": first, "max_step": longest, "rtol": self._tol, "atol": atol}
        if self._explicit:
            return scipy.integrate.DOP853(derivative, 0.0, self._state, span, **options)
        kind = scipy.integrate.BDF if self._count >= CHATTER else scipy.integrate.LSODA
        return kind(derivative, 0.0, self._state, span, jac=partial(self._jacobian, span), **options)

    def _is_collapsing(self, before: Array) -> bool:
        return isinstance(self._model, UnitModel) and can_collapse(self._model) and self._state[0] < before[0]

    def _needs_restart(self) -> bool:
        self._budget.left -= self._step_work
        if self._count % 8 or self._solver.status != "running":
            return False
        least = _ROUNDING / self._tol
        ratio = max(self._laws.spread(self._state), least) / max(self._spread, least)
        return not 1 / _DRIFT < ratio < _DRIFT

    def _jacobian(self, span: float, elapsed: float, state: Array) -> Array:
        """By differences. With several levels, the averages are first made linear in their few arguments."""
        laws, t = self._laws, self._origin + min(max(elapsed, INSET * self._origin), span * (1 - INSET))
        averages: Averages = partial(laws.averages, rough=True)
        increments = self._increment * np.where(
            laws.is_variance, np.abs(state) + max(self._spread, _ROUNDING), 1.0
        )
        with np.errstate(all="ignore"):
            if len(laws.levels) > 1:
                averages = _Linear(laws, t, state, self._increment)
            rates = partial(laws.rates, t, float(self._model.update.schedule(t)), averages=averages)
            moved = [rates(state + change) for change in np.diag(increments)]
            jacobian = (np.array(moved) - rates(state)).T / increments
        self._budget.left -= len(state) * (CALL / 10 + self._step_work) + _FACTORING * len(state) ** 3
        return np.asarray(np.nan_to_num(jacobian))


class _Linear:
    """`Averages`, to first order about one state."""

    def __init__(self, laws: Laws, t: float, state: Array, increment: float) -> None:
        size, self._laws = laws.observe(state), laws
        self._centre, (R, Delta, a, b) = laws.totals.copy(), laws.order_parameters
        sd = np.sqrt(Delta.diagonal())
        scales = np.r_[np.full(R.size, size), np.outer(sd, sd).ravel(), 1 + np.abs(a), np.full(b.size, size)]
        self._forces = laws.averages(t, laws.order_parameters, rough=True)
        slopes = []
        for change, step in zip(np.diag(increment * scales), increment * scales, strict=True):
            moved = laws.split(self._centre + change)
            moved.Delta[:] = (moved.Delta + moved.Delta.T) / 2
            slopes.append((laws.averages(t, moved, rough=True) - self._forces) / step)
        self._slopes = np.stack(slopes, axis=-1)

    def __call__(self, t: float, state: OrderParameters, rough: bool = False) -> Array:
        return np.asarray(self._forces + self._slopes @ (self._laws.totals - self._centre))
