"""A data set as the engines take it: its rows for the simulator, and its summary for the solvers."""

from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..model.inputs import Inputs
from ..model.students.base import Student
from ..model.teachers.empirical import EmpiricalTeacher
from ..numerics.arrays import Array
from .columns import Examples, examples_of
from .dataset import Dataset
from .law import teacher_from
from .ridge import Ridge

_DOMINANT = 1 / 3
"""A direction with this share of the inputs' variance gets a note. The theory assumes that none has any."""


class Data:
    """`spectrum` and `teacher` estimate the population from which the rows were drawn."""

    def __init__(self, examples: Examples, standardize: bool) -> None:
        inputs = examples.features - examples.features.mean(axis=0)
        inputs /= np.abs(inputs).max(axis=0 if standardize else None)  # so that no square underflows
        inputs /= np.sqrt(np.mean(inputs**2, axis=0 if standardize else None))
        self.inputs: Array = inputs
        """[row, N]: centred, with a mean variance of 1."""
        self.labels, self._standardized = examples.labels, standardize
        ridge = Ridge(inputs, self.labels)
        self.direction = ridge.weights
        """B: the ridge regression of the labels, scaled so that its fields have a mean square of 1."""
        shares, eigenvalues, signal = ridge.population()
        carried = signal if signal.any() else shares * eigenvalues
        self.spectrum = Inputs.from_levels(np.column_stack([shares, eigenvalues, carried]))
        explained = min(float(signal.sum()), 1.0)
        self.teacher: EmpiricalTeacher = teacher_from(
            ridge.held_out_fields, self.labels, explained, examples.classes
        )

    def notes(self, alpha: float, student: Student) -> list[str]:
        """What the reader of a prediction should know."""
        rows, size = self.inputs.shape
        notes = ["approximate: all directions of the data but one are taken as Gaussian; `compare` checks it"]
        if (share := min(self.spectrum.largest / size, 1.0)) > _DOMINANT:
            advice = "; if the columns differ in scale, give --standardize" * (not self._standardized)
            notes.append(
                f"one direction holds about {share:.0%} of the inputs' variance, "
                f"so the prediction may be far off{advice}"
            )
        if student.activation is not None:
            notes.append("the summary has only linear features, so hidden units may do far better than this")
        if rows <= size and alpha * size > rows:
            notes.append(f"{rows} rows of {size} inputs say little about what more rows would teach")
        if abs(self.labels.mean()) > self.labels.std() and not student.has_threshold:
            notes.append(
                f"the labels' mean is {self.labels.mean():.3g} and the inputs are centred, so the student "
                "needs a threshold; give --bias-eta 1"
            )
        return notes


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
