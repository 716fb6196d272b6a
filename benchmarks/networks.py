"""The theory for hidden units in units of Y, and for a spectrum beside isotropic inputs.

    python -m benchmarks.networks

Each time is on one thread, warm, with the error estimate included. Exits with 1 if a target is missed.
"""

import sys
import time

import numpy as np
from numpy.typing import ArrayLike

from dynrep.solvers import solve
from dynrep.theory import Scenario
from dynrep.validation import reference_cases

from .simulator_networks import SPECTRUM
from .timing import best_of, yardstick

REGRESSION = {"rule": "square", "eta": 0.3, "label_noise": 0.3}
SPECTRUM_JOBS = {  # the scenario and the last time
    "square, alpha 2, to t = 40": (REGRESSION | {"alpha": 2}, 40),
    "square, alpha 4, to t = 300": (REGRESSION | {"alpha": 4}, 300),
    "logistic, alpha 2, to t = 30": ({"rule": "logistic", "alpha": 2, "eta": 0.5}, 30),
    "Perceptron, alpha 1, to t = 10": (
        {"rule": "perceptron", "alpha": 1, "eta": 0.5, "output_noise": 0.2},
        10,
    ),
    "batch square, alpha 2, to t = 40": (REGRESSION | {"alpha": 2, "mode": "batch"}, 40),
    "batch logistic, alpha 2, to t = 20": ({"rule": "logistic", "alpha": 2, "mode": "batch"}, 20),
}


def timed(scenario: Scenario, times: ArrayLike, tol: float | None = None) -> tuple[float, float]:
    """The time in Y, and the tolerance that was reached."""
    solve(scenario, [0.5], tol=0.1)
    start = time.perf_counter()
    curve = solve(scenario, times, tol=tol, threads=1)
    cost = (time.perf_counter() - start) / yardstick()
    return cost, curve.metric.tolerance_reached(curve.values, curve.errors)


def main() -> int:
    committee = reference_cases("committee")[0]
    cost = best_of(lambda: solve(committee.scenario, [*committee["t"], 1000], threads=1), 5) / yardstick()
    print(f"Y = {yardstick():.2f} s\n{cost:.3f} Y (target 0.03): three erf units at alpha = inf, to t = 1000")
    missed = cost > 0.03
    for case in reference_cases("networks")[:2]:
        cost, error = timed(case.scenario, case["t"], 0.03)
        print(f"{cost:5.2f} Y (target 3), error {error:.3f} (0.03): {case.scenario!r}", flush=True)
        missed |= cost > 3 or error > 0.03
    print(
        f"\nIn Y and with the error reached: isotropic, the spectrum {SPECTRUM}, and their ratio (target 3)"
    )
    for name, (settings, end) in SPECTRUM_JOBS.items():
        times = np.linspace(0, end, 21)
        plain, stiff = (timed(Scenario(**settings, spectrum=each), times) for each in ("1", SPECTRUM))
        both = "".join(f"{cost:7.2f}{error:9.1e}" for cost, error in (plain, stiff))
        print(f"{both}{stiff[0] / plain[0]:6.1f}  {name}", flush=True)
        missed |= stiff[0] > 3 * plain[0]
    return missed


if __name__ == "__main__":
    sys.exit(main())
