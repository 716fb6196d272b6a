"""Comma lists on the command line, and the decimal commas that look like them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dynrep.theory import LET_PREFIX, SCENARIO_SETTINGS, InputError, quote

from ..settings import SETTINGS
from .process import option_at_fault, tell


def split(text: str) -> list[str]:
    """Split at the commas outside brackets, so that "min(1, 5/t)" stays whole."""
    items, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            items.append(text[start:position])
            start = position + 1
    return [item.strip() for item in [*items, text[start:]]]


def constant_lists(options: Iterable[str]) -> dict[str, str]:
    """The list of each constant in --let options: "a=1,2,b=3" gives {"let_a": "1,2", "let_b": "3"}."""
    lists: dict[str, str] = {}
    for option in options:
        key = None
        for item in split(option.replace(";", ",")):
            if named := re.fullmatch(r"([^=]+?)\s*=\s*(.*)", item):
                if (key := LET_PREFIX + named[1]) in lists:
                    raise InputError(f"let: {named[1]} is given twice")
                lists[key] = named[2]
            elif key is None:
                raise InputError(f"let: expected NAME=VALUE, as in a=0.5, got {quote(option)}")
            else:
                lists[key] += f",{item}"
    return lists


@contextmanager
def minding_commas(typed: Mapping[str, Any]) -> Iterator[None]:
    """Around the checking of `typed` options: never let a decimal comma pass as a list in silence."""
    doubtful = {
        name: text for name, text in typed.items() if isinstance(text, str) and _has_comma_in_number(text)
    }
    for name, text in doubtful.items():
        if any(re.fullmatch(r"0\d+(e-?\d+)?", item) for item in split(text)[1:]):  # 0,01 is no list
            option, shown = _as_typed(name, text)
            raise InputError(f"{option}: cannot read {shown}; {_advice(name)}")
    try:
        yield
    except InputError as error:
        if (name := option_at_fault(error) or "") in doubtful and "comma" not in str(error):
            raise InputError(f"{error}; in {doubtful[name]}, {_advice(name)}") from None
        raise
    for name, text in doubtful.items():
        takes_fractions = name in SCENARIO_SETTINGS and SETTINGS[name].kind.type == "number"
        if (takes_fractions or name.startswith(LET_PREFIX)) and re.fullmatch(r"-?\d+,\d+", text):
            values, number = text.replace(",", " and "), text.replace(",", ".")
            option, shown = _as_typed(name, text)
            flag = option.replace("_", "-")
            tell(f"Note: --{flag} {shown} is read as two values, {values}, not as the number {number}")


def _as_typed(name: str, text: str) -> tuple[str, str]:
    """The option, and what followed it."""
    return ("let", f"{name.removeprefix(LET_PREFIX)}={text}") if name.startswith(LET_PREFIX) else (name, text)


def _has_comma_in_number(text: str) -> bool:
    return re.search(r"(?<![\d.])\d+,\d+(?![\d.])", text) is not None and len(split(text)) > 1


def _advice(name: str) -> str:
    if name in SETTINGS and SETTINGS[name].kind.type == "integer":
        return "write a whole number without a comma"
    return "a comma separates the values of a list: write decimals with a point"
