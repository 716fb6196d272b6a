"""A perceptron's results: its observables as an `Estimate`, and snapshots of fields with a known law."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr

from dynrep.theory import Array, Estimate, Nodes, PerceptronModel, Snapshot


def estimate_of(Q: Array, R: Array, Eg: Array, Et: Array, q: Array | None = None, **rest: Any) -> Estimate:
    """With errors of 0, for refinement to widen."""
    values = {"Q": Q, "R": R, "Eg": Eg, "Et": Et}
    errors = {name: np.zeros_like(Q) for name in values}
    return Estimate(values if q is None else values | {"q": q}, errors, **rest)


def scales(estimate: Estimate) -> dict[str, Array]:
    """The size against which each value's error is measured."""
    Q = np.maximum(estimate.values["Q"], 1e-300)
    return {name: np.ones_like(Q) for name in estimate.errors} | {"Q": Q, "R": np.sqrt(Q)}


def fresh_estimate(
    model: PerceptronModel, length: Array, cosine: Array, sine_squared: Array, fields: bool, **rest: Any
) -> Estimate:
    """For fields that are normal about Ry, as on fresh examples. The errors survive an underflow of √Q."""
    R, Delta = length * cosine, length**2 * sine_squared
    if fields:
        nodes = field_nodes(model, R, Delta)
        rest["snapshots"] = [
            normal_snapshot(nodes, r * nodes.y, sd) for r, sd in zip(R, Delta**0.5, strict=True)
        ]
    Eg, Et = model.generalisation_error(cosine, sine_squared), model.fresh_error(cosine, sine_squared)
    return estimate_of(length**2, R, Eg, Et, **rest)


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
