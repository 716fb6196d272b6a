"""What a scenario holds of its data."""

import hashlib
import re
from functools import lru_cache
from typing import Any

import numpy as np

from ..errors import InputError
from .columns import examples_of
from .tables import LABELS, Table, read_table

_RECORD = re.compile(r"(.*) \((\d+) rows, (\d+) inputs, (2 classes|numeric target), sha256 (\w+)\)", re.S)


class Dataset(str):
    """A data set's name, shape and digest, as in "a.csv (500 rows, 9 inputs, 2 classes, sha256 …)".

    It is text so that comparisons, labels and files see only that. The table travels with it, except in
    one that was read back from a stored result. The digest is of the inputs and labels, not of the file.
    """

    table: Table | None = None

    def _part(self, number: int) -> str:
        match = _RECORD.fullmatch(self)
        assert match is not None
        return match[number]

    @property
    def name(self) -> str:
        return self._part(1)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, and N."""
        return int(self._part(2)), int(self._part(3))

    @property
    def classes(self) -> bool:
        """Whether the task is a classification."""
        return self._part(4) == "2 classes"

    @property
    def digest(self) -> str:
        return self._part(5)


def read_dataset(source: Any, target: Any, positive: str | None) -> tuple[Dataset, str]:
    """The data set, and the name of its target. `target` may also be the labels themselves."""
    if np.iterable(target) and not isinstance(target, str):
        if isinstance(source, str) or not np.iterable(source):
            raise InputError("target: expected the name of a column")
        source, target = (source, target), LABELS
    name = LABELS if target is None else str(target).strip()
    table = source.table if isinstance(source, Dataset) else None
    if table is None and isinstance(source, str) and _RECORD.fullmatch(source):
        return Dataset(source), name
    table = table or read_table(source)
    if target is None and name not in table.frame.columns:
        raise InputError(f"target: missing; name the column of {table.name} that holds the labels")
    return _dataset(table, name, positive), name


@lru_cache(8)
def _dataset(table: Table, target: str, positive: str | None) -> Dataset:
    features, labels, classes = examples_of(table, target, positive)
    digest = hashlib.sha256((features + 0.0).data)  # no negative zero
    digest.update((labels + 0.0).data)
    shape = f"{len(features)} rows, {features.shape[1]} inputs"
    task = "2 classes" if classes else "numeric target"
    dataset = Dataset(f"{table.name} ({shape}, {task}, sha256 {digest.hexdigest()[:16]})")
    dataset.table = table
    return dataset
