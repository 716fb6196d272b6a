"""The options that the commands share. A command takes them as keywords and hands them to `read_options`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import click

from dynrep.theory import Setting

from ..settings import SETTINGS, TUNING_BOUNDS
from ..work import Work, read_work
from .process import tell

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


def tuning_options(over: str | None) -> Decorator:
    """--over, with this default, and --bounds."""
    bounds = ",".join(f"{name}={low:g}:{high:g}" for name, (low, high) in TUNING_BOUNDS.items())
    meaning = "The settings to tune: any of t, gamma, eta and the constants."
    return stacked(
        click.option("--over", default=over, show_default=True, metavar="LIST", help=meaning),
        click.option(
            "--bounds",
            multiple=True,
            metavar="NAME=LOW:HIGH",
            help=f"[default: {bounds}; a constant's value times 0.1 to 10]",
        ),
    )


def read_options(typed: Mapping[str, Any], *how: Any) -> Work:
    """`read_work`, with its notes told."""
    work = read_work(typed, *how)
    for note in work.notes:
        tell(f"Note: {note}")
    return work
