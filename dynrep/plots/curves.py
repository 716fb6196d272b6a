"""Errors against time: theory as lines, simulation as markers with error bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dynrep.theory import Array, Curve, Metric

from .labels import label, quantity_symbol, title_and_labels
from .style import INK, caption, colour, dashes, is_simulated, key, marker, panels, source


def curves_figure(curves: Sequence[Curve]) -> Figure:
    """The errors in one panel, as in the paper, or in one each where dashes must tell theories apart."""
    groups = [(name,) for name in Metric.outputs] if _has_rival_theories(curves) else [Metric.outputs]
    rates = [curve for curve in curves if curve.scenario.adaptive]
    with panels(columns=len(groups) + bool(rates)) as (figure, axes):
        for panel, quantities in zip(axes, groups, strict=False):
            keys = draw_curves(panel, curves, quantities)
        if rates:
            scenarios = list(dict.fromkeys(curve.scenario for curve in curves))
            for curve in rates:
                tint = colour(scenarios.index(curve.scenario), len(scenarios))
                axes[-1].plot(curve.t, curve.series["eta"], color=tint)
            axes[-1].set(xlabel="$t$", ylabel="η", yscale="log")
        caption(figure, title_and_labels([curve.scenario.as_dict() for curve in curves])[0], keys)
    return figure


def draw_curves(
    axes: Axes, curves: Sequence[Curve], quantities: Sequence[str] = Metric.outputs
) -> list[Line2D]:
    """Draw `quantities` against time, one colour per scenario, and return the entries for a legend."""
    scenarios = list(dict.fromkeys(curve.scenario for curve in curves))
    theories = list(dict.fromkeys(source(curve) for curve in curves if not is_simulated(curve)))
    rivals = _has_rival_theories(curves)

    def theory_look(name: str) -> dict[str, Any]:
        index = theories.index(name) if rivals else 0
        return {"linestyle": dashes(index)} | ({"color": colour(index)} if len(scenarios) == 1 else {})

    for curve in curves:
        place = scenarios.index(curve.scenario)
        look = {"color": colour(place, len(scenarios)), "marker": marker(place)}
        if not is_simulated(curve):
            look |= theory_look(source(curve)) | ({"marker": ""} if np.isfinite(curve.t).sum() > 1 else {})
        elif rivals and len(scenarios) == 1:
            look["color"] = INK
        for index, name in enumerate(quantities):
            second = {"linestyle": dashes(index), "markerfacecolor": "white"} if index else {}
            bars = curve.errors[name] if is_simulated(curve) else None
            draw_values(axes, curve.t, curve.values[name], bars, **(look | second))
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
        hollow = {"linestyle": dashes(1) if theories else "", "markerfacecolor": "white"}
        keys += [
            key(quantity_symbol(name), **shown | (hollow if k else {})) for k, name in enumerate(quantities)
        ]
    keys += [key(name, **theory_look(name)) for name in theories]
    keys += [key(name, marker="o", linestyle="") for name in simulations]
    return keys + level_keys("t", np.concatenate([curve.t for curve in curves]))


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
    axes.set(xlabel="$t$", ylabel=",  ".join(quantity_symbol(name) for name in quantities))
    if spans_decades(np.concatenate([curve.t for curve in curves])):
        axes.set_xscale("log")
    if "Et" in quantities:  # it may stay at 0, where the axis would hide it
        axes.set_ylim(bottom=-0.02 * axes.get_ylim()[1])
    axes.margins(x=0.02)
