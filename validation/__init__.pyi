from .figures import FIGURES, Drawing, figure
from .report import Report
from .spectral import batch_linear
from .suite import validate
from .tables import ReferenceCase, reference_cases

__all__ = [
    "FIGURES",
    "Drawing",
    "ReferenceCase",
    "Report",
    "batch_linear",
    "figure",
    "reference_cases",
    "validate",
]
