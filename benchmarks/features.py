"""Every feature on small and large inputs, through the API, the command line and the service.

    python -m benchmarks.features [WORD]     only the jobs whose name holds WORD

Times are in seconds, on one thread. `cold` is the command on an empty cache, once for each engine.
"""

import sys
import tempfile
from functools import partial
from typing import Any

import dynrep
from dynrep import engines
from dynrep.settings import request_from, scenario_from
from dynrep.theory import SCENARIO_SETTINGS, SIMULATION

from .interfaces import command, service
from .timing import best_of, yardstick

USUAL = {"rule": "adatron", "alpha": 1.5, "eta": 0.7, "gamma": 0.02, "output_noise": 0.1}
VARIATIONS: dict[str, dict[str, Any]] = {
    "usual": {},
    "alpha 0.1": {"alpha": 0.1},
    "alpha 100": {"alpha": 100},
    "t 1000": {"t_max": 1000},
    "1000 times": {"points": 1000},
    "typed smooth rule": {"rule": "sgn(z)*erfc(x*sgn(z))/2"},
    "z itself, weight noise": {"rule": "clip(z - x, -1, 1)", "weight_noise": 0.5},
    "shuffled": {"order": "shuffled"},
    "cyclic": {"order": "cyclic"},
    "mini-batch 8": {"batch_size": 8},
    "batch": {"mode": "batch"},
    "batch, discontinuous": {"mode": "batch", "rule": "perceptron"},
}
ENGINES: dict[str, dict[str, Any]] = {
    SIMULATION: {"n": 3000, "runs": 1},
    **{method: {} for method in ("dmft", "replica", "annealed", "gaussian", "large-alpha")},
    "hebbian": {"rule": "hebbian"},
    "infinite": {"alpha": "inf"},
    "stationary": {"mode": "batch", "rule": "linear", "times": "inf"},
}
OTHER_COMMANDS = {
    "derive": ["derive", "--rule", "adatron"],
    "trajectory": [
        "trajectory",
        "--rule",
        "linear",
        "--alpha",
        "2",
        "--eta",
        "0.5",
        "--order",
        "random,cyclic",
    ],
    "tune": ["tune", "--over", "t,gamma", "--method", "gaussian", "--rule", "linear", "--alpha", "2"],
    "figure": ["figure", "figure1"],
}


def jobs() -> dict[str, tuple[str, dict[str, Any]]]:
    """Each job's command and settings."""
    found = {}
    for method, own in ENGINES.items():
        kind, chosen = ("simulate", {}) if method == SIMULATION else ("curve", {"method": method})
        fixed = {"mode", "order", "batch_size", "t_max", "points"} if method == "stationary" else set(own)
        for name, variation in VARIATIONS.items():
            if not fixed & set(variation):
                found[f"{method}: {name}"] = kind, USUAL | own | variation | chosen
        found[f"{method}: fields"] = "fields", USUAL | {"times": 10} | own | {"method": method}
    for n in (100, 10_000, 100_000):
        found[f"{SIMULATION}: N {n:,}"] = "simulate", USUAL | {"alpha": 0.3, "n": n, "runs": 1}
    return found


def through_api(kind: str, settings: dict[str, Any]) -> None:
    scenario, request = scenario_from(settings), request_from(settings | {"threads": 1})
    method = settings.get("method", SIMULATION)
    if kind == "fields":
        dynrep.fields(scenario, request.times, method, n=request.n, runs=request.runs, threads=1)
    else:
        engines.run(scenario, method, request)


def through_command(kind: str, settings: dict[str, Any], cache: str | None = None) -> None:
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command(kind, *options, "--threads=1", cache=cache)


def as_body(settings: dict[str, Any]) -> dict[str, Any]:
    scenario = {name: value for name, value in settings.items() if name in SCENARIO_SETTINGS}
    return {"scenario": scenario} | {name: value for name, value in settings.items() if name not in scenario}


def warm(function: Any) -> float:
    """Seconds for a call after the first. A long one is not repeated, since loading is lost in it."""
    first = best_of(function, 1)
    return first if first > 4 else best_of(function, 1)


def main(word: str = "") -> None:
    print(f"Y = {yardstick():.2f} s\n{'':36}{'API':>9}{'command':>9}{'service':>9}{'cold':>9}")
    with service() as post:
        for name, (kind, settings) in jobs().items():
            if word not in name:
                continue
            try:
                cells = [warm(partial(through_api, kind, settings))]
            except dynrep.NotCovered:
                print(f"{name:36}  refused")
                continue
            cells.append(best_of(partial(through_command, kind, settings), 1))
            statuses = []
            served = warm(lambda: statuses.append(post(kind, as_body(settings))))  # noqa: B023
            cells.append(served if statuses[-1] == 200 else float("nan"))
            if name.endswith(("usual", ": batch")):
                with tempfile.TemporaryDirectory() as cache:
                    cells.append(best_of(partial(through_command, kind, settings, cache), 1))
            print(
                f"{name:36}" + "".join(f"{cell:9.3f}" for cell in cells).replace("    nan", "refused"),
                flush=True,
            )
    for name, arguments in OTHER_COMMANDS.items():
        if word in name:
            print(f"{name:45}{warm(partial(command, *arguments)):9.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
