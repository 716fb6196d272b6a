"""Ridge regression of the labels at every ridge at once, and what it tells of the rows' population.

With n rows, the sample's covariance at the ridge r acts as the population's does at the larger ridge
κ = r/(1 − df/n), where df is the fit's degrees of freedom (the Marchenko–Pastur equation). So two sums over
the population's levels, of share p, eigenvalue λ and signal c, can be measured at each κ:

    N Σ p λ/(λ + κ) = df        noise + Σ c κ/(λ + κ) = (the least value of the ridge's objective)/(1 − df/n)

Solving them for p ≥ 0 and c ≥ 0 removes the spread of the sample's eigenvalues, and the noise that a fit to
the sample takes for signal.
"""

from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use

from ..numerics.arrays import Array

_ROUNDING = 1e-13
"""An eigenvalue below this share of the largest cannot be told from 0."""
_MARGIN = 100.0
"""The ridges pass the eigenvalues by this factor at each end, where both sums have settled to 1%."""
_RIDGES_PER_DECADE = 6
_LEVELS_PER_DECADE = 24
"""An eigenvalue between two of them is split between both, which spreads it by at most 5%."""


def _geometric(low: float, high: float, per_decade: int) -> Array:
    return np.geomspace(low, high, 1 + int(np.ceil(per_decade * np.log10(high / low))))


class Ridge:
    """`inputs` are centred. The labels' mean is fitted too, which takes one degree of freedom."""

    def __init__(self, inputs: Array, labels: Array) -> None:
        rows, self._size = inputs.shape
        self._freedom = rows - 1
        values, vectors = np.linalg.eigh(inputs.T @ inputs / self._freedom)
        kept = values > _ROUNDING * values[-1]
        self._values = values[kept]
        self._whitening = vectors[:, kept] / np.sqrt(self._values * self._freedom)
        self._basis = inputs @ self._whitening  # orthonormal columns
        self._labels = (labels - labels.mean()) / labels.std()
        self._loadings = self._labels @ self._basis
        self._ridges = _geometric(self._values[0] / _MARGIN, values[-1] * _MARGIN, _RIDGES_PER_DECADE)
        self._fitted = self._values / (self._values + self._ridges[:, None])
        """[ridge, eigenvalue]: the share of each loading that the fit keeps."""

    @cached_property
    def _best(self) -> tuple[int, Array]:
        """The ridge of least leave-one-out error, and each row's error there."""
        leverage = self._fitted @ (self._basis**2).T + 1 / len(self._labels)
        errors = (self._labels - (self._fitted * self._loadings) @ self._basis.T) / (1 - leverage)
        best = int(np.argmin((errors**2).sum(axis=1)))
        return best, errors[best]

    @property
    def weights(self) -> Array:
        """Of the fit at the best ridge, scaled so that its fields have a mean square of 1."""
        loadings = self._fitted[self._best[0]] * self._loadings
        if not loadings.any():  # no direction is better than another
            loadings = np.ones_like(loadings)
        return np.asarray(self._whitening @ loadings * np.sqrt(len(self._labels) / (loadings @ loadings)))

    @property
    def held_out_fields(self) -> Array:
        """Each row's prediction by the fit to all other rows, less the mean of their labels."""
        return np.asarray(self._labels - self._best[1] + self._labels / self._freedom)

    def population(self) -> tuple[Array, Array, Array]:
        """The levels' shares and eigenvalues, and the share of the labels' variance that each explains."""
        df = self._fitted.sum(axis=1)
        spare = 1 - df / self._freedom
        kappa = (self._ridges / spare)[:, None]
        eigenvalues = _geometric(self._values[0], self._values[-1], _LEVELS_PER_DECADE)
        eigenvalues = np.append(0.0, eigenvalues)

        # In relative errors. The last row is κ = 0 with the zero eigenvalue counted: the shares sum to 1.
        design = np.vstack(
            [eigenvalues / (eigenvalues + kappa) * self._size / df[:, None], 1 + 0 * eigenvalues]
        )
        shares = _nonnegative_fit(design, np.ones(len(design)))
        shares, eigenvalues = shares[shares > 0], eigenvalues[shares > 0]

        # The noise is signal at the eigenvalue 0. Each row is weighted by the inverse of its sampling error.
        objective = 1 - self._fitted @ self._loadings**2 / len(self._labels)
        carriers, weight = np.append(0.0, eigenvalues[eigenvalues > 0]), np.sqrt(spare)
        parts = _nonnegative_fit(kappa / (carriers + kappa) * weight[:, None], objective / spare * weight)
        signal = np.zeros_like(shares)
        signal[eigenvalues > 0] = parts[1:] / parts.sum()
        return shares / shares.sum(), eigenvalues * shares.sum() / (shares @ eigenvalues), signal


def _nonnegative_fit(design: Array, wanted: Array) -> Array:
    size = np.linalg.norm(design, axis=0)
    return np.asarray(scipy.optimize.nnls(design / size, wanted, maxiter=100 * len(size))[0] / size)
