"""The free memory, under made-up control groups."""

import pytest

from dynrep.simulate.memory import free_memory

VERSION_2 = {"memory.max": "1000", "memory.current": "700", "memory.stat": "anon 500\ninactive_file 200"}
VERSION_1 = {
    "memory.limit_in_bytes": "1000",
    "memory.usage_in_bytes": "700",
    "memory.stat": "total_active_file 50\ntotal_inactive_file 150",
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text + "\n")


@pytest.mark.parametrize(
    ("membership", "limited", "files"),
    [
        ("0::/", "", VERSION_2),  # a container
        ("0::/job/step", "job", VERSION_2),  # a cluster's job
        ("5:cpu,cpuacct:/\n4:memory:/docker/abc", "memory", VERSION_1),
    ],
)
def test_a_groups_limit_counts_and_its_file_cache_is_free(tmp_path, membership, limited, files):
    write(tmp_path / "proc/self", {"cgroup": membership})
    write(tmp_path / "sys/fs/cgroup/job/step", VERSION_2 | {"memory.max": "max"})
    write(tmp_path / "sys/fs/cgroup" / limited, files)
    assert free_memory(tmp_path) == 500


def test_without_groups_it_is_the_machines(tmp_path):
    assert free_memory(tmp_path) > 1e6
