"""The folder of a sweep: which study it holds, one file per finished point, and the table."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dynrep.theory import Curve, InputError, write_atomically, write_together

from ..formats.documents import curves_document, document, parse_json, read_document, to_json
from .study import Point, Study


@contextmanager
def claimed(path: Path, study: Study, overwrite: bool) -> Iterator["Folder"]:
    """The folder, for this sweep alone. The system releases the lock however the process ends."""
    from filelock import FileLock, Timeout  # slow to import, and of no use to a worker

    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / ".lock", blocking=False))
            folder = Folder(path, study, overwrite)
        except Timeout:
            raise InputError(f"another sweep is running in {path}: wait, or name another folder") from None
        except OSError as error:
            raise InputError(f"cannot write to {error.filename or path}: {error.strerror}") from None
        yield folder


class Folder:
    """An earlier table stays, with the study.json that describes it, until `finish` replaces both."""

    def __init__(self, path: Path, study: Study, overwrite: bool) -> None:
        """`path` may hold the same study, or one that this study extends."""
        self._table, self._points, self._record = path / "results.csv", path / "points", path / "study.json"
        self.versions: set[str] = set()
        """Of dynrep, that computed the points loaded so far."""
        keys = [point.key for point in study.points]
        if not overwrite and not self._holds_only(keys):
            cause = "other settings" + " or from other data" * study.has_data
            raise InputError(f"{path} holds results from {cause}: name another folder, or --overwrite")
        self._study = to_json(document("study", axes=study.axes, points=keys)).encode()
        self._points.mkdir(exist_ok=True)
        if not self._table.exists():
            write_atomically(self._record, self._study)

    def _holds_only(self, keys: list[str]) -> bool:
        if not self._record.is_file():
            return not self._table.exists()
        try:
            return set(json.loads(self._record.read_bytes())["points"]) <= set(keys)
        except (ValueError, KeyError, TypeError):
            return False

    def load(self, point: Point) -> Curve | None:
        """The saved result, or None if the file is missing or holds anything but this point's whole curve."""
        try:
            parsed = parse_json(self._file(point).read_bytes())
            (curve,), version = read_document(parsed), str(parsed["version"])
        except (OSError, ValueError, KeyError):
            return None
        if not isinstance(curve, Curve) or not point.gives(curve):
            return None
        self.versions.add(version)
        return curve

    def save(self, point: Point, curve: Curve) -> None:
        write_atomically(self._file(point), to_json(curves_document([curve])).encode())

    def finish(self, table: str) -> None:
        write_together({self._table: table.encode(), self._record: self._study})

    def _file(self, point: Point) -> Path:
        return self._points / f"{point.key}.json"
