"""Telling a rule or a rate that has no value where learning goes from a divergence."""

import math

import numpy as np

from dynrep.theory import ComputationError, InputError, Model

from ..shared.ode import Stop

_OVERSHOOT = 1e-3
"""How far below 0 a step's error may take a rate, as a share of its largest value."""

State = tuple[float, float, float]
"""(t, Q, R)."""


class Guards:
    def __init__(self, model: Model) -> None:
        self._model, self._largest_feedback = model, 0.0
        self._undefined_at: State | None = None

    def check_rate(self, at: State) -> None:
        """Refuse a rate that is negative or undefined. One that tends to 0 may pass it by a step's error."""
        feedback = self._model.update.feedback
        assert feedback is not None
        self._largest_feedback = max(self._largest_feedback, value := feedback.unchecked(*at))
        if not value >= -_OVERSHOOT * self._largest_feedback:
            feedback(*at)

    def watch_rule(self, at: State, b: float) -> None:
        """Remember the last state that was tried, if the rule had no value there."""
        self._undefined_at = at if np.isnan(self._model.rule.at(*at)(b, [-1.0, 1.0])).any() else None

    def check_ending(self, stop: Stop) -> None:
        if stop.diverged_at is not None and self._undefined_at:
            raise InputError(
                "rule: it is not finite at t = {:.4g}, Q = {:.4g}, R = {:.4g}".format(*self._undefined_at)
            )
        if stop.collapsed_at < math.inf and self._model.uses_time:
            raise ComputationError(
                f"J reaches 0 at t = {stop.collapsed_at:.4g}, and the laws cannot follow a rule or rate in t "
                "from there; stop earlier"
            )
