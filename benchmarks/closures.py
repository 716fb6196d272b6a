"""The four closures on the six cases of the paper's Figure 2, in units of Y; then how cost grows with t.

    python -m benchmarks.closures

Each time is for 21 output times up to t = 10 at the default tolerance, on one thread, warm, with the error
estimate included. Exits with 1 if a target is missed.
"""

import sys
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from dynrep.solvers import solve
from dynrep.theory import Scenario

from .timing import best_of, yardstick

TARGETS = {"gaussian": 0.03, "large-alpha": 0.1, "annealed": 0.4, "replica": 0.4}
"""For the median case, in Y. The slowest case may take three times as long."""

FIGURE_2 = [
    Scenario(rule=rule, alpha=alpha, eta=eta, output_noise=0.2)
    for rule, eta in [("perceptron", 0.5), ("adatron", 1.5)]
    for alpha in (0.5, 1, 2)
]
NEVER_AT_REST = Scenario(rule="perceptron", alpha=4, eta="1 + sin(t/10)/2", output_noise=0.2)


def cost(scenario: Scenario, method: str, end: float = 10, repeats: int = 3) -> float:
    """In Y."""
    solve(scenario, [0.1], method)
    return (
        best_of(partial(solve, scenario, np.linspace(0, end, 21), method, threads=1), repeats) / yardstick()
    )


def main() -> int:
    print(f"Y = {yardstick():.2f} s\n\n{'':12}{'median':>8}{'slowest':>9}{'target':>8}")
    missed = False
    for method, target in TARGETS.items():
        costs = [cost(scenario, method) for scenario in FIGURE_2]
        met = np.median(costs) <= target and max(costs) <= 3 * target
        missed |= not met
        print(f"{method:12}{np.median(costs):8.3f}{max(costs):9.3f}{target:8.2f}{'' if met else '  MISSED'}")
    ends = (10, 100, 1000)
    print(f"\n{'up to t =':12}" + "".join(f"{end:8}" for end in ends))
    for method in TARGETS:
        print(f"{method:12}" + "".join(f"{cost(NEVER_AT_REST, method, end, 1):8.3f}" for end in ends))
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
