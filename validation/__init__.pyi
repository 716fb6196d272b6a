from .figures import FIGURES, Drawing, figure
from .reference.spectral import batch_linear
from .reference.tables import ReferenceCase, reference_cases
from .report.report import Report
from .suite import validate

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
