"""The reference tables, grouped into one case per scenario and method."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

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
    """The cases of "hebbian", "closures" or "simulation"."""
    groups = defaultdict(list)
    with (Path(__file__).parent / f"{table}.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            groups[tuple(row.pop(key, "") for key in _KEYS)].append(row)
    cases = []
    for key, rows in groups.items():
        method, rule, mode, order, alpha, eta, gamma, noise, level = key
        scenario = Scenario(rule=rule, mode=mode, order=order or "random", alpha=float(alpha), eta=eta)
        scenario = scenario.replace(gamma=gamma, **{f"{noise}_noise": level})
        columns = {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}
        cases.append(ReferenceCase("-".join(filter(None, key)), scenario, method or table, columns))
    return cases
