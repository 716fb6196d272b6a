"""The simulator with hidden units beside a NumPy loop, and with a spectrum beside isotropic inputs.

    python -m benchmarks.simulator_networks

Each job is one run at N = 10,000 and α = 1, measured at 21 times up to t = 10, with the data's generation
included. Exits with 1 if a target is missed.
"""

import sys

import numpy as np
from scipy.special import erf
from threadpoolctl import threadpool_limits

from dynrep.theory import Array, Scenario

from .simulator import JOB, TIMES, N, ours
from .timing import best_of, yardstick

UNITS = 3
NETWORK = Scenario(hidden=UNITS, rule="square", alpha=1, eta=0.5, output_noise=0.2)
SPECTRUM = "(k + 0.01)^-1.5"
"""Its eigenvalues span a factor of 1000."""


def numpy_network() -> list[tuple[Array, float]]:
    """The yardstick's loop with erf units. It gives the overlaps and Et."""
    rng = np.random.default_rng(0)
    inputs = (2 * rng.integers(0, 2, (N, N), dtype=np.int8) - 1).astype(float)
    vectors = np.linalg.qr(rng.standard_normal((N, 2 * UNITS)))[0].T.copy()
    teacher, J = vectors[:UNITS], vectors[UNITS:]
    labels = erf(teacher @ inputs.T / np.sqrt(2)).sum(axis=0) * np.where(rng.random(N) < 0.2, -1, 1)
    curve = []
    for point in range(len(TIMES)):
        for example in rng.integers(N, size=N // 2 if point else 0):
            x = J @ inputs[example]
            G = (labels[example] - erf(x / np.sqrt(2)).sum()) * np.sqrt(2 / np.pi) * np.exp(-x * x / 2)
            J += np.outer(0.5 / N * G, inputs[example])
        outputs = erf(J @ inputs.T / np.sqrt(2)).sum(axis=0)
        curve.append((J @ vectors.T, float(np.mean((outputs - labels) ** 2) / 2)))
    return curve


def main() -> int:
    with threadpool_limits(1):
        numpy, network = best_of(numpy_network, 1), best_of(ours(NETWORK), 10)
    print(f"{'three erf units, NumPy':32}{1e3 * numpy:9.0f} ms")
    print(
        f"{'three erf units':32}{1e3 * network:9.0f} ms{network / yardstick():8.3f} Y{numpy / network:8.1f} ×"
    )
    wide = best_of(ours(NETWORK.replace(hidden=64, teacher_hidden=UNITS, a0=0.1)), 1)
    print(f"{'64 erf units':32}{1e3 * wide:9.0f} ms")

    square, ratios = JOB.replace(rule="square", eta=0.3), []
    jobs = {"Perceptron": JOB, "square": square, "three erf units": NETWORK}
    for name, job in (jobs | {"square, batch flow": square.replace(mode="batch")}).items():
        isotropic, correlated = (best_of(ours(each), 4) for each in (job, job.replace(spectrum=SPECTRUM)))
        ratios.append(correlated / isotropic)
        print(f"{name + ', spectrum':32}{1e3 * correlated:9.0f} ms{ratios[-1]:8.2f} × isotropic")
    return 0 if network <= min(0.2 * yardstick(), numpy / 30) and max(ratios) <= 1.5 else 1


if __name__ == "__main__":
    sys.exit(main())
