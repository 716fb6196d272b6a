"""The reference tables, grouped into one case per scenario and method."""

import csv
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dynrep.theory import Array, Scenario

_KEYS = ("method", "rule", "mode", "order", "alpha", "eta", "gamma", "noise", "level")


@dataclass(frozen=True, eq=False)
class ReferenceCase:
    name: str
    scenario: Scenario
    method: str
    """The table's `method` column, or else its name."""
    columns: dict[str, Array]
    """t, Q, R and the rest, with NaN for an empty cell."""

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def __str__(self) -> str:
        return self.name


def reference_cases(table: str) -> list[ReferenceCase]:
    """The cases of "hebbian", "closures", "simulation" or "committee", or of a group in "general"."""
    if table in ("tasks", "steps", "networks", "spectra", "committee"):
        groups = _grouped("committee" if table == "committee" else "general", ("group", "args"))
        return [
            ReferenceCase(options, _scenario_of(options), table, columns)
            for (group, options), columns in groups.items()
            if group in (table, "")
        ]
    cases = []
    for key, columns in _grouped(table, _KEYS).items():
        method, rule, mode, order, alpha, eta, gamma, noise, level = key
        scenario = Scenario(rule=rule, mode=mode, order=order or "random", alpha=float(alpha), eta=eta)
        scenario = scenario.replace(gamma=gamma, **{f"{noise}_noise": level})
        cases.append(ReferenceCase("-".join(filter(None, key)), scenario, method or table, columns))
    return cases


def _grouped(table: str, keys: tuple[str, ...]) -> dict[tuple[str, ...], dict[str, Array]]:
    """The other columns, for each combination of the keys. Q11 and R11 are named Q and R."""
    groups = defaultdict(list)
    with (Path(__file__).parent / f"{table}.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            groups[tuple(row.pop(key, "") for key in keys)].append(row)
    return {
        key: {
            name.replace("11", ""): np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]
        }
        for key, rows in groups.items()
    }


def _scenario_of(options: str) -> Scenario:
    """From the options of a command, each with one value."""
    words = shlex.split(options)
    names = (word.removeprefix("--").replace("-", "_") for word in words[::2])
    settings: dict[str, Any] = dict(zip(names, words[1::2], strict=True))
    return Scenario(**settings)
