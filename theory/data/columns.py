"""From a table's columns to inputs and labels, with an error that names the cell at fault."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..compiler.syntax import quote, suggestion
from ..errors import InputError
from ..numerics.arrays import Array
from .tables import NUMERIC, Table

MIN_ROWS = 20
LARGEST_CELL = 1e100
"""Sums of squares stay in range."""
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_SHOWN = 8
"""The most names or labels that a message lists."""


class Examples(NamedTuple):
    features: Array
    """[row, N]: the columns that are not constant, as they were given."""
    labels: Array
    classes: bool
    """Whether the labels are ±1 for two classes, and not the target's own numbers."""


def examples_of(table: Table, target: str, positive: str | None) -> Examples:
    frame = table.frame
    target = _column(table, target)
    if len(frame) < MIN_ROWS:
        raise InputError(f"data: {table.name} has {len(frame)} rows, and at least {MIN_ROWS} are needed")
    if (missing := np.argwhere(frame.isna().to_numpy(bool))).size:
        row, column = missing[0]
        raise InputError(
            f"data: {_cell(frame.iloc[:, column], row)} is empty or marked as missing; "
            "fill it in, or remove the row"
        )
    features = _numbers(frame.drop(columns=target))
    features = np.ascontiguousarray(features[:, (features != features[0]).any(axis=0)])
    if not features.size:
        raise InputError(f"data: {table.name} has no column that varies, beside the target {quote(target)}")
    return Examples(features, *_labels(frame[target], positive))


def _column(table: Table, target: str) -> str:
    """The heading that `target` means, whose letters may differ from it in case."""
    names = list(table.frame.columns)
    counting = all(name == str(i) for i, name in enumerate(names, names[:1] == ["1"]))
    if not counting and all(re.fullmatch(NUMERIC, name) for name in names):
        raise InputError(f"data: the first line of {table.name} holds numbers; it must name the columns")
    matches = [target] if target in names else [n for n in names if n.casefold() == target.casefold()]
    if len(matches) != 1:
        advice = suggestion(target, names) or f"; its first line names the columns {_listed(names)}"
        raise InputError(f"target: {table.name} has no column {quote(target)}{advice}")
    return matches[0]


def _numbers(frame: Any) -> Array:
    import pandas

    frame = frame.copy(deep=False)
    for name in (name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"):
        cells = frame[name]
        frame[name] = pandas.to_numeric(cells.map(_canonical).replace({"true": "1", "false": "0"}), "coerce")
        if (wrong := np.flatnonzero(frame[name].isna())).size:
            text = str(cells.iloc[wrong[0]])
            advice = "remove the column, or turn it into numbers"
            if re.fullmatch(r"\W*\d[\d\W]*", text):
                advice = "write numbers plainly, with a decimal point and no other separator or unit"
            raise InputError(f"data: {_cell(cells, wrong[0])} holds the text {quote(text)}; {advice}")
    numbers: Array = frame.to_numpy(float)
    if (huge := np.argwhere(~(np.abs(numbers) <= LARGEST_CELL))).size:
        row, column = huge[0]
        raise InputError(
            f"data: {_cell(frame.iloc[:, column], row)} holds {numbers[row, column]:g}; "
            f"expected a size of at most {LARGEST_CELL:g}"
        )
    return numbers


def _labels(cells: Any, positive: str | None) -> tuple[Array, bool]:
    """Of two classes, the positive one is by default the later in order."""
    words, where = cells.map(_canonical).astype(object), f"column {quote(cells.name)}"
    distinct = sorted(words.unique(), key=_order)
    if "" in distinct:
        raise InputError(f"data: {_cell(cells, np.argmax(words == ''))} is empty; fill it in")
    if len(distinct) == 1:
        raise InputError(f"target: {where} has only one class, {quote(distinct[0])}")
    texts = [word for word in distinct if _order(word)[0]]
    if positive is None and len(distinct) > 2:
        if len(texts) < len(distinct) / 2:
            return _numbers(cells.to_frame())[:, 0], False
        raise InputError(
            f"positive: missing, since {where} has {len(distinct)} classes ({_listed(distinct)}); "
            "name those of one side"
        )
    chosen = distinct[1:] if positive is None else _split(positive)
    for word in chosen:
        if word not in distinct:
            raise InputError(f"positive: {where} has no label {quote(word)}; it has {_listed(distinct)}")
    if len(chosen) == len(distinct):
        raise InputError(f"positive: it names every label of {where}, which leaves only one class")
    return np.where(words.isin(chosen), 1.0, -1.0), True


def read_positive(name: str, value: Any) -> str:
    """One label or several, as the text "[0,2]", which labels and files can hold."""
    several = np.iterable(value) and not isinstance(value, str | Mapping)
    words = {_canonical(word) for word in (value if several else _split(str(value)))} - {""}
    if not words:
        raise InputError(f"{name}: expected a label or a list of them, as in [0,2], got {quote(value)}")
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(sorted(words, key=_order))
    return f"[{text.getvalue()}]"


def _split(text: str) -> list[str]:
    if listed := re.fullmatch(r"\[(.*)\]", " ".join(text.split())):
        words = next(csv.reader([listed[1]], skipinitialspace=True), [])
        return [re.sub(r"^'(.*)'$", r"\1", word.strip()) for word in words]
    return [text]


def _canonical(cell: Any) -> str:
    """One spelling for each label, so that 1, 1.0 and " 1" are the same class."""
    text = " ".join((cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).split())
    if _NUMBER.fullmatch(text):
        return repr(float(text) + 0.0).removesuffix(".0")
    return text.lower() if text.lower() in ("true", "false") else text


def _order(word: str) -> tuple[bool, float, str]:
    """Numbers by their size, and then text."""
    return (False, float(word), "") if _NUMBER.fullmatch(word) else (True, 0.0, word)


def _cell(column: Any, row: Any) -> str:
    return f"row {column.index[row]} of column {quote(column.name)}"


def _listed(words: Iterable[str]) -> str:
    shown = list(map(quote, words))
    if len(shown) > _SHOWN:
        shown[_SHOWN - 2 : -2] = ["..."]
    return ", ".join(shown)
