"""The time and the peak memory of one run at N = 100,000, α = 1. Exits with 1 at 2 GB or more.

python -m benchmarks.simulator_memory
"""

import resource
import sys
import time

import numpy as np

from dynrep.simulate import measure
from dynrep.theory import Scenario

N = 100_000


def main() -> int:
    scenario = Scenario(rule="perceptron", alpha=1, eta=0.5, output_noise=0.2)
    measure(scenario, [1], n=100, runs=1)
    start = time.perf_counter()
    measure(scenario, np.linspace(0, 10, 21), n=N, runs=1)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{seconds:.1f} s, peak {peak / 1e9:.2f} GB, of which the inputs are {N * N / 8e9:.2f} GB")
    return 0 if peak < 2e9 else 1


if __name__ == "__main__":
    sys.exit(main())
