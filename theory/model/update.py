"""How the forces move the weights: the rate, the decay, and how the examples are presented."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..numerics.arrays import Array
from .schedule import Feedback, Schedule

Order = Literal["random", "shuffled", "cyclic", "batch"]


@dataclass(frozen=True)
class Update:
    schedule: Schedule
    gamma: float
    order: Order
    batch_size: int
    step: float | None
    """The time of one epoch of gradient descent, or None for gradient flow and on-line learning."""
    adaptive: bool
    batch_share: float = 1.0
    """The chance that an example joins a step."""
    momentum: float = 0.0
    temperature: float = 0.0
    spherical: bool = False
    feedback: Feedback | None = None
    """η is the schedule times this."""

    def rate(self, t: float, Q: float, R: float) -> float:
        return float(self.schedule(t)) * (1.0 if self.feedback is None else self.feedback(t, Q, R))

    def steps_by(self, times: Array) -> Array:
        """How many steps have ended by each time, allowing for its rounding."""
        assert self.step is not None
        return np.floor(times / self.step * (1 + 1e-12))

    @property
    def feedback_address(self) -> int:
        """For `feedback_at`."""
        return 0 if self.feedback is None else self.feedback.formula.scalar_address

    @property
    def batch(self) -> bool:
        return self.order == "batch"

    @property
    def continuous(self) -> bool:
        """Whether J follows a first-order equation in time for N → ∞, at a rate that the state determines."""
        return self.step is None and not self.adaptive

    @property
    def is_gradient_flow(self) -> bool:
        """Learning then depends on time only through τ = ∫η dt, unless the rule or the feedback uses t."""
        return self.batch and self.continuous
