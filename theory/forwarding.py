"""TEMPORARY: the old spellings of the model and the results, while their users switch.

Delete this file with the lines that name `forwarding`. The type checker does not see what is added here,
so its errors list what has yet to switch.
"""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np

Class = TypeVar("Class")
_SIGN_ERROR = "dynrep.theory:SignError"
_UPDATE = ("schedule", "gamma", "order", "batch_size", "step", "adaptive")
_VALUES = ("Q", "R", "Eg", "Et")
_COLUMNS = (*_VALUES, *(f"{name}_err" for name in _VALUES), "q")


def model(new: Class) -> Class:
    cls: Any = new
    for part, names in ("update", (*_UPDATE, "batch")), ("student", ("q0", "r0", "delta0")):
        for name in names:
            setattr(cls, name, property(attrgetter(f"{part}.{name}")))
    init = cls.__init__

    def old_init(self: Any, **given: Any) -> None:
        changes = {name: given.pop(name) for name in _UPDATE if name in given}
        init(self, **given | {"update": replace(given["update"], **changes)})

    cls.__init__ = old_init
    return new


def estimate(new: Class) -> Class:
    cls: Any = new
    for name in _COLUMNS:
        setattr(cls, name, property(partial(_column, name=name)))
    cls.with_clock_scaled = lambda self, factor: self.retimed(lambda time: factor * time)
    init = cls.__init__

    def old_init(self: Any, *arrays: Any, **given: Any) -> None:
        if arrays and isinstance(arrays[0], np.ndarray):
            arrays, given = (), given | dict(zip(_COLUMNS, arrays, strict=False))
        for name in _COLUMNS:
            if name in given:
                group, key = "errors" if "_" in name else "values", name.removesuffix("_err")
                merged = {**given.get(group, {}), key: given.pop(name)}
                given[group] = {key: array for key, array in merged.items() if array is not None}
        init(self, *arrays, **given)

    cls.__init__ = old_init
    return new


def _column(self: Any, name: str) -> Any:
    return self.errors[name.removesuffix("_err")] if "_" in name else self.values.get(name)


def teacher(new: Class) -> Class:
    cls: Any = new
    nodes = cls.nodes

    def old_nodes(self: Any, count: int, rule: Any, width: float = 1.0, **given: bool) -> Any:
        return nodes(self, count, rule, width, **{"mirrored": rule.odd, "sign_only": rule.sign_only} | given)

    def fresh_error(self: Any, R: Any, Delta: Any) -> Any:
        return resolve_name(_SIGN_ERROR).fresh_error(self, R, Delta)

    cls.nodes, cls.fresh_error = old_nodes, fresh_error
    cls.__base__.__new__ = lambda *arguments, **given: object.__new__(cls)  # Teacher(0, 0)
    return new


def generalisation_error(Q: Any, R: Any) -> Any:
    return resolve_name(_SIGN_ERROR).generalisation_error(R, np.maximum(Q - np.square(R), 0))
