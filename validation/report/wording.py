"""One compared number, as cells of a table and as a sentence."""

import math
from typing import NamedTuple

from ..framework.evidence import Datum

CLOSE = 0.8
"""A pass that uses more than this share of its tolerance is marked as close."""
_FEWEST_DIGITS, _MOST_DIGITS = 4, 17


class Cells(NamedTuple):
    quantity: str = ""
    expected: str = ""
    observed: str = ""
    gap: str = ""
    tolerance: str = ""
    used: str = ""


def cells(point: Datum | None) -> Cells:
    if point is None:
        return Cells()
    digits = _digits(point)
    expected = ("> " if point.relation == "above" else "") + f"{point.expected:z.{digits}g}"
    shown = Cells(point.quantity, expected, f"{point.observed:z.{digits}g}", f"{point.gap:z.3g}")
    if point.relation == "measured":
        return shown
    return shown._replace(tolerance=f"{point.tolerance:.3g}", used=_share(point.used))


def _digits(point: Datum) -> int:
    """Enough significant digits for the two values to show the first two of their gap."""
    if not 0 < abs(point.gap) < math.inf:
        return _FEWEST_DIGITS
    size = max(abs(point.expected), abs(point.observed))
    needed = math.floor(math.log10(size)) - math.floor(math.log10(abs(point.gap))) + 2
    return min(max(needed, _FEWEST_DIGITS), _MOST_DIGITS)


def _share(used: float) -> str:
    """As a percentage, which never rounds a gap to nothing or a failure to 100%."""
    if 0 < used < 0.01:
        return "< 1%"
    if used > 100:
        return "> 10,000%"
    return f"{max(used, 1.01) if used > 1 else used:,.0%}"


def failure(point: Datum) -> str:
    """Why a point fails."""
    shown = cells(point)
    what = " at ".join(filter(None, [point.quantity, point.where]))
    if not math.isfinite(point.gap) or not math.isfinite(point.tolerance):
        return f"{what} could not be compared: {shown.observed} against {shown.expected} ± {shown.tolerance}"
    if point.relation == "above":
        return f"{what} is {shown.observed}, but should be {shown.expected} by at least {shown.tolerance}"
    return (
        f"{what} is {shown.observed} where {shown.expected} was expected: "
        f"a gap of {shown.gap.removeprefix('-')}, and {shown.tolerance} is allowed"
    )
