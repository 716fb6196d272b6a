"""The jobs that are hardest for dmft, in units of Y, with the error that each reaches.

    python -m benchmarks.dmft_hard

Each time is on one thread, warm, with the error estimate included. The first jobs have 21 output times, and
the rest are the reference table's cases of other tasks and finite steps, at its own times.
"""

import time

import numpy as np

from dynrep.solvers import solve
from dynrep.theory import Array, Scenario
from dynrep.validation import reference_cases

from .features import USUAL
from .timing import yardstick

LONG = {"rule": "perceptron", "alpha": 2.5, "eta": 0.5, "output_noise": 0.15}
JOBS = {  # the scenario, the last time and the tolerance
    "Perceptron to t = 100": (LONG, 100, 1e-3),
    "Perceptron to t = 1000": (LONG, 1000, 1e-3),
    "batch logistic": ({"rule": "logistic", "mode": "batch", "alpha": 3, "gamma": 1 / 30}, 15, 1e-3),
    "Figure 2 at alpha 1, tol 1e-4": (LONG | {"alpha": 1, "output_noise": 0.2}, 10, 1e-4),
    "usual, alpha 0.1": (USUAL | {"alpha": 0.1}, 10, 1e-3),
    "usual, mini-batches of 8": (USUAL | {"batch_size": 8}, 10, 1e-3),
    "usual, batch": (USUAL | {"mode": "batch"}, 10, 1e-3),
    "usual, batch Perceptron": (USUAL | {"mode": "batch", "rule": "perceptron"}, 10, 1e-3),
}


def timed(name: str, scenario: Scenario, times: Array, tol: float | None = None) -> None:
    solve(scenario, [0.01, scenario.step or 0.01], "dmft", tol=0.1)
    start = time.perf_counter()
    curve = solve(scenario, times, "dmft", tol=tol, threads=1)
    cost = (time.perf_counter() - start) / yardstick()
    error = curve.metric.tolerance_reached(curve.values, curve.errors)
    print(f"{cost:6.2f}{error:9.1e}{curve.details['steps']:7}  {name}", flush=True)


def main() -> None:
    print(f"Y = {yardstick():.2f} s\n{'Y':>6}{'error':>9}{'steps':>7}")
    for name, (settings, end, tol) in JOBS.items():
        timed(name, Scenario(**settings), np.linspace(0, end, 21), tol)
    for case in reference_cases("tasks") + reference_cases("steps"):
        timed(repr(case.scenario), case.scenario, case["t"])


if __name__ == "__main__":
    main()
