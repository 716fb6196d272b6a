"""Results from the CSV files that dynrep wrote. Rows become a document, which is then read as JSON is."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dynrep.theory import (
    LET_PREFIX,
    OBSERVABLES,
    SCENARIO_SETTINGS,
    SIMULATION,
    Array,
    InputError,
    is_value,
    metric_of,
    quote,
)

from ..settings import SETTINGS, scenario_from
from .documents import MALFORMED, Document, read_document
from .rows import FIRST_ACCURACY, TRAJECTORY_SUMMARY, from_cell

Cells = dict[str, str]

_ORIGIN = {*SCENARIO_SETTINGS, "method", *FIRST_ACCURACY, "tuned"}
"""With the constants, the columns that are the same in all the rows of one result."""


def from_csv(content: bytes) -> list[Any]:
    """The curves, tunings, fields or trajectories in a table. Of a sweep's table, the curves."""
    try:
        rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
        if not rows or "alpha" not in rows[0]:
            raise ValueError("it has no rows with a column alpha")
        for line, row in enumerate(rows, start=2):
            if None in row or None in row.values():
                raise ValueError(f"row {line} does not have one cell for each column")
        return read_document(_document(rows))
    except InputError:
        raise
    except (*MALFORMED, csv.Error) as error:
        cause = f"it lacks the column {error}" if isinstance(error, KeyError) else error
        raise InputError(f"it is not a CSV result of dynrep: {cause}") from None


def _document(rows: list[Cells]) -> Document:
    if "P" in rows[0]:
        raise InputError("it holds P[x,y,z] without the atoms; fields are read from JSON, or from CSV of P±")
    if "P_plus" in rows[0]:
        results = _results(rows, lambda row: (float(row["t"]), not row["P_plus"], float(row["x"])))
        return {"kind": "fields", "fields": list(map(_fields, results))}
    if "training_loss" in rows[0]:
        return {"kind": "trajectories", "trajectories": list(map(_trajectory, _results(rows)))}
    curves = list(_results([row for row in rows if row["Eg"]]))  # a failed point of a sweep has no values
    return {"kind": "curves", "curves": list(map(_curve, curves)), "tunings": [_tuning(c[0]) for c in curves]}


def _results(
    rows: Sequence[Cells], order: Callable[[Cells], Any] = lambda row: float(row["t"])
) -> Iterator[Sequence[Cells]]:
    """The rows of each result, which share their origin and rise in `order`."""
    first, names = 0, [name for row in rows[:1] for name in row if _is_origin(name)]
    for k, row in enumerate(rows, start=1):
        if k == len(rows) or order(rows[k]) <= order(row) or any(rows[k][n] != row[n] for n in names):
            yield rows[first:k]
            first = k


def _is_origin(column: str) -> bool:
    return column in _ORIGIN or column.startswith(LET_PREFIX)


def _flag(cell: str) -> bool:
    """In any case, since a spreadsheet saves it as TRUE."""
    if cell.lower() not in ("true", "false"):
        raise ValueError(f"expected true or false, got {quote(cell)}")
    return cell.lower() == "true"


def _numbers(rows: Sequence[Cells], column: str) -> Array:
    return np.array([float(row.get(column) or math.nan) for row in rows])


def _scenario(row: Cells) -> Document:
    given = {name: from_cell(cell) for name, cell in row.items() if cell and _is_origin(name)}
    flags = {
        n: _flag(given[n]) for n, s in SCENARIO_SETTINGS.items() if s.kind.type == "boolean" and n in given
    }
    scenario = scenario_from(given | flags)
    unnamed = scenario.replace(metric=None)  # a table names the metric also where it was left to its default
    return (unnamed if metric_of(unnamed).name == scenario.metric else scenario).as_dict()


def _curve(rows: Sequence[Cells]) -> Document:
    rates = {"eta": _numbers(rows, "rate")} if rows[0].get("rate") else {}
    return _entry(rows[0], _numbers(rows, "t"), _arrays(rows)) | {"series": rates}


def _entry(origin: Cells, t: Array, arrays: dict[str, Array]) -> Document:
    """A curve's entry, with NaN for the values and errors that `arrays` lacks."""
    arrays = dict.fromkeys(OBSERVABLES, t + np.nan) | arrays
    errors = {f"{name}_err": arrays[name] + np.nan for name in arrays if name != "q" and "_" not in name}
    used = ("n", "runs", "seed") if origin["method"] == SIMULATION else ("tol", "seed")
    settings = {name: SETTINGS[name].kind.read(name, origin[name]) for name in used if origin.get(name)}
    return {
        "scenario": _scenario(origin),
        "method": origin["method"],
        "exact": _flag(origin["exact"]),
        "settings": settings,
        "t": t,
        "q": None,
        **errors,
        **arrays,
        "series": {},
        "details": {},
        "notes": [],
        "two_time": None,
    }


def _arrays(rows: Sequence[Cells]) -> dict[str, Array]:
    """The values and errors that the rows have, with each vector or matrix gathered from its entries."""
    entries: dict[str, dict[tuple[int, ...], Array]] = defaultdict(dict)
    for column in filter(is_value, rows[0]):
        if any(row[column] for row in rows):
            name, *index = column.removesuffix("_err").split("_")
            entries[name + "_err" * column.endswith("_err")][*map(int, index),] = _numbers(rows, column)
    return {
        name: np.column_stack([parts[index] for index in sorted(parts)]).reshape(len(rows), *max(parts))
        for name, parts in entries.items()
    }


def _tuning(row: Cells) -> Document | None:
    if not row.get("tuned"):
        return None
    best = {name: float(row[name]) for name in row["tuned"].split()}
    return {"best": best, "baseline": float(row["baseline"]) if row["baseline"] else None}


def _fields(rows: Sequence[Cells]) -> Document:
    times = np.unique(_numbers(rows, "t"))
    x, width, plus, minus = (
        _numbers([row for row in rows if row["P_plus"]], name).reshape(len(times), -1)
        for name in ("x", "width", "P_plus", "P_minus")
    )
    atoms = [
        {"t": row["t"], "x": row["x"], "plus": row["mass_plus"], "minus": row["mass_minus"]}
        for row in rows
        if not row["P_plus"]
    ]
    edges = np.column_stack([x - width / 2, (x + width / 2)[:, -1]])
    return {"curve": _entry(rows[0], times, {}), "edges": edges, "plus": plus, "minus": minus, "atoms": atoms}


def _trajectory(rows: Sequence[Cells]) -> Document:
    first = rows[0]
    return {
        "scenario": _scenario(first),
        **{name: kind(first[name]) if first[name] else None for name, kind in TRAJECTORY_SUMMARY.items()},
        "limit_cycle": _flag(first["limit_cycle"]),
        "t": _numbers(rows, "t"),
        "path": np.column_stack([_numbers(rows, "u"), _numbers(rows, "v")]),
        "training_loss": _numbers(rows, "training_loss"),
        "epoch_starts": [k for k, row in enumerate(rows) if _flag(row["epoch_start"])],
        "explained": math.nan,
        "landscape": dict.fromkeys(("u", "v", "loss"), ()),
    }
