"""On-line simulation beside NumPy, scikit-learn and a plain Numba loop; then threads, orders and momentum.

    python -m benchmarks.simulator

The job is one run of the Perceptron at N = 10,000, α = 1, η = ½, λ = 0.2, measured at 21 times up to
t = 10, with the data's generation included. Exits with 1 if a target is missed.
"""

import sys
from collections.abc import Callable

import numba
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import SGDClassifier
from threadpoolctl import threadpool_limits

from dynrep.simulate import measure
from dynrep.theory import Array, Scenario

from .timing import best_of, numpy_run

N = 10_000
JOB = Scenario(rule="perceptron", alpha=1, eta=0.5, output_noise=0.2)
TIMES = np.linspace(0, 10, 21)
Inputs = NDArray[np.int8]


def draw(rng: np.random.Generator) -> tuple[Inputs, Array, Array]:
    inputs = 2 * rng.integers(0, 2, (N, N), dtype=np.int8) - 1
    teacher, student = np.linalg.qr(rng.standard_normal((N, 2)))[0].T.copy()
    return inputs, teacher, student


def with_noise(fields: Array, rng: np.random.Generator) -> Array:
    return np.sign(fields) * np.where(rng.random(N) < 0.2, -1, 1)


def scikit_learn_run() -> list[tuple[float, float]]:
    rng = np.random.default_rng(0)
    signs, teacher, student = draw(rng)
    inputs = signs.astype(np.float32)
    labels = with_noise(inputs @ teacher.astype(np.float32), rng)
    learner = SGDClassifier(
        loss="perceptron",
        penalty=None,
        fit_intercept=False,
        shuffle=False,
        learning_rate="constant",
        eta0=0.5 / N,
    )
    learner.coef_, learner.intercept_ = student[None].astype(np.float32), np.zeros(1, np.float32)
    curve = []
    for point in range(len(TIMES)):
        if point:  # alternate halves of the data, since gathering random rows would add a copy to its time
            half = slice(point % 2 * N // 2, (point % 2 + 1) * N // 2)
            learner.partial_fit(inputs[half], labels[half], classes=[-1, 1])
        J = learner.coef_[0]
        curve.append((J @ teacher / np.linalg.norm(J), np.mean(inputs @ J * labels < 0)))
    return curve


@numba.njit(fastmath=True)
def plain_field(row: Inputs, J: NDArray[np.float32]) -> float:
    total = np.float32(0)
    for i in range(len(row)):
        total += np.float32(row[i]) * J[i]
    return float(total)


@numba.njit
def plain_fields(inputs: Inputs, J: NDArray[np.float32]) -> Array:
    return np.array([plain_field(row, J) for row in inputs])


@numba.njit(fastmath=True)
def plain_steps(inputs: Inputs, labels: Array, rows: NDArray[np.int64], J: NDArray[np.float32]) -> None:
    for row in rows:
        if plain_field(inputs[row], J) * labels[row] <= 0:
            kick = np.float32(0.5 / N * labels[row])
            for i in range(N):
                J[i] += kick * np.float32(inputs[row, i])


def plain_numba_run() -> list[tuple[float, float]]:
    rng = np.random.default_rng(0)
    inputs, teacher, student = draw(rng)
    labels, J = with_noise(plain_fields(inputs, teacher.astype(np.float32)), rng), student.astype(np.float32)
    curve = []
    for point in range(len(TIMES)):
        plain_steps(inputs, labels, rng.integers(N, size=N // 2 if point else 0), J)
        curve.append((J @ teacher / np.linalg.norm(J), np.mean(plain_fields(inputs, J) * labels < 0)))
    return curve


def ours(scenario: Scenario = JOB, runs: int = 1, threads: int = 1) -> Callable[[], object]:
    return lambda: measure(scenario, TIMES, n=N, runs=runs, threads=threads)


def main() -> int:
    with threadpool_limits(1):
        seconds = {
            "NumPy loop": best_of(lambda: numpy_run(0), 3),
            "scikit-learn SGDClassifier": best_of(scikit_learn_run, 2),
            "plain Numba loop": best_of(plain_numba_run, 3),
            "dynrep": best_of(ours(), 20),
        }
    for name, taken in seconds.items():
        print(f"{name:28}{1e3 * taken:9.1f} ms{seconds['NumPy loop'] / taken:8.1f} × NumPy")

    on_two = best_of(ours(runs=16), 4) / best_of(ours(runs=16, threads=2), 4)
    print(f"two threads on 16 runs{on_two:26.2f} × one")

    # The Hebbian rule updates at every step, so the orders differ in nothing but their own cost.
    hebbian = JOB.replace(rule="hebbian")
    orders = {
        order: best_of(ours(hebbian.replace(order=order)), 20) for order in ("random", "shuffled", "cyclic")
    }
    for order, taken in orders.items():
        print(f"{'Hebbian, ' + order:28}{1e3 * taken:9.1f} ms{orders['random'] / taken:8.2f} × random")

    logistic = JOB.replace(rule="logistic")
    plain, general = (best_of(ours(logistic.replace(momentum=momentum)), 5) for momentum in (0, 0.5))
    print(f"{'logistic, with momentum':28}{1e3 * general:9.1f} ms{general / plain:8.2f} × without")

    wide = numba.core.codegen.get_host_cpu_features().count("+avx512f") and not numba.config.CPU_NAME
    fast = seconds["NumPy loop"] / seconds["dynrep"] >= (30 if wide else 20)
    even = max(orders.values()) <= 1.03 * orders["random"]  # the best of 20 repeats to about 3%
    return 0 if fast and on_two >= 1.7 and even else 1


if __name__ == "__main__":
    sys.exit(main())
