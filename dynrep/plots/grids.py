"""Eg at one time against a setting, or as a heat map over two."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dynrep.theory import Curve

from .curves import LEAST_SHOWN, draw_values, level_keys, spans_decades
from .labels import Settings, error_label, symbol, text, title_and_labels
from .style import by_metric, caption, colour, dashes, hide, is_simulated, key, marker, panel_grid, panels

Rest = tuple[tuple[str, Any], ...]
"""The settings that are not on an axis, as (name, value)."""


class Mark(NamedTuple):
    """Eg at one output time of a curve, with the settings that place it."""

    settings: Settings
    curve: Curve
    moment: int

    @property
    def Eg(self) -> float:
        return float(self.curve.Eg[self.moment])


def against_figure(points: Sequence[Mark], name: str) -> Figure:
    """Eg against the setting `name`, with a panel for each metric and a line for each case of the rest."""
    cases, metrics = list(_grouped(points, [name])), by_metric(points, lambda point: point.curve)
    keys: dict[object, Line2D] = {}
    with panels(*panel_grid(len(metrics))) as (figure, axes):
        for panel, members in zip(axes, metrics, strict=False):
            keys |= {entry.get_label(): entry for entry in _draw_against(panel, members, name, cases)}
        hide(axes[len(metrics) :])
        caption(figure, title_and_labels([dict(rest) for rest in cases])[0], list(keys.values()))
    return figure


def _draw_against(axes: Axes, points: Sequence[Mark], name: str, lines: list[Rest]) -> list[Line2D]:
    """Draw Eg against the setting `name`, and return the entries for a legend of the figure's `lines`."""
    values = _values(points, name)
    numeric = all(map(_is_number, values))
    place = {value: value if numeric else index for index, value in enumerate(values)}
    groups = _grouped(points, [name])
    # Theory and simulation of the same case share a colour.
    cases = list(dict.fromkeys(_without_method(rest) for rest in lines))
    methods = list(dict.fromkeys(dict(rest).get("method") for rest in lines))
    labels, keys = title_and_labels([dict(rest) for rest in lines])[1], []
    for rest, members in groups.items():
        members.sort(key=lambda point: place[point.settings[name]])
        case = cases.index(_without_method(rest))
        x = np.array([place[point.settings[name]] for point in members], dtype=float)
        y, bars = np.array([[point.Eg, point.curve.Eg_err[point.moment]] for point in members]).T
        style = methods.index(dict(rest).get("method"))
        look = {"color": colour(case, len(cases)), "marker": marker(case), "linestyle": dashes(style)}
        as_markers = not numeric or all(is_simulated(point.curve) for point in members)
        if not numeric:
            look["marker"] = marker(style)
        elif not as_markers:
            look["marker"] = "."
        draw_values(axes, x, y, bars if as_markers else None, **look)
        keys.append(key(labels[lines.index(rest)], **look | ({"linestyle": ""} if as_markers else {})))
    axes.set(xlabel=symbol(name), ylabel=error_label(points[0].curve))
    if not numeric:
        axes.set_xticks(range(len(values)), map(text, values))
    elif spans_decades(np.array(values, dtype=float)):
        axes.set_xscale("log")
    errors = np.array([point.Eg for point in points])
    if spans_decades(errors) and errors.min() > LEAST_SHOWN * errors.max():
        axes.set_yscale("log")
    return (keys if len(lines) > 1 else []) + level_keys(name, np.array([*place.values()], dtype=float))


def heat_map_figure(points: Sequence[Mark], across: str, up: str) -> Figure:
    """Eg over two settings, with a panel for each case of the rest and a colour bar for each metric."""
    cases = list(_grouped(points, [across, up]))
    title, labels = title_and_labels([dict(rest) for rest in cases])
    metrics = by_metric(points, lambda point: point.curve)
    grids = [_grouped(members, [across, up]) for members in metrics]
    rows, columns = panel_grid(max(map(len, grids)))
    panel_grid(sum(map(len, grids)))  # refuses too many
    with panels(rows * len(metrics), columns) as (figure, axes):
        for index, (members, groups) in enumerate(zip(metrics, grids, strict=True)):
            own, errors = axes[index * rows * columns :][: rows * columns], [point.Eg for point in members]
            for panel, (rest, cells) in zip(own, groups.items(), strict=False):
                image = _draw_heat_map(panel, cells, across, up, vmin=min(errors), vmax=max(errors))
                panel.set_title(labels[cases.index(rest)])
            hide(own[len(groups) :])
            figure.colorbar(image, ax=own, label=error_label(members[0].curve))
        caption(figure, title)
    return figure


def _draw_heat_map(axes: Axes, points: Sequence[Mark], across: str, up: str, **look: Any) -> Any:
    """Draw one cell per point, blank where there is none, and return the image for a colour bar."""
    columns, rows = _values(points, across), _values(points, up)
    cells = np.full((len(rows), len(columns)), np.nan)
    for point in points:
        cells[rows.index(point.settings[up]), columns.index(point.settings[across])] = point.Eg
    for axis, values, name in ((axes.xaxis, columns, across), (axes.yaxis, rows, up)):
        ticks = range(0, len(values), math.ceil(len(values) / 8))
        axis.set_ticks(ticks, [text(values[tick]) for tick in ticks])
        axis.set_label_text(symbol(name))
    axes.tick_params(length=0)
    return axes.imshow(cells, origin="lower", aspect="auto", interpolation="nearest", **look)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _values(points: Sequence[Mark], name: str) -> list[Any]:
    values = list(dict.fromkeys(point.settings[name] for point in points))
    return sorted(values) if all(map(_is_number, values)) else values


def _grouped(points: Sequence[Mark], names: Sequence[str]) -> dict[Rest, list[Mark]]:
    """The points that agree in all but the settings `names` and the metric, under those other settings."""
    groups: dict[Rest, list[Mark]] = {}
    for point in points:
        rest = tuple(item for item in point.settings.items() if item[0] not in (*names, "metric"))
        groups.setdefault(rest, []).append(point)
    return groups


def _without_method(rest: Rest) -> Rest:
    return tuple(item for item in rest if item[0] != "method")
