"""How much more memory this process can take."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil


class _Layout(NamedTuple):
    """Where a version of Linux's control groups keeps its numbers."""

    mount: str
    limit: str
    usage: str
    file_cache: tuple[str, str]
    """The entries of memory.stat that count as usage, but are given back on demand."""


# By the controller's name in /proc/self/cgroup, which is empty in version 2.
_LAYOUTS = {
    "": _Layout("sys/fs/cgroup", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": _Layout(
        "sys/fs/cgroup/memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def free_memory(root: Path = Path("/")) -> float:
    """In bytes: what the machine has free, or less under the limit of a container or a cluster's job."""
    free = psutil.virtual_memory().available
    for group, layout, limit in _limited_groups(root):
        with suppress(OSError):
            stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
            cached = sum(int(stat.get(name, 0)) for name in layout.file_cache)
            free = min(free, limit - int((group / layout.usage).read_text()) + cached)
    return float(max(free, 0))


@cache
def _limited_groups(root: Path) -> list[tuple[Path, _Layout, int]]:
    found, total = [], psutil.virtual_memory().total
    for group, layout in _groups(root):
        with suppress(OSError, ValueError):  # a group that is hidden from us, or whose limit is "max"
            if (limit := int((group / layout.limit).read_text())) < total:
                found.append((group, layout, limit))
    return found


def _groups(root: Path) -> Iterator[tuple[Path, _Layout]]:
    """This process's control groups and all above them, since the limit of each one applies."""
    with suppress(OSError):  # only Linux has them
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            own = Path(name.lstrip("/"))
            for layout in (_LAYOUTS[key] for key in controllers.split(",") if key in _LAYOUTS):
                yield from ((root / layout.mount / group, layout) for group in (own, *own.parents))
