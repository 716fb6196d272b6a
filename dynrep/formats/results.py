"""Saving, loading and converting results: curves, field distributions or trajectories."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from dynrep.theory import Curve, Fields, InputError, write_atomically

from ..extras import import_extra
from .documents import Document, curves_document, fields_document, from_json, to_json, trajectories_document
from .rows import Row, curve_rows, field_rows, is_value, stored_columns, to_csv, trajectory_rows

if TYPE_CHECKING:
    from dynrep.simulate import Trajectory

Results: TypeAlias = "Curve | Fields | Trajectory | Iterable[Curve | Fields | Trajectory]"

# By the name of the class, since importing the simulator's would load the compiler.
_WRITERS: dict[str, tuple[Callable[[Any], list[Row]], Callable[[Any], Document]]] = {
    "Curve": (curve_rows, curves_document),
    "Fields": (field_rows, fields_document),
    "Trajectory": (trajectory_rows, trajectories_document),
}


def save(results: Results, path: str | Path) -> None:
    """Write one or more results of one kind, atomically, to a .csv or .json file."""
    kind = Path(path).suffix[1:].lower()
    if kind not in ("csv", "json"):
        raise InputError(f"expected a name ending in .csv or .json, got {path}")
    write_atomically(Path(path), to_text(results, kind).encode())


def load(path: str | Path) -> list[Any]:
    """The list of curves, or of fields, in a JSON file that dynrep wrote."""
    try:
        return from_json(Path(path).read_bytes())
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None


def to_pandas(results: Results) -> Any:
    """One or more results of one kind as a DataFrame, with the columns of the CSV."""
    return data_frame(_rows(results))


def data_frame(rows: Sequence[Row]) -> Any:
    frame = import_extra("pandas", "data").DataFrame(rows, columns=stored_columns(rows))
    return frame.astype({name: float for name in frame if is_value(name)})


def to_text(results: Results, kind: str) -> str:
    """The content of a "csv" or "json" file."""
    if kind == "csv":
        return to_csv(_rows(results))
    listed, name = _of_one_kind(results)
    return to_json(_WRITERS[name][1](listed))


def _rows(results: Results) -> list[Row]:
    listed, name = _of_one_kind(results)
    return [row for result in listed for row in _WRITERS[name][0](result)]


def _of_one_kind(results: Results) -> tuple[list[Any], str]:
    listed = list(results) if isinstance(results, Iterable) else [results]
    names = {type(result).__name__ for result in listed}
    if len(names) != 1 or not names <= set(_WRITERS):
        raise InputError(f"expected results of one kind ({', '.join(_WRITERS)}), got {sorted(names)}")
    return listed, names.pop()
