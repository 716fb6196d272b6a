"""Files, data frames and arrays, as one kind of table. pandas loads only when there is one."""

import csv
import hashlib
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ..compiler.syntax import quote
from ..errors import InputError

MAX_BYTES = 500 * 10**6
MAX_CELLS = 50 * 10**6
MAX_COLUMNS = 5000
"""The summary takes the eigenvectors of a matrix of this size."""
LABELS = "y"
"""The name of labels that come without one."""
NUMERIC = r"[-+\d.]+([eE][-+\d.]+)?"
"""A heading that is a number, also after pandas has renamed it."""

_SEPARATORS = ",\t;|"
_UNNAMED = r"Unnamed: \d+"
"""What pandas calls a column without a heading."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    frame: Any
    """A DataFrame with distinct text as its headings. Its index counts the source's rows from 1."""
    fingerprint: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.name, self.frame, self.fingerprint)


_IN_USE = WeakValueDictionary[tuple[str, bytes], Table]()


def _shared(name: str, frame: Any, fingerprint: bytes) -> Table:
    """One copy of equal tables, however many scenarios are built from them or come back from workers."""
    return _IN_USE.setdefault((name, fingerprint), Table(name, frame, fingerprint))


def read_table(source: Any) -> Table:
    """From a file's name, a data frame, a mapping of arrays, a pair (inputs, labels) or one array."""
    import pandas

    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        try:
            status = path.stat()
            if not path.is_file():
                raise InputError(f"data: {quote(str(source))} is not a file")
            return _read_file(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            raise InputError(f"data: cannot read {quote(str(source))}: {error.strerror}") from None
    if isinstance(source, tuple) and len(source) == 2:
        return _table("arrays", _joined({"X": source[0], LABELS: source[1]}))
    if isinstance(source, Mapping):
        return _table("arrays", _joined(source))
    if isinstance(source, pandas.DataFrame):
        return _table("frame", source.copy())
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _table("array", pandas.DataFrame(source, copy=True))
    raise InputError(
        "data: expected a file's name, a data frame or a pair (inputs, labels), "
        f"got a value of the type {type(source).__name__}"
    )


@lru_cache(4)
def _read_file(path: Path, size: int, *times: int) -> Table:
    """The size and the times are arguments so that a changed file is read again."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"data: expected a name that ends in {', '.join(_READERS)}, got {quote(path.name)}")
    _check_bytes(path, size)
    try:
        return _table(path.name, reader(path))
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"data: {path.name} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        cause = " ".join(str(error).split()).removeprefix("Error tokenizing data. C error: ")
        advice = "; the first line must name every column" * ("fields in line" in cause)
        raise InputError(f"data: cannot read {path.name}: {cause}{advice}") from None


def _read_text(path: Path) -> Any:
    import pandas

    with path.open(encoding="utf-8-sig") as file:
        lines = filter(str.strip, file)
        heading = next(lines, "")
        separator = max(_SEPARATORS, key=heading.count)
        _check_shape(sum(1 for _ in lines), heading.count(separator) + 1)
        names = next(csv.reader([heading], delimiter=separator, skipinitialspace=True), [])
        if not all(re.fullmatch(NUMERIC, name.strip()) for name in names):  # those get their own message
            _check_names(names)  # before pandas renames them
        file.seek(0)
        frame = pandas.read_csv(file, sep=separator, skipinitialspace=True, low_memory=False)
    if not isinstance(frame.index, pandas.RangeIndex):  # pandas makes an index of the cells left over
        raise InputError(
            f"data: the rows of {path.name} have more cells than its first line, "
            f"{quote(heading.strip())}, which must name every column"
        )
    # pandas and R write the rows' names in a first column without a heading.
    return frame.iloc[:, 1:] if frame.columns[:1].str.fullmatch(_UNNAMED).any() else frame


def _read_archive(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        _check_bytes(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path, allow_pickle=False) as arrays:
        return _joined(arrays)


_READERS = {".csv": _read_text, ".tsv": _read_text, ".txt": _read_text, ".npz": _read_archive}


def _joined(arrays: Mapping[Any, Any]) -> Any:
    """Arrays side by side. The first axis of each counts the rows, and any others are flattened."""
    import pandas

    parts: list[Any] = []
    for name, given in arrays.items():
        try:
            array = np.array(given)
        except ValueError as error:
            raise InputError(f"data: cannot read {quote(name)} as an array: {error}") from None
        if not array.ndim or not array.size:
            raise InputError(f"data: expected {quote(name)} to be a dense array with a row for each example")
        if parts and len(array) != len(parts[0]):
            first = quote(next(iter(arrays)))
            raise InputError(f"data: {quote(name)} has {len(array)} rows, but {first} has {len(parts[0])}")
        array = array.reshape(len(array), -1)
        _check_shape(*array.shape)
        names = [name] if array.shape[1] == 1 else [f"{name}[{i}]" for i in range(array.shape[1])]
        own = isinstance(given, pandas.DataFrame) and len(names) > 1
        names = [f"{name}[{column}]" for column in given] if own else names
        parts.append(pandas.DataFrame(array, columns=names).infer_objects())
    return pandas.concat(parts, axis=1) if parts else pandas.DataFrame()


def _table(name: str, frame: Any) -> Table:
    """Without the empty rows and the empty, unnamed columns that spreadsheets leave."""
    _check_shape(*frame.shape)
    frame = frame.set_axis([str(column).strip() for column in frame.columns], axis=1)
    frame = frame.set_axis(range(1, len(frame) + 1))
    _check_names(frame.columns)
    filled = frame.notna().to_numpy(bool)
    named = ~frame.columns.astype(str).str.fullmatch(_UNNAMED)
    frame = frame.loc[filled.any(axis=1), filled.any(axis=0) | named]
    fingerprint = hashlib.sha256(repr([*frame.dtypes.items(), *frame.index]).encode())
    for _, cells in frame.items():
        values = cells.to_numpy()
        fingerprint.update(
            values.tobytes() if values.dtype.kind in "biuf" else repr(values.tolist()).encode()
        )
    return _shared(name, frame, fingerprint.digest())


def _check_names(names: Iterable[str]) -> None:
    """A second column with the target's name would give the labels away as an input."""
    for name, count in Counter(filter(None, map(str.strip, names))).most_common(1):
        if count > 1:
            raise InputError(f"data: two columns are named {quote(name)}")


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"data: {path.name} holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6} MB; "
            "give a random sample of its rows"
        )


def _check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"data: it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"data: the limit is {MAX_CELLS:,} cells, which is {MAX_CELLS // columns:,} rows of its "
            f"{columns:,} columns; give a random sample of its rows"
        )
