"""The table of docs/data.md: predictions from a data set's summary, against training on its rows.

`python -m benchmarks.data_accuracy [WORD ...]` runs the cases whose names contain one of the words.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import dynrep

from .datasets import bundled, digits

TIMES = [0.5, 2, 10, 30]
LOGISTIC, LINEAR = {"rule": "logistic", "eta": 0.5}, {"rule": "linear", "eta": 0.2}
SCALED = {"standardize": True}
EXAMPLES_PER_CASE = 70_000
"""Runs times N, so that the simulator's standard errors are alike for all sizes."""


def cases() -> Iterator[tuple[str, list[float], dict[str, Any]]]:
    """A name, the values of alpha, and the other settings. `known` is all that the prediction may see."""
    mnist, small = digits(), bundled("digits")
    even, low = {"positive": [0, 2, 4, 6, 8]}, {"positive": [0, 1, 2, 3, 4]}
    yield "MNIST, even or odd", [0.3, 3], {"data": mnist} | even | LOGISTIC
    yield "MNIST, below 5", [0.3, 3], {"data": mnist} | low | LOGISTIC
    yield "MNIST, below 5, linear rule", [1], {"data": mnist} | low | LINEAR
    yield "MNIST, below 5, perceptron rule", [1], {"data": mnist, "rule": "perceptron", "q0": 1} | low
    yield "MNIST, 8 or not, with a threshold", [1], {"data": mnist, "positive": 8, "bias_eta": 1} | LOGISTIC
    yield "MNIST, 0 or not, no threshold", [1], {"data": mnist, "positive": 0} | LOGISTIC
    yield "MNIST, 4 or 9", [0.3, 1], {"data": mnist[mnist.y.isin([4, 9])]} | LOGISTIC
    yield "MNIST, 3 or 5, from 400 rows", [0.3], {"data": mnist[mnist.y.isin([3, 5])][300:700]} | LOGISTIC
    yield "MNIST, the digit's value", [1], {"data": mnist, "rule": "square", "eta": 0.2, "bias_eta": 1}
    yield "MNIST, even or odd, standardised", [1], {"data": mnist} | even | LOGISTIC | SCALED
    network = {"hidden": 4, "activation": "relu", "a0": [1, -1, 1, -1], "q0": 0.1, "tol": 0.01}
    yield "MNIST, below 5, four ReLU units", [3], {"data": mnist} | low | LOGISTIC | network
    for step in 3, 10:
        known = {"data": mnist, "known": mnist[::step]}
        yield f"MNIST, below 5, predicted from 1 row in {step}", [6], known | low | LOGISTIC
    yield "8 × 8 digits, even or odd", [1, 10], {"data": small} | even | LOGISTIC
    yield "8 × 8 digits, below 5", [1, 10], {"data": small} | low | LOGISTIC
    cancer = {"data": bundled("breast_cancer")} | LOGISTIC
    yield "breast cancer, standardised", [1, 10], cancer | SCALED
    yield "breast cancer, as it is", [3], cancer
    yield (
        "wine, first cultivar, standardised",
        [1, 5],
        {"data": bundled("wine"), "positive": 0} | LOGISTIC | SCALED,
    )
    yield "diabetes", [3, 20], {"data": bundled("diabetes"), "rule": "square", "eta": 0.2, "bias_eta": 1}


def main(words: list[str]) -> None:
    print(
        "| Data and task | Rows × N | α | " + " | ".join(f"t = {t:g}" for t in TIMES) + " | Sampling error |"
    )
    print("|---" * (len(TIMES) + 4) + "|")
    for name, alphas, settings in cases():
        if words and not any(word in name for word in words):
            continue
        gaps, errors, known = [], [], settings.pop("known", settings["data"])
        tol = settings.pop("tol", 0.002)
        for alpha in alphas:
            scenario = dynrep.Scenario(alpha=alpha, **{"q0": 0} | settings)
            rows, size = scenario.data.shape
            sample = scenario.replace(data=known)
            stretch = size / sample.data.shape[1]  # more columns are constant in fewer rows
            measured = dynrep.measure(scenario, TIMES, runs=min(EXAMPLES_PER_CASE // size, 1000))
            relative = measured.metric.relative
            predicted = dynrep.solve(
                sample.replace(alpha=alpha * stretch),
                np.multiply(TIMES, stretch),
                tol=0.01 if relative else tol,
            )
            for error in "Eg", "Et":
                unit = measured.values[error] if relative else 1
                gaps.append((predicted.values[error] - measured.values[error]) / unit)
                errors.append(measured.errors[error] / unit)
        form = ".1%" if relative else ".3f"
        worst = [f"{column[np.abs(column).argmax()]:+{form}}" for column in np.transpose(gaps)]
        cells = [name, f"{rows} × {size}", ", ".join(map(str, alphas)), *worst, f"{np.max(errors):{form}}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
