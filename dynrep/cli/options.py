"""The options that the commands share. A command takes them as keywords and hands them to `read_work`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from dynrep.theory import SCENARIO_FIELDS, Request, Scenario

from ..engines import ENGINE_NAMES
from ..settings import (
    MEANINGS,
    POINTS,
    REQUEST_SETTINGS,
    T_MAX,
    TIME_SETTINGS,
    combinations,
    request_from,
    scenario_from,
)
from .lists import minding_commas, split

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]

_PLACEHOLDERS = {
    "rule": "RULE",
    "loss": "LOSS",
    "mode": "MODE",
    "order": "ORDER",
    "method": "NAME",
    "times": "LIST",
}
_PLACEHOLDERS |= dict.fromkeys(("batch_size", "points", "n", "runs", "seed", "threads"), "INT")
_DEFAULTS = {
    **{name: getattr(Scenario, name) for name in SCENARIO_FIELDS if name != "alpha"},
    **{name: getattr(Request(), name) for name in REQUEST_SETTINGS},
    **{"t_max": T_MAX, "points": POINTS, "method": "auto", "threads": "all cores"},
}
_MEANINGS = MEANINGS | {
    "method": f"{', '.join(ENGINE_NAMES)}. auto is the fastest exact method that applies.",
    "threads": "Cores to use; the results do not depend on it.",
}


def setting(name: str, default: Any = None, meaning: str | None = None) -> Decorator:
    """The option for one setting. Its text goes unconverted to the library, which checks it.

    `default` is only shown: an option that is left out arrives as None.
    """
    flag, meaning = f"--{name.replace('_', '-')}", meaning or _MEANINGS[name]
    if name == "adaptive":
        return click.option(flag, is_flag=True, help=meaning)
    shown = _DEFAULTS.get(name) if default is None else default
    if isinstance(shown, int | float | str):
        meaning += f"  [default: {shown if isinstance(shown, str) else format(shown, 'g')}]"
    return click.option(flag, metavar=_PLACEHOLDERS.get(name, "NUMBER"), help=meaning)


def stacked(*decorators: Decorator) -> Callable[[Function], Function]:
    """Several options as one decorator."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def settings(*names: str, **shown_defaults: Any) -> Callable[[Function], Function]:
    return stacked(*(setting(name, shown_defaults.get(name)) for name in names))


RUN_SETTINGS = ("method", *REQUEST_SETTINGS, "threads")
ALL_SETTINGS = (*SCENARIO_FIELDS, *TIME_SETTINGS[1:], "times", *RUN_SETTINGS)


@dataclass(frozen=True)
class Work:
    """What the shared options ask for: every method on every scenario."""

    scenarios: list[Scenario]
    methods: list[str]
    request: Request


def read_work(typed: Mapping[str, Any], default_method: str = "auto") -> Work:
    """Check the shared options among `typed`, and expand their lists."""
    given = {name: typed[name] for name in ALL_SETTINGS if typed.get(name) is not None}
    axes = {
        name: split(value) if isinstance(value, str) else [value]
        for name, value in given.items()
        if name in SCENARIO_FIELDS
    }
    with minding_commas(given):
        scenarios = [scenario_from(point, axes.get("mode", ())) for point in combinations(axes)]
        request = request_from(given | ({"times": split(given["times"])} if "times" in given else {}))
    methods = split(given.get("method", default_method).lower())
    return Work(list(dict.fromkeys(scenarios)), list(dict.fromkeys(methods)), request)
