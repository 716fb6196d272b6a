"""Snapshots for the methods whose field, at each node, has a smooth law about a known centre."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from dynrep.theory import Array, Model, Nodes, Snapshot


def field_nodes(model: Model, R: Array, Delta: Array) -> Nodes:
    """Nodes so close that the laws of x at neighbouring ones overlap, and their sum is smooth."""
    sharpness = np.max(np.abs(R) / np.sqrt(Delta + 1e-300), initial=0.0)
    return model.teacher.nodes(int(np.clip(8 * sharpness, 24, _most_nodes(model))), model.rule)


def normal_snapshot(nodes: Nodes, mean: Array, sd: Array, law: Callable[[Array], Array] = ndtr) -> Snapshot:
    """x = mean + sd·u at each node, where u has the distribution function `law`."""
    if not (mean.any() or sd.any()):
        return Snapshot(*nodes, lambda edges: np.zeros((len(mean), len(edges))), [(mean, np.ones_like(mean))])
    width = np.maximum(sd, 1e-30 * np.abs(mean).max())[:, None]
    return Snapshot(*nodes, lambda edges: law((edges - mean[:, None]) / width))


def _most_nodes(model: Model) -> int:
    return 40 if model.teacher.weight_noise and not model.rule.sign_only else 800
