"""The path of the weights in a plane, over the contours of the training loss.

A trajectory is what `dynrep.trajectory` returns. It is untyped here, since plots know only the theory.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import canvas, caption
from .labels import title_and_labels
from .style import INK, colour, key

_CONTOURS = 12
_MOST_EPOCH_MARKS = 400


def trajectories_figure(trajectories: Sequence[Any], given: Sequence[Axes] = ()) -> Figure:
    """One panel per trajectory, all in the same plane."""
    title, labels = title_and_labels([one.scenario.as_dict() | {"n": one.n} for one in trajectories])
    with canvas(len(trajectories), given, size=(3.3, 3.5), sharex=True, sharey=True) as (figure, axes):
        for panel, trajectory, label in zip(axes, trajectories, labels, strict=True):
            keys = draw_trajectory(panel, trajectory)
            panel.set_title(f"{label}\n{_ending(trajectory)}".strip())
            if not given:
                panel.label_outer()
        caption(figure, title, keys, given)
    return figure


def draw_trajectory(axes: Axes, trajectory: Any) -> list[Any]:
    """Draw the contours, the path and the epochs' starts, and return the entries for a legend."""
    contours = _draw_landscape(axes, trajectory.landscape)
    path, starts = trajectory.path, trajectory.epoch_starts
    marked = path[starts[:: math.ceil(len(starts) / _MOST_EPOCH_MARKS) or 1]]
    looks: dict[str, tuple[Any, dict[str, Any]]] = {
        "weights": (path, {"color": colour(0), "linewidth": 0.6}),
        "start of an epoch": (marked, {"color": INK, "marker": "o", "markerfacecolor": "white", "ls": ""}),
        "first": (path[:1], {"color": colour(2), "marker": "s", "markersize": 5.5, "ls": ""}),
        "last": (path[-1:], {"color": colour(1), "marker": "*", "markersize": 8, "ls": ""}),
    }
    for points, look in looks.values():
        axes.plot(*points.T, **look)
    axes.set(xlabel="first main direction", ylabel="second main direction")
    return [*(key(name, **look) for name, (_, look) in looks.items()), *contours]


def _draw_landscape(axes: Axes, landscape: Any) -> list[Any]:
    """Contours that are evenly spaced in a quadratic valley, and their entry for a legend. CSV holds none."""
    if not landscape.loss.size:
        return []
    low, high = landscape.loss.min(), landscape.loss.max()
    levels = np.unique(low + (high - low) * np.linspace(0, 1, _CONTOURS + 1)[1:] ** 2)
    if len(levels) > 1:
        axes.contour(
            landscape.u, landscape.v, landscape.loss, levels, colors="0.75", linewidths=0.6, linestyles="-"
        )
    return [key("training loss", color="0.75", lw=0.6)]


def _ending(trajectory: Any) -> str:
    if trajectory.limit_cycle:
        return f"limit cycle of diameter {trajectory.diameter:.3g}"
    return f"jitter {trajectory.jitter:.2g}, {trajectory.uphill_share:.0%} uphill"
