"""Settings and arrays as flat columns, under the names that they have in tables and files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..numerics.arrays import Array

LET_PREFIX = "let_"


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with `let_a` for each constant a in place of `let`."""
    flat = {name: value for name, value in settings.items() if name != "let"}
    return flat | {LET_PREFIX + name: value for name, value in dict(settings.get("let") or {}).items()}


def flat_arrays(arrays: Mapping[str, Array], suffix: str = "") -> dict[str, Array]:
    """One number per time in each. A matrix R leaves NaN under its name, and gives R_1_1, R_1_2 and so on."""
    flat = {}
    for name, array in arrays.items():
        flat[name + suffix] = np.full(len(array), np.nan)
        for index in np.ndindex(array.shape[1:]):
            flat["_".join([name, *(str(i + 1) for i in index)]) + suffix] = array[:, *index]
    return flat
