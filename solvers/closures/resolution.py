"""One number, the spacing h in u, sets every discretisation, so that refining it exposes every error."""

import math
from dataclasses import dataclass

_REFINEMENT = 0.65  # a second-order error then more than halves, and the change bounds what is left


@dataclass(frozen=True)
class Resolution:
    spacing: float
    """The width of a cell at the centre of a standard normal p."""
    step_error: float
    """What one time step may add, as judged by the embedded method of lower order."""
    node_count: int
    """Per half line of y."""
    layer: float = 1.0
    """The least √Δ/|R| expected: the errors lie within that distance of y = 0."""

    @classmethod
    def at(cls, spacing: float, layer: float = 1.0) -> "Resolution":
        return cls(spacing, 0.03 * spacing**3.5, math.ceil(6 + 1.6 / spacing - 1.5 * math.log(layer)), layer)

    @classmethod
    def first_for(cls, tol: float) -> "Resolution":
        """A guess at the coarsest resolution that meets `tol`."""
        return cls.at(min(max(0.3 * (tol / 1e-3) ** 0.25, 0.15), 0.4))

    @property
    def saddle_tolerance(self) -> float:
        """In ρ², and in the marginal of s."""
        return 0.005 * self.spacing**3

    def coarsened(self) -> "Resolution":
        return self.at(self.spacing / _REFINEMENT, self.layer)

    def refined(self, layer: float) -> "Resolution":
        return self.at(_REFINEMENT * self.spacing, layer)
