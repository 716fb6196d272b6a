"""The settings that the command line, study files and the service share, and how they combine."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dynrep.theory import (
    MAX_TIMES,
    RULES,
    SCENARIO_FIELDS,
    InputError,
    Request,
    Scenario,
    parse_count,
    parse_number,
    quote,
    suggestion,
)

T_MAX, POINTS, BINS = 10.0, 21, 120
MOST_COMBINATIONS = 100_000
TUNING_BOUNDS = {"gamma": (0.0, 10.0), "eta": (0.01, 5.0)}

MEANINGS = {
    "rule": f"The learning rule G(x, z): {', '.join(RULES)}, or an expression in x and z.",
    "loss": "A loss in x and z, in place of a rule: G is minus its derivative in x.",
    "alpha": "Training examples per weight; inf for a fresh example at every step.",
    "eta": "The learning rate: a number, or an expression in t.",
    "gamma": "Weight decay.",
    "output_noise": "The chance that a label is flipped (lambda).",
    "weight_noise": "The size of the Gaussian noise on the teacher's weights (Sigma).",
    "mode": "online or batch.",
    "order": "The order of on-line examples: random, shuffled or cyclic.",
    "batch_size": "Examples per on-line update.",
    "q0": "Q at the start.",
    "r0": "R at the start.",
    "step": "Batch epochs of this finite size in t (simulator only).",
    "adaptive": "Adapt the rate after each epoch (simulator only).",
    "t_max": "The last time, in updates per weight.",
    "points": "How many evenly spaced times, from 0 to the last.",
    "times": "The times themselves, in place of the last two; inf for the end state.",
    "method": "How to get the curve; auto is the fastest exact method that applies.",
    "tol": "The numerical error allowed to a theory, in Eg and Et.",
    "n": "Weights in a simulation.",
    "runs": "Simulations to average.",
    "seed": "Fixes every random number.",
}
REQUEST_SETTINGS = ("tol", "n", "runs", "seed")
TIME_SETTINGS = ("times", "t_max", "points")


def check_names(names: Iterable[str], known: Collection[str], kind: str = "key") -> None:
    """Refuse the first name that is not known, with a suggestion."""
    for name in names:
        if name not in known:
            advice = suggestion(name, known) or f"; expected one of {', '.join(known)}"
            raise InputError(f"unknown {kind} {quote(name)}{advice}")


def output_times(times: Any = None, t_max: Any = None, points: Any = None) -> Any:
    """`times` itself, or `points` evenly spaced times from 0 to `t_max`. A single point is `t_max`."""
    if times is not None:
        if t_max is not None or points is not None:
            raise InputError("times: it replaces t_max and points; give one or the other")
        return times
    last = T_MAX if t_max is None else parse_number("t_max", t_max)
    count = POINTS if points is None else parse_count("points", points, 1, MAX_TIMES)
    if not 0 <= last < math.inf:
        raise InputError(
            f"t_max: expected a finite number from 0 (for the end state, set times to inf), got {last:g}"
        )
    # Dividing last keeps round times round: 0.3, not 0.30000000000000004.
    return [last] if count == 1 else [*(last * np.arange(count - 1) / (count - 1)), last]


def request_from(settings: Mapping[str, Any]) -> Request:
    """The request that the time and accuracy settings among `settings` describe. None is the default."""
    times = output_times(*(settings.get(name) for name in TIME_SETTINGS))
    given = {name: settings.get(name) for name in (*REQUEST_SETTINGS, "threads")}
    return Request(times, **{name: value for name, value in given.items() if value is not None})


def combinations(axes: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every choice of one value per axis, the last axis changing fastest."""
    count = math.prod(map(len, axes.values()))
    if count > MOST_COMBINATIONS:
        raise InputError(f"the lists make {count:,} combinations; the limit is {MOST_COMBINATIONS:,}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def scenario_from(settings: Mapping[str, Any], modes: Collection[Any] = ()) -> Scenario:
    """The scenario among `settings`. Where several `modes` are compared, `step` is for the batch one."""
    fields = {name: settings[name] for name in SCENARIO_FIELDS if settings.get(name) is not None}
    if "batch" in modes and fields.get("mode") != "batch":
        fields.pop("step", None)
    return Scenario(**fields)
