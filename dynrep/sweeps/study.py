"""A study: settings, of which each list is an axis of a grid."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dynrep.solvers import standard_name
from dynrep.theory import SCENARIO_FIELDS, InputError, Request, Scenario, compile_model, parse_number, quote

from .. import __version__
from ..engines import ENGINE_NAMES
from ..settings import (
    REQUEST_SETTINGS,
    TIME_SETTINGS,
    check_names,
    combinations,
    request_from,
    scenario_from,
)

KEYS = (*SCENARIO_FIELDS, *TIME_SETTINGS, "method", *REQUEST_SETTINGS, "threads")


@dataclass(frozen=True)
class Point:
    """One job of a study."""

    place: dict[str, Any]
    """Its value on each axis."""
    scenario: Scenario
    method: str
    request: Request

    @cached_property
    def key(self) -> str:
        """A digest of all that decides the result."""
        accuracy = [getattr(self.request, name) for name in REQUEST_SETTINGS]
        job = (__version__, self.scenario.as_dict(), self.method, self.request.times.tolist(), accuracy)
        return hashlib.sha256(repr(job).encode()).hexdigest()[:32]


class Study:
    """The checked grid that `settings` describe. The keys are the names of the command line's options."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        named = {name.replace("-", "_"): value for name, value in settings.items()}
        if len(named) < len(settings):
            raise InputError("a key is given twice, with - and with _")
        check_names(named, KEYS)
        self._threads = request_from({"threads": named.pop("threads", None)}).threads
        self.axes: dict[str, list[Any]] = {
            name: _axis(name, value)
            for name, value in named.items()
            if isinstance(value, list | tuple | range | np.ndarray) and name != "times"
        }
        self.points = [self._point(named | place, place) for place in combinations(self.axes)]
        # Finds a mistyped rule before the work, and compiles each rule once for all local workers.
        for scenario in {_typed_text(point.scenario): point.scenario for point in self.points}.values():
            compile_model(scenario)

    @classmethod
    def read(cls, path: str | Path) -> "Study":
        """The study in a TOML file."""
        try:
            return cls(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        except UnicodeDecodeError:
            raise InputError(f"in {path}: the file is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            forms = 'lines look like rule = "linear", eta = 0.5 or alpha = [1, 2]'
            raise InputError(f"in {path}: {error}; {forms}") from None
        except (InputError, OSError) as error:
            raise InputError(f"in {path}: {getattr(error, 'strerror', error)}") from None

    def cores(self, threads: int | str | None) -> int:
        """The local cores to use: `threads`, or else the study's own setting, or else all."""
        return self._threads if threads is None else request_from({"threads": threads}).threads

    def _point(self, settings: Mapping[str, Any], place: dict[str, Any]) -> Point:
        method = standard_name(settings.get("method", "auto"))
        check_names([method], ENGINE_NAMES, "method")
        scenario = scenario_from(settings, self.axes.get("mode", ()))
        return Point(place, scenario, method, request_from({**settings, "threads": 1}))


def _axis(name: str, values: Any) -> list[Any]:
    axis = [_coordinate(name, value) for value in values]
    if not axis or any(isinstance(value, list | dict) for value in axis):
        raise InputError(f"{name}: expected one value or a flat list of them, got {quote(values)}")
    return list(dict.fromkeys(axis))


def _coordinate(name: str, value: Any) -> Any:
    """The value, with "1/2" or "inf" as a number so that the axis can be drawn."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str) and name not in ("rule", "loss"):
        try:
            return parse_number(name, value)
        except InputError:
            pass  # a word or a schedule; the scenario checks it
    return value


def _typed_text(scenario: Scenario) -> tuple[object, ...]:
    return scenario.rule, scenario.loss, isinstance(scenario.eta, str) and scenario.eta
