"""One batch step at N = 10,000, α = 1 beside two float32 BLAS products, and whole batch runs, on one thread.

python -m benchmarks.simulator_batch
"""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from dynrep.simulate import measure
from dynrep.theory import RULES, Scenario

from .timing import best_of

N = 10_000
STEPS = 200
JOB = Scenario(rule="linear", alpha=1, output_noise=0.2, mode="batch")  # no G is zero, so no row is skipped


def main() -> None:
    rng = np.random.default_rng(0)
    inputs = (2 * rng.integers(0, 2, (N, N), dtype=np.int8) - 1).astype(np.float32)
    J = rng.standard_normal(N, np.float32)
    with threadpool_limits(1):
        blas = best_of(lambda: (inputs @ J) @ inputs, 10)
    step = best_of(partial(measure, JOB.replace(step=0.01), [0.01 * STEPS], n=N, runs=1), 3) / STEPS
    print(f"{'two float32 BLAS products':28}{1e3 * blas:9.2f} ms")
    print(f"{'dynrep, a whole step':28}{1e3 * step:9.2f} ms{blas / step:8.1f} × BLAS")
    for rule in RULES:
        run = partial(measure, JOB.replace(rule=rule), np.linspace(0, 10, 21), n=N, runs=1)
        print(f"{'flow to t = 10, ' + rule:28}{1e3 * best_of(run, 2):9.0f} ms")


if __name__ == "__main__":
    main()
