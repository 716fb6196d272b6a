"""The mean forces for any rule, activation and teacher, by randomised quasi-Monte Carlo.

An error that differed between alike units would be a force that parts them, and would end a plateau too
soon. So each example is used with every cyclic shift of the units' normals, and with both of their signs.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from dynrep.theory import Array, Model, OrderParameters, random_net, uniforms

from ...shared.budget import CALL, Budget
from .base import Forces, rule_state

_POINTS = 4096
"""At level 0, with their copies. Each level has four times as many."""
_CHUNK = 4096
"""Points whose arrays fit the cache."""
_LEAST_VARIANCE = 1e-14
"""Of x along any direction at fixed y, relative to Q. Differences over less would be lost to rounding."""
_WORK = 0.2
"""Of one unit at one point."""


class Sampled:
    def __init__(self, model: Model, budget: Budget, level: int, seed: int) -> None:
        self._model, self._budget, self._level, self._seed = model, budget, level, seed

    def __call__(self, t: float, state: OrderParameters, rough: bool = False) -> Array:
        (R, Delta, a, _), student = state, self._model.student
        units, fields = R.shape
        joined = np.zeros((units, fields + 2 * units + 2))
        if not np.isfinite(Delta).all():
            return joined + np.nan
        maps, inverse_root = field_maps(state)
        at = rule_state(t, state) if student.rule.stateful else None
        chunks, (W, A, Z, heads, biases) = self._few if rough else self._all, Forces.of(joined)
        along = np.zeros(maps.shape)
        for sources, z in chunks:
            G, on_heads = student.forces(maps @ sources, z, a, at)
            along += G @ sources.T
            Z += G @ G.T
            heads += on_heads.sum(axis=1)
        # Stein's lemma gives the slopes of the forces, and counts their jumps too.
        W[:], A[:], biases[:] = along[:, :fields], along[:, fields:-1] @ inverse_root, along[:, -1]
        count = sum(len(z) for _, z in chunks)
        self._budget.left -= CALL + _WORK * units * count
        return joined / count

    @cached_property
    def _all(self) -> list[tuple[Array, Array]]:
        return self._chunks(self._level)

    @cached_property
    def _few(self) -> list[tuple[Array, Array]]:
        return self._chunks(0)

    def _chunks(self, level: int) -> list[tuple[Array, Array]]:
        sources, z = examples(self._model, level, self._seed, both_signs=not self._model.mirrored)
        count = max(len(z) // _CHUNK, 1)
        parts = np.array_split(sources, count, axis=1)
        return list(zip(map(np.ascontiguousarray, parts), np.array_split(z, count), strict=True))


def field_maps(state: OrderParameters) -> tuple[Array, Array]:
    """[K, source], which gives x from the sources of `examples`; and the inverse of its part √Δ."""
    variances, axes = np.linalg.eigh(state.Delta)
    sd = np.sqrt(variances.clip(_LEAST_VARIANCE * (np.vdot(state.R, state.R) + variances[-1]) + 1e-200))
    # The symmetric root treats all units alike.
    return np.column_stack([state.R, axes * sd @ axes.T, state.b]), axes / sd @ axes.T


def examples(model: Model, level: int, seed: int, both_signs: bool) -> tuple[Array, Array]:
    """The sources [source, point], which are y, the units' normals and 1; and the labels.

    With `both_signs` each y comes with −y, so that an even teacher exerts no force at R = 0.
    """
    teacher, units = model.teacher, model.student.units
    own, mirrors = teacher.uniform_count(mirrored=False), 1 + both_signs
    count = 2 ** round(np.log2(_POINTS * 4**level / (2 * units * mirrors)))
    points = uniforms(random_net(count, own + units, np.random.default_rng([seed, level])).points())
    u = ndtri(points[own:])
    variances, axes = np.linalg.eigh(u @ u.T / count)
    u = axes / np.sqrt(variances) @ axes.T @ u  # exact variances make the slope of a linear force exact
    labelled = [teacher.sample(rows, mirrored=False) for rows in (points[:own], 1 - points[:own])[:mirrors]]
    copies = np.hstack(
        [
            np.vstack([y, sign * np.roll(u, shift, axis=0), np.ones(count), z])
            for y, z in labelled
            for shift in range(units)
            for sign in (1, -1)
        ]
    )
    return copies[:-1], copies[-1].copy()
