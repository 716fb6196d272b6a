"""A study: settings, of which each list is an axis of a grid."""

import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dynrep.solvers import standard_name
from dynrep.theory import (
    LET_PREFIX,
    InputError,
    Request,
    Scenario,
    check_names,
    compile_model,
    flat_settings,
    metric_of,
    parse_number,
    quote,
)

from ..engines import ENGINE_NAMES
from ..formats.rows import FIRST_ACCURACY, FIRST_SCENARIO
from ..lists import is_range, split
from ..settings import (
    ACCURACY,
    SETTINGS,
    combinations,
    expanded,
    request_from,
    scenario_from,
    standard_key,
    takes_numbers,
    with_one_rule_axis,
)

_KEY_FORMAT = "0.1.0"
"""Part of the name of every saved point, so a change orphans them all."""


@dataclass(frozen=True)
class Point:
    """One job of a study."""

    place: dict[str, Any]
    """Its value on each axis."""
    scenario: Scenario
    method: str
    request: Request

    @property
    def accuracy(self) -> dict[str, Any]:
        request = self.request.for_metric(metric_of(self.scenario))
        return {name: getattr(request, name) for name in ACCURACY}

    @cached_property
    def key(self) -> str:
        """A digest of the job, which names its file. It must stay the same in every version of dynrep.

        So a setting that came after the first version counts only where it differs from its default.
        """
        given = self.scenario.as_dict() | self.accuracy
        later = given.keys() - {*FIRST_SCENARIO, *FIRST_ACCURACY}
        changed = sorted(name for name in later if given[name] != _defaults()[name])
        settings = {name: given[name] for name in (*FIRST_SCENARIO, *changed)}
        accuracy = [given[name] for name in FIRST_ACCURACY]
        job = (_KEY_FORMAT, settings, self.method, self.request.times.tolist(), accuracy)
        return hashlib.sha256(repr(job).encode()).hexdigest()[:32]


@cache
def _defaults() -> dict[str, Any]:
    """As they are held once checked, which may differ from how they are declared."""
    return Scenario(rule="hebbian", alpha=1).as_dict() | vars(Request())


class Study:
    """The checked grid that `settings` describe. The keys are the names of the command line's options."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        named = _named(settings)
        check_names((name for name in named if not name.startswith(LET_PREFIX)), SETTINGS)
        self._threads = Request(threads=named.pop("threads", None)).threads
        self.axes: dict[str, list[Any]] = {
            name: _axis(name, value)
            for name, value in named.items()
            if isinstance(value, list) and name != "times"
        }
        self.points = [self._point(named | place, place) for place in combinations(self.axes)]
        # Finds a mistyped rule before the work, and compiles each rule once for all local workers.
        for scenario in {point.scenario.expressions: point.scenario for point in self.points}.values():
            compile_model(scenario)

    @property
    def notes(self) -> list[str]:
        """How settings were read, where another reading is likely."""
        if "r0" in self.axes and any(len(point.scenario.overlaps) > 1 for point in self.points):
            values = self.axes["r0"]
            if not any(isinstance(value, str) for value in values):
                vector = f'r0 = "[{",".join(f"{value:g}" for value in values)}]"'
                return [f"r0 is read as an axis of {len(values)} starts; for one start, write {vector}"]
        return []

    @classmethod
    def read(cls, path: str | Path) -> "Study":
        """The study in a TOML file."""
        try:
            return cls(_read_toml(Path(path).read_text(encoding="utf-8-sig")))
        except UnicodeDecodeError:
            raise InputError(f"in {path}: the file is not UTF-8 text; save it as UTF-8") from None
        except (InputError, OSError) as error:
            raise InputError(f"in {path}: {getattr(error, 'strerror', error)}") from None

    def cores(self, threads: int | str | None) -> int:
        """The local cores to use: `threads`, or else the study's own setting, or else all."""
        return self._threads if threads is None else Request(threads=threads).threads

    def _point(self, settings: Mapping[str, Any], place: dict[str, Any]) -> Point:
        method = standard_name(settings.get("method", "auto"))
        check_names([method], ENGINE_NAMES, "method")
        scenario = scenario_from(settings, self.axes.get("mode", ()))
        return Point(place, scenario, method, request_from({**settings, "threads": 1}))


def _named(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings under their names in CSV, so that each constant of `let` can be an axis."""
    named: dict[str, Any] = {}
    for typed, given in settings.items():
        parts = {typed: given}
        if typed == "let":
            table = given if isinstance(given, Mapping) else SETTINGS["let"].kind.read("let", given)
            parts = flat_settings({"let": table})
        for key, value in parts.items():
            if (name := standard_key(key)) in named:
                raise InputError(f"a key is given twice, in two spellings of {name}")
            named[name] = _listed(name, _plain(value))
    return with_one_rule_axis(named)


def _listed(name: str, value: Any) -> Any:
    """The value, or with its ranges written out, a list."""
    if is_range(value) and takes_numbers(name):
        value = split(value)
    return expanded(name, value) if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    """Lists and Python's own numbers, from any sequence or array: NumPy's, pandas' or xarray's."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value


def _axis(name: str, values: list[Any]) -> list[Any]:
    if not values or not all(isinstance(value, Hashable) for value in values):
        advice = '; write a vector as text, as in "[0.1,0.2]"' * (name == "r0")
        raise InputError(f"{name}: expected one value or a flat list of them, got {quote(values)}{advice}")
    return list(dict.fromkeys(_coordinate(name, value) for value in values))


def _coordinate(name: str, value: Any) -> Any:
    """The value, with "1/2" or "inf" as a number so that the axis can be drawn."""
    kind = SETTINGS[name].kind if name in SETTINGS else None
    if isinstance(value, str) and (kind is None or kind.type != "string"):
        with suppress(InputError):  # a schedule, or a mistake that the point's own check will name
            return (parse_number if kind is None or kind.type == "number" else kind.read)(name, value)
    return value


def _read_toml(text: str) -> dict[str, Any]:
    """Text pasted from a page has other kinds of space, which count as spaces, and signs that look right."""
    text = re.sub(r"[^\S\t\n]", " ", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause = str(error)
        if place := re.search(r"line (\d+), column (\d+)", cause):
            found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
            if not found.isascii():
                cause += f", where it has U+{ord(found):04X} {unicodedata.name(found, '')}"
        raise InputError(f'{cause}; lines look like rule = "linear", eta = 0.5 or alpha = [1, 2]') from None
