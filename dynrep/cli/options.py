"""The options that the commands share. A command takes them as keywords and hands them to `read_work`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import click

from dynrep.theory import LET_PREFIX, SCENARIO_SETTINGS, Request, Scenario, Setting

from ..settings import SETTINGS, combinations, request_from, scenario_from
from .lists import constant_lists, minding_commas, split

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_PLACEHOLDERS = {"number": "NUMBER", "integer": "INT", "array": "LIST"}


def option(name: str, row: Setting) -> Decorator:
    """The option for one setting. Its text goes unconverted to the library, which checks it.

    The default is only shown: an option that is left out arrives as None.
    """
    flag, text = f"--{name.replace('_', '-')}", row.meaning
    if row.kind.type == "boolean":
        return click.option(flag, is_flag=True, default=None, help=text)
    if row.kind.type == "object":
        return click.option(
            flag, multiple=True, metavar="NAME=VALUE", callback=lambda _, __, given: given or None, help=text
        )
    if row.kind.choices:
        text += f" One of {', '.join(row.kind.choices)}."
    if isinstance(row.default, str):
        text += f"  [default: {row.default}]"
    elif isinstance(row.default, int | float) and not math.isnan(row.default):
        text += f"  [default: {row.default:g}]"
    return click.option(flag, metavar=_PLACEHOLDERS.get(row.kind.type, name.upper()), help=text)


def stacked(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def settings(*names: str, **shown_defaults: Any) -> Decorator:
    """The options for these settings. A command that has defaults of its own gives them."""
    rows = SETTINGS | {name: SETTINGS[name]._replace(default=value) for name, value in shown_defaults.items()}
    return stacked(*(option(name, rows[name]) for name in names))


@dataclass(frozen=True)
class Work:
    """What the shared options ask for: every method on every scenario."""

    scenarios: list[Scenario]
    methods: list[str]
    request: Request


def read_work(typed: Mapping[str, Any], default_method: str = "auto") -> Work:
    """Check the shared options among `typed`, and expand their lists."""
    given = {name: typed[name] for name in SETTINGS if typed.get(name) is not None}
    given |= constant_lists(given.pop("let", ()))
    axes = {
        name: split(value) if isinstance(value, str) else [value]
        for name, value in given.items()
        if name in SCENARIO_SETTINGS or name.startswith(LET_PREFIX)
    }
    with minding_commas(given):
        scenarios = [scenario_from(point, axes.get("mode", ())) for point in combinations(axes)]
        request = request_from(given | ({"times": split(given["times"])} if "times" in given else {}))
    methods = split(given.get("method", default_method).lower())
    return Work(list(dict.fromkeys(scenarios)), list(dict.fromkeys(methods)), request)
