"""What a closure is: a function from the field distributions p(u) to the paper's φ(u)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Indices

_RADIUS = 2.5  # divided by h: about 8 standard deviations at the usual first resolution


class Points(NamedTuple):
    """Every node's p(u), as a quadrature. Node n owns the entries from start[n] up to start[n + 1]."""

    u: Array
    mass: Array
    """Sums to 1 over each node."""
    scores: Callable[[], Array]
    """The normal score of each point: the monotone map from p to a Gaussian."""
    start: Indices
    weight: Array
    """One entry per node."""
    finer: "Points | None" = None
    """A quadrature of which these points are a part, if there is one."""

    def mean(self, values: Array) -> Array:
        """Each node's average of `values`."""
        return np.add.reduceat(self.mass * values, self.start[:-1])

    def spread_out(self, per_node: Array) -> Array:
        """Each node's value, at every one of its points."""
        return per_node.repeat(self.start[1:] - self.start[:-1])

    def drawn_in(self, spacing: float) -> "Points":
        """With the farthest fields moved in to a radius that grows with the resolution.

        Only the first moments after a start from Δ₀ ≈ 0 have any weight out there. φ then hardly acts,
        but a saddle point would be very ill-conditioned.
        """
        mean, radius = self.spread_out(self.mean(self.u)), _RADIUS / spacing
        return self._replace(u=self.u.clip(mean - radius, mean + radius))


class Closed(NamedTuple):
    """φ at each point, and the saddle point that gave it, if the closure has one."""

    phi: Array
    rho2: float = np.nan
    """ρ² = (qQ − R²)/Δ."""
    residual: float = np.nan
    """⟨(E[u|s] − ρs)²⟩ − ρ²/α."""
    rootless: bool = False
    converged: bool = True
    """Whether the iteration for the saddle point's functions met its tolerance."""
    work: float = 0.0
    """What finding it took, in the units of `Budget`."""


Closure = Callable[[Points], Closed]
"""It is called along one trajectory, so it may keep its last answer as a first guess."""
