"""A coarse time grid, the fine one that halves its steps, and interpolation to the output times."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Indices, Update

from ...shared.interpolation import cubic_stencils
from ..scheme import half_steps, running
from .pilot import Density

_FEWEST_STEPS = 8
_SLACK = 0.2  # a step may be longer by this share, to save one
_ROUNDING = 1e-6  # of a step
_FIRST_STEP = 1 / 8  # of the next; it has no step before it to extrapolate from


class Grid(NamedTuple):
    times: Array  # of the coarse grid, or of the epochs if they are the steps
    watched: Indices  # the places in it that the outputs need
    stencil: Indices  # [output, 4]: places in `watched`
    cubic: Array  # [output, 4]: their weights
    quadratic: Array  # the same without the farthest one, to estimate the error

    @property
    def nearest(self) -> Indices:
        """The place in `watched` that is closest to each output."""
        return self.stencil[:, 0]


def last_changes(update: Update, times: Array) -> Array:
    """For each time, the first at which J is the same: the end of an epoch, or of a stretch with η > 0."""
    if update.step is not None:
        return update.step * update.steps_by(times)
    from_zero = np.append(0.0, times)
    clock = np.maximum.accumulate(update.schedule.integral(from_zero))
    return from_zero[np.searchsorted(clock, clock[1:])]


def grid_of_epochs(update: Update, times: Array) -> Grid:
    """For epochs of finite size. They are the steps, and an output is the state after the last that ended."""
    assert update.step is not None
    watched, places = np.unique(update.steps_by(times).astype(np.intp), return_inverse=True)
    weights = np.tile([1.0, 0, 0, 0], (len(times), 1))
    epochs = update.step * np.arange(max(watched[-1], 1) + 1)
    return Grid(epochs, watched, np.repeat(places[:, None], 4, axis=1), weights, weights)


def make_grid(
    density: Density, step: float, edges: Array, times: Array, gap: float, period: float = 0.0
) -> Grid:
    """Coarse steps of arc length `step`, through `edges` and those `times` that are `gap` steps apart.

    Nothing is interpolated across an edge, where the curves have a kink. With a `period`, each step is
    that times a power of two, so that all periods are divided alike.
    """
    mesh, count = _step_count(density, step, times[-1])
    stops = np.union1d(edges, _thinned(times, edges, mesh, count, gap))
    stops = np.union1d(stops, _thirds(np.setdiff1d(times, stops), edges, mesh, count))
    coarse = _periodic(stops, mesh, count, period) if period else _even(stops, mesh, count)
    coarse = np.insert(coarse, 1, _FIRST_STEP * coarse[1])
    stencil, cubic, quadratic = cubic_stencils(coarse, np.searchsorted(coarse, edges), times)
    stencil = np.where(cubic == 0, stencil[:, :1], stencil)
    watched = np.unique(stencil)
    return Grid(coarse, watched, np.searchsorted(watched, stencil), cubic, quadratic)


def _even(stops: Array, mesh: Array, count: Array) -> Array:
    """Equal steps between each two stops."""
    pieces = [np.zeros(1)]
    for (start, stop), end in zip(pairwise(np.interp(stops, mesh, count)), stops[1:], strict=True):
        inner = np.linspace(start, stop, max(1, int(np.ceil(stop - start - _SLACK))) + 1)[1:-1]
        pieces.append(np.append(np.interp(inner, count, mesh), end))
    return np.unique(np.concatenate(pieces))


def _periodic(stops: Array, mesh: Array, count: Array, period: float) -> Array:
    """The stops, and multiples of the longest dyadic share of the period that each step allows."""
    nodes = [0.0]
    while (now := nodes[-1]) < stops[-1]:
        here = np.interp(now, mesh, count)
        allowed = np.interp(here + 1 + _SLACK, count, mesh, right=np.inf) - now
        share = period * 2 ** np.floor(np.log2(min(allowed, stops[-1] / _FEWEST_STEPS) / period))
        node, stop = (
            (np.floor(now / share + _ROUNDING) + 1) * share,
            stops[np.searchsorted(stops, now, "right")],
        )
        nodes.append(stop if node > stop - _ROUNDING * share else node)
    return np.array(nodes)


def _step_count(density: Density, step: float, end: float) -> tuple[Array, Array]:
    """A mesh, and the number of steps up to each of its times."""
    mesh = half_steps(half_steps(half_steps(np.union1d(density.mesh[density.mesh < end], end))))
    mesh = np.unique(mesh)
    arc, stiffness = (np.diff(np.interp(mesh, density.mesh, sums)) for sums in density[1:3])
    spans, middles = np.diff(mesh), (mesh[1:] + mesh[:-1]) / 2
    lengths = np.minimum(spans / np.maximum(np.maximum(arc / step, stiffness), 1e-300), end / _FEWEST_STEPS)
    graded = np.minimum.accumulate(lengths - density.growth * middles) + density.growth * middles
    return mesh, running(spans / np.minimum(lengths, np.maximum(graded, spans)))


def epochs_on(grid: Grid, density: Density, alpha: float, lumps: Array) -> Array:
    """The presentations of an example by each time of the grid, where `lumps` of them are merged into one.

    Only whole epochs go missing between two watched times, since errors can rise and fall within an epoch.
    """
    if (lumps == 1).all():
        return grid.times / alpha
    kept = np.diff(np.interp(grid.times, density.mesh, running(np.diff(density.mesh) / lumps))) / alpha
    missing = np.maximum(np.diff(grid.times) / alpha - kept, 0)
    stretch = np.searchsorted(grid.watched, np.arange(len(kept)), side="right")
    totals = np.bincount(stretch, missing)
    return running(kept + missing * (totals % 1 / np.maximum(totals, 1e-300))[stretch])


def _thinned(times: Array, edges: Array, mesh: Array, count: Array, gap: float) -> Array:
    """The times that lie `gap` steps from the edges and from each other; none if they are too dense."""
    marks, fixed = np.interp(times, mesh, count), np.interp(edges, mesh, count)
    if gap and len(times) > count[-1] / gap:
        return times[:0]
    kept, last = [], -np.inf
    for time, mark in zip(times, marks, strict=True):
        if min(mark - last, np.abs(fixed - mark).min()) >= gap:
            kept.append(time)
            last = mark
    return np.array(kept)


def _thirds(between: Array, edges: Array, mesh: Array, count: Array) -> Array:
    """Stops that give a short stretch between two edges the four nodes needed to interpolate in it."""
    spans = np.diff(np.interp(edges, mesh, count))
    short = np.intersect1d(np.searchsorted(edges, between) - 1, np.flatnonzero(spans < 2.5))
    return (edges[short, None] + np.outer(np.diff(edges)[short], [0.31, 0.64])).ravel()
