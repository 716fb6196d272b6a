"""The statistical test of a theory against simulation, with its allowance for a finite N.

The simulation is repeated at N/4 and N/16, and a line in 1/∛N is fitted through the three means. If the bias
falls as 1/∛N or faster, the limit N → ∞ lies between the mean at N and that line's intercept. The distance
between those two is the allowance.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dynrep.theory import Array, Curve, Scenario

from .evidence import Comparison, Noise
from .lab import Lab
from .observables import WIDEST_TOLERANCE, bound, error_of, natural_size, quantities, scaled, subject

SIZES = 3
SMALLEST_N = 64 * 4 ** (SIZES - 1)
SLOWEST_POWER = 1 / 3
"""Most biases fall as 1/N. That of AdaTron's late Et falls a little more slowly than 1/√N for N < 1000."""
FLOAT32_ERROR = 1e-6
FLOW_ERROR = 1e-3
"""The simulator's relative errors in J: from rounding on-line, and from the batch flow's step control."""

STATISTICAL_TEST = (
    "The sum of three parts. Sampling: Student's t, at this check's share of the false-alarm rate. "
    "Finite N: the distance from the mean at N to a line in 1/∛N through N, N/4 and N/16, at N = ∞. "
    "Numerics: the solver's own error bound, and the simulator's (10⁻⁶ of |J| on-line, 10⁻³ in batch mode). "
    f"The sum counts up to {WIDEST_TOLERANCE} in the sign error, and the like in the other quantities."
)


@dataclass(frozen=True)
class Simulations:
    """Independent simulations of one scenario, the largest N first."""

    curves: Sequence[Curve]

    @classmethod
    def run(cls, lab: Lab, scenario: Scenario, times: Iterable[float], runs: int = 0) -> "Simulations":
        """Each smaller size has three times the runs, since they are noisier and cost far less."""
        n, runs, times = lab.request.n, runs or lab.request.runs, tuple(times)
        return cls([lab.measure(scenario, times, n // 4**k, runs * 3**k, k) for k in range(SIZES)])

    def compare(
        self, theory: Curve, names: Iterable[str] = (), distance: ArrayLike = 0.0
    ) -> Iterator[Comparison]:
        """Test that the simulation's limit N → ∞ is within `distance` of the theory."""
        for name in names or quantities(theory):
            yield self._test(subject(theory), name, theory.columns[name], bound(theory, name), distance)

    def compare_with(self, source: str, exact: Mapping[str, Array]) -> Iterator[Comparison]:
        """The same for values that have no error."""
        for name, values in exact.items():
            yield self._test(f"{source}, against {subject(self.curves[0])}", name, values, 0.0, 0.0)

    def _test(
        self, about: str, name: str, values: Array, errors: ArrayLike, distance: ArrayLike
    ) -> Comparison:
        largest = self.curves[0]
        mean, (limit, limit_error) = largest.columns[name], self._intercept(name)
        return Comparison(
            about,
            name,
            expected=mean,
            observed=values,
            allowance=np.add(distance, errors) + numerical_error(largest, name),
            at=largest.t,
            finite_n=np.abs(limit - mean),
            noise=noise_of(largest, name, np.maximum(error_of(largest, name), limit_error)),
            widest=np.asarray(distance) + scaled(WIDEST_TOLERANCE, largest, name),
        )

    def _intercept(self, name: str) -> tuple[Array, Array]:
        """The line's value at N = ∞, and its standard error. A mean's variance goes as 1/(N · runs)."""
        n, runs = (np.array([curve.settings[key] for curve in self.curves], float) for key in ("n", "runs"))
        weights = np.polyfit(n**-SLOWEST_POWER, np.eye(len(n)), 1, w=np.sqrt(n * runs))[1]
        means = np.array([curve.columns[name] for curve in self.curves])
        spreads = np.array([error_of(curve, name) for curve in self.curves])
        return weights @ means, np.hypot.reduce(weights[:, None] * spreads)


def noise_of(simulation: Curve, name: str, standard_error: ArrayLike, degrees: int = 0) -> Noise:
    runs = int(simulation.settings["runs"])
    counted = name == "Et" and simulation.metric.scale_free
    trials = runs * simulation.details.get("examples", math.inf) if counted else math.inf
    return Noise(standard_error, degrees or runs - 1, 1 / trials)


def numerical_error(simulation: Curve, name: str) -> Array:
    relative = FLOW_ERROR if simulation.scenario.mode == "batch" else FLOAT32_ERROR
    return relative * natural_size(simulation, name)
