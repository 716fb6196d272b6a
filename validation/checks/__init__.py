"""The suite's checks, in the order in which they run."""

from . import approximations, exact, known, limits, networks, reference, symbolic, tasks
from .scenario import scenario_checks

SUITE = [
    check
    for group in (symbolic, reference, known, tasks, networks, limits, exact, approximations)
    for check in group.CHECKS
]
