"""From the runs' paths to what is averaged and extrapolated. Each is smooth while Q crosses many decades."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from dynrep.theory import Array, UnitModel

from ..scheme import Path

Values = dict[str, Array]
"""Each is [watched]."""

_LEAST_Q, _LEAST_SINE = 1e-300, 1e-12


class Observer:
    """Eg and Ev are functions of the state. Where they need a quadrature, it is done once for all runs.

    The runs differ only by their small errors, so each function is taken as linear around their mean.
    """

    def __init__(self, model: UnitModel, runs: Sequence[Path], copies: Sequence[Path]) -> None:
        self._model = model
        self._errors = {"Eg": model.generalisation_error}
        if model.teacher != model.teacher.clean:
            self._errors["Ev"] = model.fresh_error
        self._linear: dict[str, tuple[Array, Array]] = {}
        if not model.has_closed_errors:
            table = padded(
                [_coordinates(path) for path in (*runs, *copies)], max(len(run.Et) for run in runs)
            )
            with warnings.catch_warnings(action="ignore"):  # of runs that diverge
                self._centre = np.nanmean(table[: len(runs)], axis=0)
                reach = np.sqrt(np.nanmean((table - self._centre) ** 2, axis=0))
            self._linear = {
                name: _secants(error, self._centre, reach) for name, error in self._errors.items()
            }

    def __call__(self, path: Path) -> Values:
        Q = (path.R**2).sum(axis=1) + path.Delta
        cosines = np.divide(path.R.T, np.sqrt(Q), out=np.zeros(path.R.T.shape), where=Q > 0)
        values = {"log_Q": np.log(np.maximum(Q, _LEAST_Q)), "b": path.b}
        values |= dict(zip(cosine_names(self._model), cosines, strict=True))
        values |= {name: self._error(name, path) for name in self._errors}
        values.setdefault("Ev", values["Eg"])
        return values | {"Et": path.Et + path.unseen * values["Ev"]}

    def _error(self, name: str, path: Path) -> Array:
        if not self._linear:
            return self._errors[name](path.R, path.Delta, path.b)
        value, slopes = self._linear[name]
        shifts = padded([_coordinates(path)], len(value))[0] - self._centre
        return padded([value + (slopes * shifts).sum(axis=0)], len(path.Et))[0]  # type: ignore[no-any-return]


def cosine_names(model: UnitModel) -> list[str]:
    return [f"cosine_{field}" for field in range(model.teacher.fields)]


def padded(arrays: Sequence[Array], length: int) -> Array:
    """The arrays stacked, each cut or filled with NaN to this length along its last axis."""
    table = np.full((len(arrays), *arrays[0].shape[:-1], length), np.nan)
    for row, array in zip(table, arrays, strict=True):
        row[..., : array.shape[-1]] = array[..., :length]
    return table


def _coordinates(path: Path) -> Array:
    """[coordinate, watched]: b, ln Q, and asinh(R/√Δ), which stays sensitive close to the teacher."""
    Q = np.maximum((path.R**2).sum(axis=1) + path.Delta, _LEAST_Q)
    spread = np.maximum(np.sqrt(path.Delta), _LEAST_SINE * np.sqrt(Q))
    return np.vstack([path.b, np.log(Q), np.arcsinh(path.R.T / spread)])


def _secants(error: Callable[..., Array], centre: Array, reach: Array) -> tuple[Array, Array]:
    """An error at the centre, and its slope along each coordinate in which the runs differ."""

    def at(coordinates: Array) -> Array:
        Q, ratios = np.exp(coordinates[1]) * (coordinates[1] > np.log(2 * _LEAST_Q)), np.sinh(coordinates[2:])
        Delta = Q / (1 + (ratios**2).sum(axis=0))
        return error((ratios * np.sqrt(Delta)).T, Delta, coordinates[0])

    value, slopes = at(centre), np.zeros(centre.shape)
    for axis, moves in zip(np.eye(len(centre)), reach, strict=True):
        if (varies := moves > _LEAST_SINE).any():
            moved = (centre + np.outer(axis, moves))[:, varies]
            slopes[axis > 0, varies] = (at(moved) - value[varies]) / moves[varies]
    return value, slopes
