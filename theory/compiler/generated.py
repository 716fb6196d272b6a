"""Generated code, and the cache that lets a warm run use it without SymPy."""

import hashlib
import importlib
import pkgutil
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.arrays import Array
from . import store
from .functions import GENERATED, define

MEMORY_CACHE_SIZE = 256
"""Analysed rules and schedules that a process keeps in memory."""


@dataclass(frozen=True)
class Formula:
    """A Python function that SymPy's printer wrote. Calling it evaluates it with NumPy."""

    source: str
    stateful: bool = False
    """Whether t, Q and R follow its other arguments."""
    state: tuple[np.float64, ...] = ()
    """Their values for NumPy's calls, from `at`. Machine code always takes them from its caller."""

    def at(self, t: float, Q: float, R: float) -> "Formula":
        return Formula(self.source, True, tuple(np.array([t, Q, R], float))) if self.stateful else self

    def unbound(self) -> "Formula":
        """Without a state, so that a caller who forgets `at` gets an error."""
        return replace(self, state=())

    def slowed(self, factor: float) -> "Formula":
        """With t/factor in place of t."""
        if not self.stateful:
            return self
        return replace(self, source=self.source.replace("):\n", f"):\n    t = t/{float(factor)!r}\n", 1))

    @property
    def native_source(self) -> str:
        """All machine code takes a state, so that one kernel serves every rule."""
        return self.source if self.stateful else self.source.replace("):", ", _t, _Q, _R):", 1)

    def __call__(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # a branch that is not taken may hold anything
            return _with_numpy(self.source)(*arguments, *self.state)

    def over(self, x: ArrayLike, z: ArrayLike) -> Array:
        """A function of two arguments, as a new array of their common shape."""
        x, z = np.asarray(x, float), np.asarray(z, float)
        values, shape = self(x, z), np.broadcast(x, z).shape
        new = isinstance(values, np.ndarray) and values.shape == shape and values is not x and values is not z
        return values.astype(float, copy=False) if new else np.full(shape, values, float)

    @property
    def scalar_address(self) -> int:
        """A function of two arguments as machine code, for `rule_at`."""
        from .callbacks import scalar_callback  # Numba loads only if it is needed

        return int(scalar_callback(self.native_source).address)

    @property
    def vector_address(self) -> int:
        """The same for `rule_over`."""
        from .callbacks import vector_callback

        return int(vector_callback(self.native_source).address)

    @property
    def pair_address(self) -> int:
        """A function of one argument that returns two values as machine code, for `forward`."""
        from .callbacks import pair_callback

        return int(pair_callback(self.source).address)


@lru_cache(MEMORY_CACHE_SIZE * 8)
def _with_numpy(source: str) -> Callable[..., Any]:
    called = GENERATED.keys() & re.findall(r"\w+", source)  # SciPy loads only if it is needed
    return define(source, {name: pkgutil.resolve_name(GENERATED[name].path) for name in called})


@lru_cache(MEMORY_CACHE_SIZE)
def derived(module: str, function: str, *arguments: Hashable) -> Any:
    """What a function of the `symbolic` package returns, from the disk if it has run before."""

    def compute() -> Any:
        return getattr(importlib.import_module(f"..symbolic.{module}", __package__), function)(*arguments)

    return store.remembered((module, function, arguments, _source_digest()), compute)


@cache
def _source_digest() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
