"""One look for every figure, applied without touching pyplot or the user's Matplotlib settings."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dynrep.theory import SIMULATION, Curve, InputError, write_atomically

from .labels import label, metric_title

MOST_PANELS = 36
# Okabe and Ito's palette, which survives colour blindness and printing.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv<>"
_DASHES: tuple[Any, ...] = ("-", (0, (5, 2)), (0, (1, 1.3)), (0, (6, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1)))
_AXIS_LABEL_INCHES = 0.45
INK = "#333333"

Item = TypeVar("Item")

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.labelsize": 10,
    "axes.linewidth": 0.7,
    "figure.titlesize": 9.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0.7,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.hashsalt": "dynrep",
    "savefig.dpi": 200,
}


def panel_grid(count: int) -> tuple[int, int]:
    """The rows and columns for `count` panels: one row while that is readable."""
    if count > MOST_PANELS:
        raise InputError(f"the plot would have {count} panels; the limit is {MOST_PANELS}")
    columns = count if count <= 4 else max(3, math.isqrt(count))
    return math.ceil(count / columns), columns


@contextmanager
def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.4, 3.5), **shared: Any
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A figure and its axes, row by row, each of `size` inches. Draw inside the block to get the style."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        yield figure, list(figure.subplots(rows, columns, squeeze=False, **shared).flat)


def hide(unused: Sequence[Axes]) -> None:
    for axes in unused:
        axes.set_axis_off()


def render(figure: Figure, kind: str) -> bytes:
    """The figure as the content of a png, pdf or svg file."""
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(content, format=kind)
    return content.getvalue()


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write the figure atomically, in the format of the file's extension."""
    write_atomically(Path(path), render(figure, Path(path).suffix[1:].lower()))


def colour(index: int, count: int = 1) -> Any:
    """The colour of item `index` of `count`: distinct while they last, else along a gradient."""
    if count <= len(_COLOURS):
        return _COLOURS[index % len(_COLOURS)]
    return matplotlib.colormaps["viridis"](0.9 * index / (count - 1))


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def dashes(index: int) -> Any:
    return _DASHES[index % len(_DASHES)]


def key(name: str, **look: Any) -> Line2D:
    """An entry for a legend."""
    look.setdefault("color", INK)
    return Line2D([], [], label=name, **look)


def caption(figure: Figure, title: str, keys: Sequence[Any] = ()) -> None:
    """A title over the panels, and a legend to their right, where it hides no data. The figure widens."""
    width = figure.get_figwidth()
    if keys:
        legend = figure.legend(handles=keys, loc="outside right center", ncols=1 + len(keys) // 22)
        figure.set_figwidth(width + legend.get_window_extent().width / figure.dpi)
    figure.suptitle(title, x=(width + _AXIS_LABEL_INCHES) / 2 / figure.get_figwidth(), wrap=True)


def by_metric(items: Iterable[Item], curve_of: Callable[[Item], Curve]) -> list[list[Item]]:
    """The items in one group for each metric, since two metrics never share an axis."""
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault(metric_title(curve_of(item)), []).append(item)
    return list(groups.values())


def is_simulated(curve: Curve) -> bool:
    return curve.method == SIMULATION


def source(curve: Curve) -> str:
    """Where a curve comes from, for a legend."""
    if is_simulated(curve):
        return label({"method": "simulation", "n": f"{curve.settings['n']:,}"})
    return f"{curve.method} ({'exact' if curve.exact else 'approximate'})"
