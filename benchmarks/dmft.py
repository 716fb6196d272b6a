"""Dynamical mean-field theory in units of Y: Figure 2's six cases, two threads, the simulator, a long run.

    python -m benchmarks.dmft

Each time is for 21 output times at the default tolerance, warm, with the error estimate included. The
simulator's time is for three standard errors within the same tolerance at N = 10,000: that of 64 runs, scaled
to the number of runs that their spread calls for. Exits with 1 if a target is missed.
"""

import resource
import sys
from functools import partial

import numpy as np

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.theory import Scenario

from .closures import FIGURE_2
from .timing import best_of, yardstick

TIMES = np.linspace(0, 10, 21)
TOL = 1e-3
RUNS = 64


def theory_seconds(scenario: Scenario, threads: int) -> float:
    return best_of(partial(solve, scenario, TIMES, "dmft", threads=threads), 2)


def simulator_seconds(scenario: Scenario) -> float:
    measure(scenario, [0.1], n=100, runs=2)
    curves = []
    seconds = best_of(lambda: curves.append(measure(scenario, TIMES, runs=RUNS, threads=1)), 1)
    return seconds * float(3 * max(curves[0].Eg_err.max(), curves[0].Et_err.max()) / TOL) ** 2


def long_run(scenario: Scenario) -> tuple[float, float]:
    """Seconds to t = 100 on one thread, and the error reached."""
    curves = []
    seconds = best_of(lambda: curves.append(solve(scenario, 10 * TIMES, "dmft", threads=1)), 1)
    return seconds, max(curves[0].Eg_err.max(), curves[0].Et_err.max())


def main() -> int:
    for scenario in FIGURE_2:
        solve(scenario, [0.1], "dmft")
    long_runs = {scenario.rule: long_run(scenario) for scenario in FIGURE_2 if scenario.alpha == 2}
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # before the yardstick takes its own
    Y = yardstick()
    print(f"Y = {Y:.2f} s\n\n{'':20}{'dmft':>8}{'2 threads':>11}{'simulator':>11}")
    rows = []
    for scenario in FIGURE_2:
        rows.append([theory_seconds(scenario, 1), theory_seconds(scenario, 2), simulator_seconds(scenario)])
        one, two, simulator = rows[-1]
        label = f"{scenario.rule:12}α = {scenario.alpha:<4g}"
        print(f"{label}{one / Y:6.2f} Y{one / two:10.2f}×{simulator / Y:9.1f} Y")
    ones, twos, simulators = np.array(rows).T / Y
    checks = {
        f"median {np.median(ones):.2f} Y (at most 1, goal 0.25)": np.median(ones) <= 1,
        f"slowest {ones.max():.2f} Y (at most 3)": ones.max() <= 3,
        f"two threads {ones.sum() / twos.sum():.2f}× (at least 1.7)": ones.sum() / twos.sum() >= 1.7,
        f"at least {(simulators / ones).min():.0f}× quicker than the simulator": (simulators > ones).all(),
        f"t = 100 at α = 2: peak memory {gigabytes:.2f} GB (at most 1)": gigabytes <= 1,
    }
    for rule, (seconds, error) in long_runs.items():
        checks[f"t = 100 at α = 2, {rule}: {seconds / Y:.1f} Y (at most 10), error {error:.1e}"] = (
            seconds <= 10 * Y
        )
    print()
    for claim, met in checks.items():
        print(f"{'ok  ' if met else 'MISS'} {claim}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
