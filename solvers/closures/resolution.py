"""One number, the spacing h in u, sets every discretisation, so that refining it shows every error."""

import math
from dataclasses import dataclass

_REFINEMENT = 0.65  # a second-order error then more than halves, and the change bounds what is left
# These scale each part's error to about that of the fields. They set the cost; the errors are measured.
_STEP_ERROR, _SADDLE_ERROR = 0.03, 0.005  # times h^3.5 and h³
_LEAST_NODES, _NODES_PER_CELL, _NODES_PER_E_FOLD = 6, 1.6, 1.5  # the last is for grading toward y = 0
_PILED_GAP, _CLOSURE_GAP = 0.35, 0.65  # between quantiles, times h^1.5 and h
_USUAL_SPACING, _FIRST_SPACINGS = 0.3, (0.15, 0.4)  # for tol = 1e-3, and the range for any other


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
        count = _LEAST_NODES + _NODES_PER_CELL / spacing - _NODES_PER_E_FOLD * math.log(layer)
        return cls(spacing, _STEP_ERROR * spacing**3.5, math.ceil(count), layer)

    @classmethod
    def first_for(cls, tol: float) -> "Resolution":
        """A guess at the coarsest resolution that meets `tol`."""
        return cls.at(min(max(_USUAL_SPACING * (tol / 1e-3) ** 0.25, _FIRST_SPACINGS[0]), _FIRST_SPACINGS[1]))

    @property
    def saddle_tolerance(self) -> float:
        """In ρ², and in the marginal of s."""
        return _SADDLE_ERROR * self.spacing**3

    def quantile_gap(self, piles_up: bool) -> tuple[float, int]:
        """In normal scores, and the stride at which a closure sees the quantiles."""
        gap = _PILED_GAP * self.spacing**1.5 if piles_up else self.spacing / 3
        return gap, max(int(_CLOSURE_GAP * self.spacing / gap), 1)

    def coarsened(self) -> "Resolution":
        return self.at(self.spacing / _REFINEMENT, self.layer)

    def refined(self, layer: float) -> "Resolution":
        return self.at(_REFINEMENT * self.spacing, layer)
