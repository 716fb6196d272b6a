"""The suite's checks, in the order in which they run."""

from . import approximations, exact, known, limits, reference, symbolic
from .scenario import scenario_checks

SUITE = [
    check for group in (symbolic, reference, known, limits, exact, approximations) for check in group.CHECKS
]
