"""The kinds of result that can be plotted, saved and converted."""

from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from .curve import Curve

# By the name of the class, since some are defined in the folders above this one.
_KINDS = ("Curve", "Fields", "Trajectory", "Sweep")


def of_one_kind(results: Any) -> tuple[list[Any], str]:
    """One result or several as a list, and the name of their kind. A tuning is a curve.

    None, which a sweep has in place of the curve of a point that failed, is left out.
    """
    listed = [one for one in results if one is not None] if isinstance(results, Iterable) else [results]
    names = {"Curve" if isinstance(result, Curve) else type(result).__name__ for result in listed}
    if len(names) != 1 or not names <= set(_KINDS):
        found = " and ".join(sorted(names)) or "nothing"
        raise InputError(
            f"expected curves, tunings, fields, trajectories or sweeps, of one kind; got {found}"
        )
    return listed, names.pop()
