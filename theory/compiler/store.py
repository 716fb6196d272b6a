"""The disk cache of analysed rules and machine code, keyed by content.

A missing, damaged or unwritable entry costs time and nothing else.
"""

import hashlib
import os
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from ..files import write_atomically

MAX_ENTRIES = 4000

Value = TypeVar("Value")


def _path(key: object) -> Path:
    folder = os.environ.get("DYNREP_CACHE_DIR") or platformdirs.user_cache_dir("dynrep")
    return Path(folder, f"{hashlib.sha256(repr(key).encode()).hexdigest()}.dynrep")


def load(key: object) -> Any:
    """The value saved under `key`, or None."""
    try:
        return pickle.loads(zlib.decompress(_path(key).read_bytes()))  # zlib's checksum finds damage
    except (OSError, zlib.error):
        return None


def save(key: object, pickled: bytes) -> None:
    path = _path(key)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, zlib.compress(pickled, 1))
        _evict(path.parent)


def remembered(key: object, compute: Callable[[], Value]) -> Value:
    """The value saved under `key`, which is computed and saved if there is none."""
    value: Value | None = load(key)
    if value is None:
        value = compute()
        save(key, pickle.dumps(value))
    return value


def _evict(folder: Path) -> None:
    """Past the limit, drop the older half. Only our own names go, since the user may choose the folder."""
    entries = [entry for entry in folder.iterdir() if re.fullmatch("[0-9a-f]{64}[.]dynrep", entry.name)]
    if len(entries) > MAX_ENTRIES:
        for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: MAX_ENTRIES // 2]:
            entry.unlink()
