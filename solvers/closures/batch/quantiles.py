"""Fields held as x[node, quantile], at evenly spaced normal scores: their closure, and probabilities."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from dynrep.theory import GOLDEN, Array, Indices, Nodes, Snapshot

from ..closure import Closed, Closure, Points

REACH = 5.6
"""In normal scores. The mass beyond is 2e-8."""


class Quantiles:
    """The scores and their masses. A closure sees only every `stride`-th one, since φ is smoother than G."""

    def __init__(self, weight: Array, gap: float, stride: int) -> None:
        # Staggered from node to node, so that the quadrature errors at a breakpoint do not add up.
        stagger = (GOLDEN * np.arange(weight.size)[:, None] + 0.5) % 1 - 0.5
        half = stride * math.ceil(REACH / gap / stride)
        self.scores = gap * (np.arange(-half, half + 1) + stride * stagger)
        self._all, self._seen = (_points_at(self.scores[:, ::step].copy(), weight) for step in (1, stride))
        self.mass, self._stride = self._all.mass.reshape(self.scores.shape), stride
        fraction = np.arange(stride) / stride
        self._blend = np.array([1 - fraction, fraction])

    def close(self, closure: Closure, u: Array) -> Closed:
        """The closure's answer, with φ at every quantile."""
        seen = u[:, :: self._stride]
        closed = closure(self._seen._replace(u=seen.ravel(), finer=self._all._replace(u=u.ravel())))
        if self._stride == 1:
            return closed._replace(phi=closed.phi.reshape(u.shape))
        # φ is u − ū at ρ = 0 and the score at ρ = 1, so what is left to interpolate is exact at both.
        own = 1.0 if math.isnan(closed.rho2) else 1 - closed.rho2
        rest, phi = closed.phi.reshape(seen.shape) - own * seen, own * u
        pairs = np.stack([rest[:, :-1].ravel(), rest[:, 1:].ravel()], axis=1)
        phi[:, :-1] += (pairs @ self._blend).reshape(len(u), -1)
        phi[:, -1] += rest[:, -1]
        phi -= np.vecdot(self.mass, phi)[:, None]
        return closed._replace(phi=phi)


def _points_at(scores: Array, weight: Array) -> Points:
    """Standard normal distributions, by the trapezoid rule."""
    density = np.exp(-scores * scores / 2)
    mass = density / density.sum(axis=1, keepdims=True)
    return Points(
        scores.ravel(), mass.ravel(), scores.ravel, scores.shape[1] * np.arange(weight.size + 1), weight
    )


def share_below_zero(x: Array, scores: Array, speed: Callable[[Indices], Array]) -> Array:
    """Prob(x < 0) on each node, given the `speed` that a quantile of each would have at x = 0.

    A kink in G at 0 leaves a kink in x(score), downstream of 0. So the crossing is extrapolated from
    upstream if it can be, else from downstream, and else put midway between the two quantiles.
    """
    rows = np.arange(len(x))
    last = ((x < 0).sum(axis=1) - 1).clip(2, x.shape[1] - 4)
    from_below = _gaps_to_zero(*(x[rows, last - k] for k in range(3)))
    from_above = 1 - _gaps_to_zero(*(-x[rows, last + 1 + k] for k in range(3)))
    upward = speed(last) + speed(last + 1) > 0
    upstream, downstream = np.where(upward, [from_below, from_above], [from_above, from_below])
    fraction = np.nan_to_num(np.where(np.isnan(upstream), downstream, upstream), nan=0.5)
    return np.asarray(ndtr(scores[rows, last] + fraction * (scores[0, 1] - scores[0, 0])))


def _gaps_to_zero(nearest: Array, second: Array, third: Array) -> Array:
    """How many gaps ahead the parabola through three rising values is 0. NaN unless about one or less."""
    slope, bend = 1.5 * nearest - 2 * second + 0.5 * third, nearest - 2 * second + third
    reach = slope + np.sqrt(np.maximum(slope * slope - 2 * bend * nearest, 0.0))
    plausible = (np.abs(bend) < 0.5 * slope) & (np.abs(2 * nearest) < 1.1 * reach)
    return np.asarray(np.divide(-2 * nearest, reach, out=np.full(reach.size, np.nan), where=plausible))


def quantile_snapshot(
    nodes: Nodes, x: Array, scores: Array, stuck: Sequence[tuple[Array, NDArray[np.bool_]]]
) -> Snapshot:
    """`stuck` lists, for each breakpoint, its x on each node and the quantiles that sit on it."""
    x, scores, half_gap = x.copy(), scores.copy(), (scores[0, 1] - scores[0, 0]) / 2
    atoms = []
    for position, on_it in stuck:
        mass = np.zeros(len(x))
        for node in np.flatnonzero(on_it.sum(axis=1) > 1):
            first, last = np.flatnonzero(on_it[node])[[0, -1]]
            x[node, first : last + 1] = position[node]
            scores[node, first] -= half_gap
            scores[node, last] += half_gap
            mass[node] = ndtr(scores[node, last]) - ndtr(scores[node, first])
        if mass.any():
            atoms.append((position, mass))
    x.sort(axis=1)

    def below(edges: Array) -> Array:
        strictly = np.nextafter(edges, -np.inf)
        total = ndtr(
            [np.interp(strictly, row, levels, -np.inf, np.inf) for row, levels in zip(x, scores, strict=True)]
        )
        for position, mass in atoms:
            total -= mass[:, None] * (position[:, None] < edges)
        return np.maximum.accumulate(total.clip(0.0, 1.0), axis=1)

    return Snapshot(*nodes, below, tuple(atoms))
