"""Every benchmark in turn, each in its own process: `python -m benchmarks [NAME ...]`."""

import subprocess
import sys

NAMES = [
    "simulator",
    "simulator_batch",
    "simulator_memory",
    "simulator_networks",
    "closures",
    "dmft",
    "dmft_hard",
    "networks",
    "data",
    "startup",
    "overheads",
    "features",
    "scaling",
]

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"missed a target or failed: {', '.join(failed)}" if failed else 0)
