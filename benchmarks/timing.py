"""The unit Y, and how everything is timed."""

import time
from collections.abc import Callable
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits


def numpy_run(seed: int = 0, n: int = 10_000) -> list[tuple[float, float]]:
    """The paper's simulation in plain NumPy: the Perceptron at α = 1, η = ½, λ = 0.2, to t = 10."""
    rng = np.random.default_rng(seed)
    inputs = (2 * rng.integers(0, 2, (n, n), dtype=np.int8) - 1).astype(float)
    teacher, student = np.linalg.qr(rng.standard_normal((n, 2)))[0].T.copy()
    labels = np.sign(inputs @ teacher) * np.where(rng.random(n) < 0.2, -1, 1)

    def errors() -> tuple[float, float]:
        angle = np.arccos(student @ teacher / np.linalg.norm(student))
        return angle / np.pi, np.mean(inputs @ student * labels < 0)

    curve = [errors()]
    for _ in range(20):
        for example in rng.integers(n, size=n // 2):
            if inputs[example] @ student * labels[example] <= 0:
                student += 0.5 / n * labels[example] * inputs[example]
        curve.append(errors())
    return curve


def best_of(function: Callable[[], object], repeats: int = 3) -> float:
    """The least wall-clock seconds over `repeats` calls."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@cache
def yardstick() -> float:
    """Y: the seconds that `numpy_run` takes on one thread."""
    with threadpool_limits(1):
        return best_of(numpy_run)
