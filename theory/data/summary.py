"""A data set as the engines take it: its rows for the simulator, and its summary for the solvers."""

from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..model.teachers.empirical import EmpiricalTeacher
from ..numerics.arrays import Array
from .columns import Examples, examples_of
from .dataset import Dataset
from .law import teacher_from
from .ridge import Ridge


class Data:
    def __init__(self, examples: Examples, standardize: bool) -> None:
        inputs = examples.features - examples.features.mean(axis=0)
        inputs /= np.abs(inputs).max(axis=0 if standardize else None)  # so that no square underflows
        inputs /= np.sqrt(np.mean(inputs**2, axis=0 if standardize else None))
        self.inputs: Array = inputs
        """[row, N]: centred, with a mean variance of 1."""
        self.labels = examples.labels
        ridge = Ridge(inputs, self.labels)
        self.direction = ridge.weights
        """B: the ridge regression of the labels, scaled so that its fields have a mean square of 1."""
        shares, eigenvalues, signal = ridge.population()
        carried = signal if signal.any() else shares * eigenvalues
        self.levels: Array = np.column_stack([shares, eigenvalues, carried / carried.sum()])
        """[level, 3]: the share, the eigenvalue and the teacher's share."""
        explained = min(float(signal.sum()), 1.0)
        self.teacher: EmpiricalTeacher = teacher_from(
            ridge.held_out_fields, self.labels, explained, examples.classes
        )


def data_of(dataset: Dataset, target: str, positive: str | None, standardize: bool) -> Data:
    if dataset.table is None:
        raise InputError(
            f"data: a stored result holds no rows of {dataset.name}; give them again, "
            f"as in scenario.replace(data={dataset.name!r})"
        )
    return _data(dataset, target, positive, standardize)


@lru_cache(4)
def _data(dataset: Dataset, target: str, positive: str | None, standardize: bool) -> Data:
    assert dataset.table is not None
    return Data(examples_of(dataset.table, target, positive), standardize)
