"""Run every method on random scenarios from the whole documented range, and look for faults.

    python -m benchmarks.survey [--count 300] [--first 0] [--methods dmft,replica] [--family paper]

A job must end in a curve or in one of dynrep's own refusals. An exact curve must also agree with the
simulator. Scenario k is the same on every run, so `--first k --count 1` repeats it. The family `paper`
has its settings to t = 50, `long` the same from t = 50 to 1000, and `tasks` adds any task and optimiser.
To those, `spectra` adds correlated inputs, and `networks` a hidden layer and sometimes a spectrum.
"""

import time
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click
import numpy as np
from scipy.stats import t as student

import dynrep
from dynrep.solvers.shared.budget import OutOfWork
from dynrep.theory import ORDERS, RULES, Curve, Scenario, metric_of

TYPED = [
    {"loss": "max(0, 1 - x*sign(z))"},
    {"loss": "max(0, 1 - x*sign(z))^2/2"},
    {"loss": "(tanh(x) - sign(z))^2/2"},
    {"rule": "z - x"},
    {"rule": "tanh(z - x)"},
    {"rule": "clip(z - x, -1, 1)"},
    {"rule": "z*theta(-x*z)"},
    {"rule": "theta(z) - sigmoid(x)"},
    {"rule": "(1 + theta(z))*sgn(z)*theta(1/2 - x*sgn(z))"},
    {"rule": "sgn(z)*exp(-x^2/2)"},
]
SCHEDULES = [
    "{rate}/(1 + t/3)",
    "{rate} if t < 2 else {rate}/10",
    "{rate}*min(1, t)",
    "{rate}*max(0, 1 - t/5)",
]
TASKS = [
    {},
    {"teacher": "y - 0.4"},
    {"teacher": "tanh(2*y)"},
    {"teacher": "abs(y) - 0.7"},
    {"teacher": "relu(y)"},
    {"teacher": "y1 + y1*y2/2"},
    {"clusters": 0.7, "weight_noise": 0},
    {"clusters": 3, "weight_noise": 0},
]
SPECTRA = [
    "(k + 0.01)^-1.5",
    "(k + 0.1)^-2",
    "exp(-7*k)",
    "10 if k < 0.25 else 1",
    "1 if k < 0.6 else 0",
    "1 - k",
]
ACTIVATIONS = ["erf", "erf", "relu", "relu", "tanh", "softplus(x)", "max(x, x/5)", "sigmoid(2*x)"]
FAMILIES = ("paper", "long", "tasks", "spectra", "networks")
RUNS = 12
FALSE_ALARMS = 0.05
"""The expected number, over 300 scenarios of eight comparisons."""


def draw(index: int, family: str) -> tuple[Scenario, np.ndarray]:
    rng = np.random.default_rng([2027, index])

    def between(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    def sometimes(chance: float, value: object, otherwise: object = 0) -> object:
        return value if rng.random() < chance else otherwise

    rate, q0 = between(0.05, 2), sometimes(0.3, sometimes(0.3, 0, between(0.01, 30)), 1)
    scenario = Scenario(
        **sometimes(0.6, {"rule": rng.choice(list(RULES))}, rng.choice(TYPED)),
        alpha=sometimes(0.08, np.inf, between(0.1, 100)),
        eta=sometimes(0.25, rng.choice(SCHEDULES).format(rate=rate), rate),
        gamma=sometimes(0.5, between(1e-3, 1)),
        output_noise=sometimes(0.6, sometimes(0.1, 0.8, between(0.02, 0.5))),
        weight_noise=sometimes(0.3, between(0.05, 2)),
        mode=sometimes(0.3, "batch", "online"),
        order=sometimes(0.4, rng.choice(ORDERS), "random"),
        batch_size=sometimes(0.15, rng.choice([2, 4, 10]), 1),
        q0=q0,
        r0=sometimes(0.3, sometimes(0.25, 1, round(rng.uniform(-1, 1), 2))) * np.sqrt(q0),
    )
    times = (between(50, 1000) if family == "long" else between(1, 50)) * np.array([0.05, 0.2, 0.5, 1])
    if family in FAMILIES[2:]:
        step = sometimes(0.5 * (scenario.mode == "batch"), between(0.05, 0.5), None)
        scenario = scenario.replace(
            **rng.choice(TASKS),
            **sometimes(0.25, {"rule": "square", "eta": between(0.05, 0.6)}, {}),
            label_noise=sometimes(0.4, between(0.05, 1)),
            metric=sometimes(0.5, rng.choice(["sign", "square", "loss", "abs(x - z)"]), None),
            bias_eta=sometimes(0.3, between(0.2, 2)),
            b0=sometimes(0.15, round(rng.uniform(-1, 1), 2)),
            momentum=sometimes(0.25, between(0.2, 0.8)),
            temperature=sometimes(0.15, between(0.003, 0.3)),
            spherical=sometimes(0.15 * (q0 > 0), True, False),
            step=step,
            batch_share=sometimes(0.5 * bool(step), between(0.1, 0.9), 1),
        )
    if scenario.clusters is None and (family == "spectra" or (family == "networks" and rng.random() < 0.25)):
        along = sometimes(0.3, rng.choice(["k", "(k + 0.05)^-1"]), "1")
        scenario = scenario.replace(spectrum=rng.choice(SPECTRA), teacher_spectrum=along)
    if family == "networks":
        units, committee = int(rng.choice([1, 2, 2, 3, 4])), scenario.clusters is None and rng.random() < 0.5
        scenario = scenario.replace(
            **({"teacher": None, "teacher_hidden": rng.integers(1, 4)} if committee else {}),
            **sometimes(0.5, {"rule": "square", "eta": between(0.1, 1) / units}, {}),
            hidden=units,
            activation=rng.choice(ACTIVATIONS),
            r0=sometimes(0.15, 0, None),
            a0=sometimes(0.5, list(rng.uniform(-1, 1, units).round(1)), 1),
            head_eta=sometimes(0.4, between(0.1, 2)),
        )
    return scenario, times


def disagreement(curve: Curve, n: int) -> float:
    """The largest gap to a simulation of size n, in units of what is allowed."""
    truth = dynrep.measure(curve.scenario, curve.t, n=n, runs=RUNS, threads=1)
    critical = student.isf(FALSE_ALARMS / (2 * 8 * 300), RUNS - 1)
    counted = 1 / (RUNS * n * min(curve.scenario.alpha, 1))  # Et moves in steps of one example
    floor = counted * metric_of(curve.scenario).scale(truth.Et, np.abs(truth.Eg).max())
    ratios = [
        np.abs(curve.values[name] - truth.values[name])
        / (curve.errors[name] + critical * np.maximum(truth.errors[name], floor))
        for name in ("Eg", "Et")
    ]
    return float(np.max(ratios))


def diverges(scenario: Scenario, times: np.ndarray) -> bool:
    try:
        dynrep.measure(scenario, times, n=500, runs=2, threads=1)
    except dynrep.Diverged:
        return True
    return False


def outcome(
    scenario: Scenario, times: np.ndarray, method: str, patience: float, laxity: float
) -> tuple[str, str]:
    """What became of a job, and the detail."""
    start, metric = time.process_time(), metric_of(scenario)
    tol = laxity * metric.default_tol

    def watch(fraction: float) -> None:
        if time.process_time() - start > patience:
            raise TimeoutError(f"stopped after {patience:g} s")

    try:
        curve = dynrep.solve(scenario, times, method, tol=tol, threads=1, progress=watch)
    except (TimeoutError, OutOfWork) as stop:
        return "slow", str(stop)
    except dynrep.NotCovered as refusal:
        return "refused", str(refusal)
    except dynrep.Diverged as divergence:
        if divergence.curve.exact and np.isfinite(scenario.alpha) and not diverges(scenario, times):
            return "FAULT", f"{divergence}; but a simulation does not"
        return "diverged", str(divergence)
    seconds = time.process_time() - start
    reached = metric.tolerance_reached(curve.values, curve.errors)
    if not np.isfinite(reached):
        return "FAULT", "no error estimate"
    if curve.exact and not (
        scenario.mode == "batch" and np.isinf(scenario.alpha)
    ):  # that cannot be simulated
        # A gap that shrinks at a larger size is the simulator's own, from its finite N.
        cost = min(scenario.alpha, 100) * (1 + 3 * (scenario.mode == "batch")) * max(times[-1] / 50, 1)
        cost *= scenario.units * laxity
        n = int(np.clip((1.5e7 / cost) ** 0.5, 500, 4000))
        if disagreement(curve, n) > 1 and (ratio := disagreement(curve, 3 * n)) > 1:
            return "FAULT", f"{ratio:.2f} times the allowed gap to the simulator at N = {3 * n}"
    if reached > tol:
        return "tol missed, and said so", f"reached {reached:.2g} in {seconds:.1f} s"
    return "good", ""


def survey(
    methods: list[str], family: str, patience: float, laxity: float, index: int
) -> list[tuple[str, str, str]]:
    warnings.simplefilter("error", RuntimeWarning)
    found = []
    for method in methods:
        try:
            found.append((method, *outcome(*draw(index, family), method, patience, laxity)))
        except Exception:
            found.append((method, "FAULT", traceback.format_exc(limit=-1)))
    return found


@click.command()
@click.option("--count", default=300)
@click.option("--first", default=0)
@click.option("--methods", default=",".join(name for name, m in dynrep.METHODS.items() if m.finite_times))
@click.option("--family", type=click.Choice(FAMILIES), default="paper")
@click.option("--patience", default=30.0, help="CPU seconds after which a job is stopped as slow.")
@click.option("--laxity", default=1.0, help="tol, as a multiple of the default.")
@click.option("--workers", type=int)
def main(
    count: int, first: int, methods: str, family: str, patience: float, laxity: float, workers: int | None
) -> None:
    totals: Counter[tuple[str, str]] = Counter()
    indices = range(first, first + count)
    with ProcessPoolExecutor(workers) as pool:
        for index, found in zip(
            indices,
            pool.map(partial(survey, methods.split(","), family, patience, laxity), indices),
            strict=True,
        ):
            for method, kind, detail in found:
                totals[method, kind] += 1
                if kind not in ("good", "refused", "diverged"):
                    scenario, times = draw(index, family)
                    print(
                        f"{index} {method}: {kind}: {detail}\n    {scenario} to t = {times[-1]:g}", flush=True
                    )
    for (method, kind), number in sorted(totals.items()):
        print(f"{method:12} {kind:24} {number}")
    raise SystemExit(any(kind == "FAULT" for _, kind in totals))


if __name__ == "__main__":
    main()
