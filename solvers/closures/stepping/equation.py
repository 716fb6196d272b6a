"""The field equation as a system of ordinary differential equations."""

from collections.abc import Callable
from typing import Protocol

from dynrep.theory import Array, Snapshot

from ...shared.order_parameters import OrderParameters
from ..closure import Closed


class FieldEquation(Protocol):
    """A state is the `OrderParameters`, followed by the equation's own unknowns."""

    work: int
    """Of `rate` for each unknown, in the units of `Budget`, without the closure's."""
    closed: Closed
    """The closure's answer in the last call of `rate`."""

    def start(self, parameters: OrderParameters, eta: float) -> Array:
        """The state in which every p is standard normal."""

    def adapt(self, state: Array, eta: float) -> Array:
        """The same fields, on a mesh fit for the next step."""

    def rate(self, state: Array, eta: float) -> Array:
        """d(state)/dt."""

    def size(self, change: Array) -> float:
        """Roughly what this change of the equation's own unknowns does to a probability."""

    # The rest describe the state in the last call of `rate`.

    def implicit(self) -> Callable[[float], Callable[[Array], None]]:
        """Given a scale, what applies (1 − scale·J)⁻¹ in place, where J is the stiff part of the Jacobian."""

    def longest_step(self) -> float:
        """The bound that stability sets."""

    def activity(self) -> float:
        """√(Z/Δ), to tell when G has died out."""

    def tail_growth(self) -> float:
        """The part of d ln Q/dt that comes from tails too faint to resolve, if they carry ⟨G²⟩; or else 0."""

    def training_error(self) -> float:
        """Et, equation (9)."""

    def snapshot(self) -> Snapshot:
        """The field distributions."""
