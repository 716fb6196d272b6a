"""Generated code, and the cache that lets a warm run use it without SymPy."""

import hashlib
import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from . import store
from .functions import GENERATED

MEMORY_CACHE_SIZE = 256
"""Analysed rules and schedules that a process keeps in memory."""


@dataclass(frozen=True)
class Formula:
    """A Python function that SymPy's printer wrote. Calling it evaluates it with NumPy."""

    source: str

    def __call__(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # a branch that is not taken may hold anything
            return _with_numpy(self.source)(*arguments)

    def define(self, vocabulary: dict[str, Any]) -> Callable[..., Any]:
        """The function, with `vocabulary` giving the meaning of exp, theta and the rest."""
        namespace: dict[str, Any] = {"__name__": __name__, "pi": np.pi, "inf": np.inf} | vocabulary
        exec(self.source, namespace)
        function: Callable[..., Any] = namespace["formula"]
        function.__qualname__ = f"formula_{hashlib.sha256(self.source.encode()).hexdigest()[:32]}"
        return function


@lru_cache(MEMORY_CACHE_SIZE * 8)
def _with_numpy(source: str) -> Callable[..., Any]:
    called = GENERATED.keys() & re.findall(r"\w+", source)  # SciPy loads only if it is needed
    return Formula(source).define({name: pkgutil.resolve_name(GENERATED[name]) for name in called})


@lru_cache(MEMORY_CACHE_SIZE)
def derived(module: str, function: str, *arguments: str | None) -> Any:
    """What a function of the `symbolic` package returns, from the disk if it has run before."""

    def compute() -> Any:
        return getattr(importlib.import_module(f"..symbolic.{module}", __package__), function)(*arguments)

    return store.remembered((module, function, arguments, _source_digest()), compute)


@cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
