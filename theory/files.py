"""Writing files so that a reader, a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace no file until every new content is written. An `OSError` names the file that it is about."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, content in contents.items():
            with _naming(path):
                if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
                    path.write_bytes(content)
                    continue
                drafts[path] = path.resolve().with_name(f".{os.urandom(8).hex()}.tmp")
                with drafts[path].open("wb") as file:
                    cleanup.callback(drafts[path].unlink, missing_ok=True)
                    file.write(content)
                    if path.exists():  # a disk may report late that it is full, and there is a file to lose
                        file.flush()
                        os.fsync(file.fileno())
                        drafts[path].chmod(path.stat().st_mode)
        for path, draft in drafts.items():
            with _naming(path):
                draft.replace(path.resolve())


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
