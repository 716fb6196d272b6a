"""How the forces move the weights: the rate, the decay, and how the examples are presented."""

from dataclasses import dataclass
from typing import Literal

from .schedule import Schedule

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

    @property
    def batch(self) -> bool:
        return self.order == "batch"

    @property
    def continuous(self) -> bool:
        """Whether J follows a first-order equation in time for N → ∞, at a rate that is known in advance."""
        return self.step is None and not self.adaptive

    @property
    def is_gradient_flow(self) -> bool:
        """Learning then depends on time only through τ = ∫η dt."""
        return self.batch and self.continuous
