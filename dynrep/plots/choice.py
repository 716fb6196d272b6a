"""Which figure suits a result."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.figure import Figure

from dynrep.theory import Curve, Fields, InputError, flat_settings

from .curves import curves_figure
from .fields import fields_figure
from .grids import Mark, against_figure
from .style import is_simulated, source
from .trajectories import trajectories_figure


def plot(results: Any) -> Figure:
    """The figure that the command line draws for one or more curves, fields or trajectories.

    Curves at a single time, such as the end state, are drawn against what varies.
    """
    listed: list[Any] = list(results) if isinstance(results, Iterable) else [results]
    if not listed:
        raise InputError("there is nothing to plot")
    if isinstance(listed[0], Fields):
        return fields_figure(listed)
    if not isinstance(listed[0], Curve):
        return trajectories_figure(listed)
    if len({t for curve in listed for t in curve.t}) > 1:
        return curves_figure(listed)
    # `auto` may choose different methods along one line.
    names = ["exact theory" if curve.exact and not is_simulated(curve) else source(curve) for curve in listed]
    return against_figure(
        [
            Mark(
                flat_settings(curve.scenario.as_dict()) | {"t": float(curve.t[0]), "method": method}, curve, 0
            )
            for curve, method in zip(listed, names, strict=True)
        ],
        _varying_setting(listed),
    )


def _varying_setting(curves: Sequence[Curve]) -> str:
    """The setting with the most values, a number if there is one; alpha if nothing varies."""
    settings = [flat_settings(curve.scenario.as_dict()) for curve in curves]
    names = [name for name in settings[0] if name != "metric" and all(name in each for each in settings)]

    def rank(name: str) -> tuple[bool, int]:
        values = {each[name] for each in settings}
        return len(values) > 1 and not any(isinstance(value, str | None) for value in values), len(values)

    return max(("alpha", *names), key=rank)
