"""What a sweep and the service add to the solves inside them.

python -m benchmarks.overheads [sweep] [service]
"""

import statistics
import sys
import tempfile
from concurrent.futures import Executor
from functools import partial

import numpy as np

import dynrep
from dynrep.workers import process_pool

from .interfaces import service
from .timing import best_of

TIMES = np.linspace(0, 10, 21).tolist()
SCENARIO = {"rule": "perceptron", "alpha": 1, "eta": 0.5, "output_noise": 0.2}
ALPHAS, GAMMAS = np.linspace(0.5, 4, 20), np.linspace(0, 0.5, 10)
seconds = partial(best_of, repeats=1)


def plain_loop() -> None:
    for alpha in ALPHAS:
        for gamma in GAMMAS:
            scenario = dynrep.Scenario(**SCENARIO | {"alpha": alpha, "gamma": gamma})
            dynrep.solve(scenario, TIMES, method="gaussian", threads=1)


def sweep(alphas=ALPHAS, threads: int | None = None, executor: Executor | None = None) -> None:
    study = SCENARIO | {"alpha": alphas, "gamma": GAMMAS, "method": "gaussian", "times": TIMES}
    with tempfile.TemporaryDirectory() as folder:
        assert not dynrep.sweep(study, folder, threads=threads, executor=executor).failures


def time_sweeps() -> None:
    """200 points, each saved to disk, and the table; against the same solves with nothing saved."""
    with process_pool(2) as pool:
        while seconds(lambda: sweep(ALPHAS[:2], executor=pool)) > 1:  # until the workers have started
            pass
        sweep(ALPHAS[:1], threads=1)
        loop = seconds(plain_loop)
        print(f"plain loop                {loop:6.2f} s")
        ways = {
            "one thread": {"threads": 1},
            "two threads": {"threads": 2},
            "two processes": {"executor": pool},
        }
        for name, how in ways.items():
            taken = seconds(lambda how=how: sweep(**how))
            print(f"sweep on {name:16} {taken:6.2f} s  {taken / loop:5.2f} × the loop (target 1.3)")


def time_service(repeats: int = 40) -> None:
    """Warm requests, alternating with the same solve in this process."""
    with service() as post:
        for method in ("gaussian", "large-alpha"):
            request = partial(post, "curve", {"scenario": SCENARIO, "times": TIMES, "method": method})
            solve = partial(dynrep.solve, dynrep.Scenario(**SCENARIO), TIMES, method, threads=1)
            assert request() == 200
            pairs = [(seconds(request), seconds(solve)) for _ in range(repeats)]
            served, direct = (1e3 * statistics.median(column) for column in zip(*pairs, strict=True))
            print(f"{method:12} {direct:6.1f} ms, a request adds {served - direct:4.1f} ms (target 20)")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["sweep", "service"]:
        {"sweep": time_sweeps, "service": time_service}[part]()
