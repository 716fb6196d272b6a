"""Which figure suits a result."""

from collections.abc import Sequence
from typing import Any, cast

from matplotlib.figure import Figure

from dynrep.theory import Curve, InputError, Tuning, flat_settings, of_one_kind

from .curves import curves_figure
from .fields import fields_figure
from .grids import Mark, grid_figure, varying_setting
from .labels import label
from .trajectories import trajectories_figure
from .tunings import tunings_figure
from .view import View

_MOST_SEARCHES_DRAWN = 4
"""More tunings than this are a scan, of which the best values matter more than each search."""


def plot(
    results: Any, ax: Any = None, *, show: str | Sequence[str] | None = None, log: str | None = None
) -> Figure:
    """The figure that the command line draws for curves, tunings, fields, trajectories or a sweep.

    `ax` is Matplotlib axes to draw on, or a list with one for each panel. `show` lists any of Eg, Et, Ev, Q,
    R, a and b. `log` names the logarithmic axes: "x", "y", "xy" or "none". Curves at a single time, such as
    the end state, are drawn against what varies.
    """
    (listed, kind), view = of_one_kind(results), View.read(ax, show, log)
    if kind == "Curve":
        return _curves(listed, view)
    if kind == "Sweep":
        if len(listed) > 1:
            raise InputError(f"expected one sweep for a plot, got {len(listed)}")
        return cast(Figure, listed[0].plot(ax=ax, show=show, log=log))
    if view.show or view.log:
        raise InputError("show and log apply to curves, tunings and sweeps")
    return (fields_figure if kind == "Fields" else trajectories_figure)(listed, view.axes)


def _curves(curves: Sequence[Curve], view: View) -> Figure:
    if not (curves := [curve for curve in curves if curve.count]):
        raise InputError("there is nothing to plot")
    tunings = [curve for curve in curves if isinstance(curve, Tuning)]
    if len(tunings) == len(curves) <= _MOST_SEARCHES_DRAWN and not view.show:
        return tunings_figure(tunings, view)
    if len(tunings) < len(curves) and len({t for curve in curves for t in curve.t}) > 1:
        return curves_figure(curves, view)
    tuned = {name for tuning in tunings for name in tuning.best}
    settings = [{name: value for name, value in _place(c).items() if name not in tuned} for c in curves]
    marks = [Mark(each, curve, 0) for each, curve in zip(settings, curves, strict=True)]
    return grid_figure(marks, [varying_setting(settings)], view)


def _place(curve: Curve) -> dict[str, Any]:
    """The settings of a curve at a single time. A loss stands as its rule, so that both fit one axis."""
    scenario = curve.scenario
    rule = {"rule": scenario.rule or label({"loss": scenario.loss}), "loss": None}
    return flat_settings(scenario.as_dict()) | rule | {"t": float(curve.t[0])}
