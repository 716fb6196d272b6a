"""Replacing a spectrum by a few levels.

Learning sees a spectrum through sums of decaying modes: Σ share·λⁿ·exp(−λτ) for n = 0, 1 and 2, and the
same with the teacher's share for n = 0 and 1. The levels are Gauss's nodes in ln λ, with the shares that fit
these sums best. An error counts relative to the sum at half the time, which is relative accuracy along a
power law and absolute accuracy in an exponential tail. A sum below `tol` of its start counts as that much.
"""

from collections.abc import Iterator

import numpy as np

from ...numerics.arrays import Array

RANGE = 1e15
"""An eigenvalue that is smaller than the largest by more than this acts as 0."""
_MOST_NODES = 200
"""The whole `RANGE` takes about half as many, at the accuracy of floats."""
_PER_OCTAVE = 3
"""Times at which the sums are compared. Their errors have a period of about an octave at the least."""
_POWERS = {0: (0, 1, 2), 2: (0, 1)}
"""The n of the sums, by the column that holds their shares."""


def normalised(shares: Array, eigenvalues: Array, teacher_shares: Array) -> Array:
    shares = shares / shares.sum()
    return np.column_stack(
        [shares, eigenvalues / (shares @ eigenvalues), teacher_shares / teacher_shares.sum()]
    )


def fewest_levels(spectrum: Array, tol: float, horizon: float) -> Array:
    """If rounding keeps all of them from `tol`, the best."""
    sums = _Sums(spectrum, tol, horizon)
    best, least = spectrum, np.inf
    for eigenvalues in _candidates(spectrum[:, 1], sums):
        if len(eigenvalues) >= len(spectrum):
            return spectrum
        levels = sums.fitted(eigenvalues)
        if (error := sums.error(levels)) < least:
            best, least = levels, error
        if least <= tol:
            break
    return best


class _Sums:
    """The sums that the levels must reproduce. Each is held divided by what its error is relative to."""

    def __init__(self, spectrum: Array, tol: float, horizon: float) -> None:
        eigenvalues = spectrum[:, 1]
        first, last = 0.01 / eigenvalues[0], RANGE / eigenvalues[0]
        last = max(min(horizon, last), first)
        times = np.r_[0, last * 2 ** -np.arange(0, np.log2(last / first) + 1, 1 / _PER_OCTAVE)[::-1]]
        decays, halves = (np.exp(-np.outer(at, eigenvalues)) for at in (times, times / 2))
        self._sizes, self._targets, self.importance = {}, {}, {}
        alive = np.zeros(len(times), bool)
        for column, powers in _POWERS.items():
            parts = spectrum[:, column, None] * eigenvalues[:, None] ** powers
            sizes = halves @ parts + tol * parts.sum(axis=0)
            self._sizes[column], self._targets[column] = sizes, decays @ parts / sizes
            alive |= (decays @ (parts * (eigenvalues > 0)[:, None]) > tol * sizes).any(axis=1)
            # Each eigenvalue's part in all the sums, which is even in ln λ along a power law.
            self.importance[column] = ((decays.T @ (1 / sizes)) * parts).sum(axis=1)
        self._times = times
        self.slowest = 1 / times[1:][alive[1:]].max(initial=first)
        """The sums cannot tell eigenvalues far below this from 0."""

    def _modes(self, column: int, eigenvalues: Array) -> Array:
        """[sum, level]: what a unit share adds."""
        decays = np.exp(-np.outer(self._times, eigenvalues))[:, None]
        modes = decays * eigenvalues ** np.c_[list(_POWERS[column])] / self._sizes[column][..., None]
        return np.asarray(modes.reshape(-1, len(eigenvalues)))

    def fitted(self, eigenvalues: Array) -> Array:
        from scipy.optimize import nnls  # isotropic inputs never load it

        shares = []
        for column, target in self._targets.items():
            modes = self._modes(column, eigenvalues)
            scale = np.linalg.norm(modes, axis=0)
            shares.append(nnls(modes / scale, target.ravel(), maxiter=100 * len(scale))[0] / scale)
        levels = normalised(shares[0], eigenvalues, shares[1])
        return np.asarray(levels[levels[:, 0] + levels[:, 2] > 0])

    def error(self, levels: Array) -> float:
        return max(
            float(np.abs(self._modes(column, levels[:, 1]) @ levels[:, column] - target.ravel()).max())
            for column, target in self._targets.items()
        )


def _candidates(eigenvalues: Array, sums: _Sums) -> Iterator[Array]:
    """Ever larger sets of eigenvalues, in falling order.

    Common nodes serve both kinds of share best while the teacher is spread smoothly. Where it is not,
    as at a jump, only nodes of its own give positive shares that converge fast.
    """
    positive = eigenvalues > 0  # a level that never learns stays as it is
    points = np.log1p(eigenvalues[positive] / sums.slowest)
    own = [weights[positive] for weights in sums.importance.values()]
    common, *separate = (_GaussRules(points, weights) for weights in (np.add(*own), *own))
    count = 1
    while count <= _MOST_NODES:
        for nodes in (common.nodes(count), np.concatenate([rule.nodes(count // 2) for rule in separate])):
            if len(nodes):
                nodes = np.union1d(nodes.clip(0), eigenvalues[~positive])
                yield sums.slowest * np.expm1(nodes[::-1])
        count += 1 + count // 12


class _GaussRules:
    """The nodes of Gauss's rules for weighted points, by Lanczos's iteration."""

    def __init__(self, points: Array, weights: Array) -> None:
        self._points, self._basis = points, np.sqrt(weights / weights.sum())[None]

    def nodes(self, count: int) -> Array:
        while len(self._basis) < count:
            new = self._points * self._basis[-1]
            for _ in range(2):  # once would leave rounding errors that grow
                new -= (self._basis @ new) @ self._basis
            if (length := np.linalg.norm(new)) <= np.finfo(float).eps * self._points[0]:
                break  # every point is a node
            self._basis = np.vstack([self._basis, new / length])
        basis = self._basis[:count]
        return np.asarray(np.linalg.eigvalsh(basis * self._points @ basis.T), float)
