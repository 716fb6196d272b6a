"""The folder of a sweep: which study it holds, one file per finished point, and the table."""

import json
from pathlib import Path

from dynrep.theory import Curve, InputError, write_atomically

from ..formats import document, from_json, to_json, to_text
from .study import Point, Study


class Folder:
    def __init__(self, path: Path, study: Study, overwrite: bool) -> None:
        """Claim `path` for `study`. It may hold the same study, or one that this study extends."""
        self.table, self._points, self._record = path / "results.csv", path / "points", path / "study.json"
        keys = [point.key for point in study.points]
        if not overwrite and not self._holds_only(keys):
            raise InputError(f"{path} holds results from other settings: name another folder, or --overwrite")
        try:
            self._points.mkdir(parents=True, exist_ok=True)
            self.table.unlink(missing_ok=True)  # a table is there only when it is this study's, and whole
            write_atomically(self._record, to_json(document("study", axes=study.axes, points=keys)).encode())
        except OSError as error:
            raise InputError(f"cannot write to {path}: {error.strerror}") from None

    def _holds_only(self, keys: list[str]) -> bool:
        if not self._record.is_file():
            return not self.table.exists()
        try:
            return set(json.loads(self._record.read_bytes())["points"]) <= set(keys)
        except (ValueError, KeyError, TypeError):
            return False

    def load(self, point: Point) -> Curve | None:
        """The saved result, or None if it is missing or damaged."""
        try:
            curve: Curve = from_json(self._file(point).read_bytes())[0]
        except (OSError, InputError):
            return None
        return curve

    def save(self, point: Point, curve: Curve) -> None:
        write_atomically(self._file(point), to_text([curve], "json").encode())

    def _file(self, point: Point) -> Path:
        return self._points / f"{point.key}.json"
