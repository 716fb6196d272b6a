"""Errors against time: theory as lines, simulation as markers with error bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dynrep.theory import Array, Curve, Metric, Scenario

from .labels import error_label, label, quantity_symbol, title_and_labels
from .style import INK, by_metric, caption, colour, dashes, hide, is_simulated, key, marker, panels, source

_PAIR = ("Eg", "Et")
LEAST_SHOWN = 1e-12
"""Of the largest error, on a logarithmic axis. Far below it is only rounding."""
_FACES = (None, "white", "0.75")
"""The filling of the markers of the first, second and third quantity in a panel."""
_LINES = (0, 1, 3)
"""Their dashes. Dots are kept for a level at infinity."""


def curves_figure(curves: Sequence[Curve]) -> Figure:
    """The errors against time. Each metric has its own panels, and an adaptive rate has one more."""
    scenarios, groups, metrics = _cases(curves), _panel_groups(curves), by_metric(curves, lambda c: c)
    rates = [curve for curve in curves if curve.scenario.adaptive]
    wanted = [(members, quantities) for members in metrics for quantities in groups]
    rows = len(metrics) if len(groups) > 1 or len(metrics) > 3 else 1
    keys: dict[object, Line2D] = {}
    with panels(rows, len(wanted) // rows + bool(rates)) as (figure, axes):
        grid = np.reshape(np.array(axes), (rows, -1))
        for panel, (members, quantities) in zip(grid[:, : len(wanted) // rows].flat, wanted, strict=True):
            keys |= {entry.get_label(): entry for entry in draw_curves(panel, members, quantities, scenarios)}
        for row in grid if len(groups) > 1 else ():
            _share_scale(row[: len(groups)])
        if rates:
            for curve in rates:
                tint = colour(scenarios.index(_case(curve)), len(scenarios))
                grid[0, -1].plot(curve.t, curve.series["eta"], color=tint)
            grid[0, -1].set(xlabel="$t$", ylabel="η", yscale="log")
            hide(grid[1:, -1].tolist())
        caption(figure, title_and_labels([one.as_dict() for one in scenarios])[0], list(keys.values()))
    return figure


def _panel_groups(curves: Sequence[Curve]) -> list[tuple[str, ...]]:
    """Eg and Et share a panel, as in the paper, unless dashes must tell theories apart.

    Ev joins them for a single scenario. Among several, it would crowd them.
    """
    names = tuple(dict.fromkeys(name for curve in curves for name in curve.distinct_errors))
    if _has_rival_theories(curves):
        return [(name,) for name in names]
    return [names] if names == _PAIR or len(_cases(curves)) == 1 else [_PAIR, names[len(_PAIR) :]]


def _share_scale(row: Sequence[Axes]) -> None:
    limits = [limit for axes in row for limit in axes.get_ylim()]
    for axes in row:
        axes.set_ylim(min(limits), max(limits))


def _case(curve: Curve) -> Scenario:
    """What a colour stands for: the same learning, however its errors are measured."""
    return curve.scenario.replace(metric=None)


def _cases(curves: Sequence[Curve]) -> list[Scenario]:
    return list(dict.fromkeys(map(_case, curves)))


def draw_curves(
    axes: Axes, curves: Sequence[Curve], quantities: Sequence[str] = _PAIR, scenarios: Sequence[Scenario] = ()
) -> list[Line2D]:
    """Draw `quantities` of one metric against time, and return the entries for a legend.

    There is one colour for each of `scenarios`, which by default are those of the curves.
    """
    scenarios = scenarios or _cases(curves)
    theories = list(dict.fromkeys(source(curve) for curve in curves if not is_simulated(curve)))
    rivals = _has_rival_theories(curves)

    def theory_look(name: str) -> dict[str, Any]:
        index = theories.index(name) if rivals else 0
        return {"linestyle": dashes(index)} | ({"color": colour(index)} if len(scenarios) == 1 else {})

    for curve in curves:
        place = scenarios.index(_case(curve))
        look = {"color": colour(place, len(scenarios)), "marker": marker(place)}
        if not is_simulated(curve):
            look |= theory_look(source(curve)) | ({"marker": ""} if np.isfinite(curve.t).sum() > 1 else {})
        elif rivals and len(scenarios) == 1:
            look["color"] = INK
        for index, name in enumerate(quantities):
            if name in curve.values:
                bars = curve.errors[name] if is_simulated(curve) else None
                draw_values(axes, curve.t, curve.values[name], bars, **look | _quantity_look(index))
    _label_axes(axes, curves, quantities)

    simulations = list(dict.fromkeys(source(curve) for curve in curves if is_simulated(curve)))
    labels = title_and_labels([scenario.as_dict() for scenario in scenarios])[1]
    shown = {"marker": "o" if simulations else "", "linestyle": "-" if theories else ""}
    keys = [
        key(name, **shown | {"color": colour(k, len(labels)), "marker": marker(k) if simulations else ""})
        for k, name in enumerate(labels)
        if len(labels) > 1
    ]
    if len(quantities) > 1:
        lineless = {} if theories else {"linestyle": ""}
        keys += [
            key(quantity_symbol(name), **shown | _quantity_look(k) | lineless)
            for k, name in enumerate(quantities)
        ]
    keys += [key(name, **theory_look(name)) for name in theories]
    keys += [key(name, marker="o", linestyle="") for name in simulations]
    return keys + level_keys("t", np.concatenate([curve.t for curve in curves]))


def _quantity_look(index: int) -> dict[str, Any]:
    index %= len(_FACES)
    return {"linestyle": dashes(_LINES[index]), "markerfacecolor": _FACES[index]} if index else {}


def draw_values(axes: Axes, x: Array, y: Array, bars: Array | None, **look: Any) -> None:
    """Markers with error `bars`, or without bars a line. A value at x = ∞ is a level across the axes."""
    finite = np.isfinite(x)
    for level in y[~finite]:
        axes.axhline(level, color=look["color"], linestyle=":", linewidth=0.9)
    if bars is not None:
        look |= {"linestyle": "", "elinewidth": 0.8, "barsabove": True, "zorder": 3}
        axes.errorbar(x[finite], y[finite], np.nan_to_num(bars[finite]), **look)
    else:
        axes.plot(x[finite], y[finite], **look)


def level_keys(name: str, values: Array) -> list[Line2D]:
    """The legend's entry for the levels that `draw_values` draws, if there are any."""
    return [key(label({name: np.inf}), linestyle=":", linewidth=0.9)] if np.isinf(values).any() else []


def spans_decades(values: Array) -> bool:
    """Whether these values belong on a logarithmic axis."""
    finite = values[np.isfinite(values)]
    return len(finite) > 1 and bool(0 < 100 * finite.min() <= finite.max())


def smooth_times(times: Array, count: int = 101) -> Array:
    """Times over the same span as `times`, close enough together for a line to look smooth."""
    finite = times[np.isfinite(times)]
    if not 1 < len(finite) < count:
        return times
    if spans_decades(finite):
        dense = np.geomspace(finite[0], finite[-1], count)
    else:  # closer together early on, where curves bend most
        dense = finite[-1] * np.linspace(0, 1, count) ** 1.5
    return np.concatenate([dense, times[len(finite) :]])


def _has_rival_theories(curves: Sequence[Curve]) -> bool:
    theories = [curve for curve in curves if not is_simulated(curve)]
    return len({(c.scenario, c.method) for c in theories}) > len({c.scenario for c in theories})


def _label_axes(axes: Axes, curves: Sequence[Curve], quantities: Sequence[str]) -> None:
    axes.set(xlabel="$t$", ylabel=error_label(curves[0], quantities))
    if spans_decades(np.concatenate([curve.t for curve in curves])):
        axes.set_xscale("log")
    errors = np.concatenate([curve.values[name] for curve in curves for name in curve.distinct_errors])
    if curves[0].metric.relative and set(quantities) <= set(Metric.outputs) and spans_decades(errors):
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], LEAST_SHOWN * errors.max()))
    elif "Et" in quantities and all(np.all(curve.Et >= 0) for curve in curves):  # the axis would hide Et = 0
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    axes.margins(x=0.02)
