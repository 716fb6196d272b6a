"""A unit's results: its observables as an `Estimate`, and snapshots of fields with a known law."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from dynrep.theory import (
    Array,
    Estimate,
    Metric,
    Nodes,
    Panels,
    PerceptronModel,
    Probe,
    Snapshot,
    UnitModel,
    hermite,
)

_MOST_ORDER, _FEWEST_NODES = 100, 3
"""Of a snapshot's nodes in one panel: with one integral, and for a further one over the noise."""


def estimate_of(Q: Array, R: Array, Eg: Array, Et: Array, q: Array | None = None, **rest: Any) -> Estimate:
    """With errors of 0, for refinement to widen."""
    values = {"Q": Q, "R": R, "Eg": Eg, "Et": Et}
    errors = {name: np.zeros_like(Q) for name in values}
    return Estimate(values if q is None else values | {"q": q}, errors, **rest)


def scales(estimate: Estimate, metric: Metric | None = None) -> dict[str, Array]:
    """The size against which each value's error is measured."""
    values, Q = estimate.values, estimate.values["Q"]
    square = np.maximum(Q if Q.ndim == 1 else Q.diagonal(0, 1, 2).max(axis=1), 1e-300)

    def like(name: str, size: Array) -> Array:
        return np.asarray(size.reshape(-1, *[1] * (values[name].ndim - 1)) + np.zeros(values[name].shape))

    sizes = {"Q": like("Q", square), "R": like("R", np.sqrt(square))}
    if "b" in values:
        sizes["b"] = like("b", np.sqrt(square)) + np.abs(values["b"])
    if metric is not None:
        sizes |= {name: metric.scale(values[name]) for name in metric.outputs if name in values}
    return {name: sizes.get(name, np.ones_like(values[name])) for name in estimate.errors}


def fresh_estimate(
    model: UnitModel,
    length: Array,
    cosine: Array,
    sine_squared: Array,
    fields: bool,
    b: Array,
    level: int = 1,
    **rest: Any,
) -> Estimate:
    """For fields that are normal about R·y + b, as on fresh examples. `cosine` is [time, M]."""
    R, Delta = length[:, None] * cosine, length**2 * sine_squared
    if fields:
        rest["snapshots"] = _fresh_snapshots(model, R, Delta, b)
    state = R, Delta, b
    if model.metric.scale_free:  # the errors then survive an underflow of √Q
        unit = np.hypot(length, b)
        share = np.divide(length, unit, out=np.ones_like(b), where=unit > 0)
        state = share[:, None] * cosine, share**2 * sine_squared, b / np.where(unit > 0, unit, 1.0)
    Eg = model.generalisation_error(*state, level)
    Ev = Eg if model.teacher == model.teacher.clean else model.fresh_error(*state, level)
    values = {"Q": length**2, "R": R[:, 0] if model.teacher.fields == 1 else R[:, None], "Eg": Eg, "Et": Ev}
    values |= {"Ev": Ev} | ({"b": b} if model.student.has_threshold else {})
    return Estimate(values, {name: np.zeros_like(value) for name, value in values.items()}, **rest)


def _fresh_snapshots(model: UnitModel, R: Array, Delta: Array, b: Array) -> list[Snapshot]:
    if isinstance(model, PerceptronModel):
        nodes = field_nodes(model, R[:, 0], Delta)
        return [normal_snapshot(nodes, r * nodes.y, sd) for r, sd in zip(R[:, 0], Delta**0.5, strict=True)]
    snapshots = []
    for overlaps, variance, threshold in zip(R, Delta, b, strict=True):
        y, z, weight = fresh_points(model, overlaps, variance, threshold)
        nodes = Nodes(model.teacher.output(y), z, weight, mirrored=False)
        snapshots.append(normal_snapshot(nodes, overlaps @ y + threshold, variance**0.5))
    return snapshots


def fresh_points(model: UnitModel, R: Array, Delta: float, b: float) -> tuple[Array, Array, Array]:
    """y[M, node], z and weights, so close that the laws of x at neighbouring nodes overlap if they can."""
    teacher, rule = model.teacher, model.rule.at(0.0, float(Delta + R @ R), R[0])
    sharpness = float(np.linalg.norm(R) / np.sqrt(Delta + 1e-300))
    dense = int(np.clip(2 * sharpness, teacher.orders[0], _MOST_ORDER))
    one_integral = teacher.fields == 1 and not (model.scenario.weight_noise or model.scenario.label_noise)
    probe = Probe.of(replace(rule, sign_only=model.sign_only, smooth_in_z=False), R, Delta, b)
    y, variance, z, weight, _ = teacher.fresh_nodes(probe, dense if one_integral else teacher.orders[0])
    if variance and teacher.fields == 1:  # with a cut at y = 0, where the clean label changes sign
        parts = Panels.between(len(z), np.arange(len(z)), -y[0] / variance**0.5)
        u, chance = parts.nodes(dense if one_integral else _FEWEST_NODES)
        node, u, chance = np.repeat(parts.line, u.shape[1]), u.ravel(), chance.ravel()
        return y[:, node] + variance**0.5 * u, z[node], weight[node] * chance
    for axis in np.eye(teacher.fields) if variance else ():
        u, chance = hermite(_FEWEST_NODES)
        y = (y[..., None] + variance**0.5 * np.outer(axis, u)[:, None]).reshape(len(y), -1)
        z, weight = np.repeat(z, len(u)), np.outer(weight, chance).ravel()
    return y, z, weight


def field_nodes(model: PerceptronModel, R: Array, Delta: Array) -> Nodes:
    """Nodes so close that the laws of x at neighbouring ones overlap, and their sum is smooth."""
    sharpness = np.max(np.abs(R) / np.sqrt(Delta + 1e-300), initial=0.0)
    return model.nodes(int(np.clip(8 * sharpness, 24, 40 if nodes_fill_a_plane(model) else 800)))


def nodes_fill_a_plane(model: PerceptronModel) -> bool:
    """Their number then grows as the square of the count that is asked for."""
    return bool(model.teacher.weight_noise) and not model.sign_only


def normal_snapshot(
    nodes: Nodes, mean: Array, sd: Array | float, law: Callable[[Array], Array] = ndtr
) -> Snapshot:
    """x = mean + sd·u at each node, where u has the distribution function `law`."""
    if not (mean.any() or np.any(sd)):
        return Snapshot(*nodes, lambda edges: np.zeros((len(mean), len(edges))), [(mean, np.ones_like(mean))])
    width = np.reshape(np.maximum(sd, 1e-30 * np.abs(mean).max()), (-1, 1))
    return Snapshot(*nodes, lambda edges: law((edges - mean[:, None]) / width))
