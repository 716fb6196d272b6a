"""The plot of one check: its worst case beside all of its numbers."""

import base64
import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from dynrep.plots import colour, marker, panels, render

from ..framework.check import Result, worst_of
from ..framework.evidence import Datum, Trend

_OFF_SCALE = 2.0
"""Points that miss by more tolerances than this are drawn here."""
_FAILED = "#b3261e"


def as_image(result: Result) -> str:
    """The plot as a data URL, so that the page needs no other file."""
    curves = [points for points in result.series if len(points) > 1]
    with panels(columns=1 + bool(result.trends or curves), size=(4.8, 3.0)) as (figure, axes):
        if result.trends:
            _draw_trends(axes[0], result.trends)
        elif curves:
            worst = worst_of(point for points in curves for point in points)
            _draw_case(axes[0], next(points for points in curves if worst in points))
        _draw_all(axes[-1], result.points)
    return "data:image/svg+xml;base64," + base64.b64encode(render(figure, "svg")).decode()


def _draw_trends(axes: Axes, trends: Sequence[Trend]) -> None:
    """One colour for each engine, which is how a subject starts, or with one engine for each case."""
    engines = [trend.subject.partition(": ")[0] for trend in trends]
    names = engines if len(set(engines)) > 1 else [trend.subject.partition(": ")[2] for trend in trends]
    distinct = list(dict.fromkeys(names))
    for place, (trend, name) in enumerate(zip(trends, names, strict=True)):
        index, label = distinct.index(name), name if names.index(name) == place else None
        gap = np.where(np.asarray(trend.gap) > 0, trend.gap, np.nan)
        axes.plot(trend.at, gap, color=colour(index), marker=marker(index + index // 7), label=label, lw=0.8)
    quantities = ", ".join(dict.fromkeys(trend.quantity for trend in trends))
    if any(np.any(np.asarray(trend.gap) > 0) for trend in trends):
        axes.set_yscale("log")
        decades = np.ptp(np.log10(axes.get_ylim()))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if decades < 3 else (1,)))
    ticks = np.unique([trend.at for trend in trends])
    axes.set(xscale="log", xlabel=trends[0].axis, ylabel=f"relative gap in {quantities}")
    axes.set_xticks(ticks, [f"{tick:g}" if tick >= 1 else f"{tick:.2g}" for tick in ticks])
    for axis in axes.xaxis, axes.yaxis:
        axis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_title("The approach to the limit")
    axes.legend(fontsize=6.5, loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_case(axes: Axes, points: Sequence[Datum]) -> None:
    first, rows = points[0], [[p.at, p.expected, p.observed, p.tolerance] for p in points]
    at, expected, observed, tolerance = np.array(rows).T
    if first.relation != "measured":
        band = expected - tolerance, expected + tolerance
        axes.fill_between(at, *band, color=colour(0), alpha=0.2, linewidth=0, label="tolerance")
    axes.plot(at, expected, color=colour(0), marker="_", linewidth=0.8, label="expected")
    axes.plot(at, observed, color=colour(1), marker="o", linestyle="", markersize=4, label="observed")
    axes.set(xlabel=first.axis, ylabel=first.quantity)
    axes.set_title(textwrap.fill(first.subject, 70, max_lines=2), parse_math=False)
    axes.legend()


def _draw_all(axes: Axes, points: Sequence[Datum]) -> None:
    measured = all(point.relation == "measured" for point in points)
    heights = np.array([point.gap if measured else _signed_use(point) for point in points])
    quantities = np.array([point.quantity for point in points])
    for index, name in enumerate(dict.fromkeys(quantities)):
        chosen = np.flatnonzero(quantities == name)
        axes.plot(chosen + 1, heights[chosen], marker(index), color=colour(index), label=name)
    if len(failed := np.flatnonzero([point.used > 1 for point in points])):
        axes.plot(failed + 1, heights[failed], "o", color=_FAILED, fillstyle="none", ms=8, label="fails")
    axes.axhline(0, color="0.6", linewidth=0.6, zorder=0)
    if measured:
        axes.set_ylabel("observed − expected")
    else:
        margin = all(point.relation == "above" for point in points)
        axes.axhspan(-1, 1, color=colour(2), alpha=0.08, linewidth=0)
        axes.set_ylabel("tolerance / gap" if margin else "gap / tolerance")
        axes.set_ylim(-1.1 * _OFF_SCALE, 1.1 * _OFF_SCALE)
        axes.set_yticks(
            [-_OFF_SCALE, -1, 0, 1, _OFF_SCALE], [f"≤ −{_OFF_SCALE:g}", "−1", "0", "1", f"≥ {_OFF_SCALE:g}"]
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="comparison", title="Every number" + ("" if measured else "; it passes in the band"))
    axes.legend(fontsize=6.5, loc="center left", bbox_to_anchor=(1, 0.5))


def _signed_use(point: Datum) -> float:
    return math.copysign(min(point.used, _OFF_SCALE), point.gap)
