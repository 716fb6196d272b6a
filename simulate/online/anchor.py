"""Keeping on-line learning precise when its steps become tiny beside the weights.

AdaTron's fields approach 0 exponentially, and Et depends on their signs long after float32 has lost them.
So the bulk of J can be moved into an anchor, in float64 and with its fields already known. The float32
weights then hold only recent steps, and a field's error shrinks with those steps.
"""

import numpy as np

from dynrep.theory import Array

from ..data import Examples, length
from ..learner import DEEPEST, SHRINKAGE, lift
from ..packed.bits import Singles


class Anchor:
    """With a `share` that the kernel keeps up to date, J ∝ weights + share × `self.weights`."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self.weights, self.fields = np.zeros(examples.n), np.zeros(len(examples))
        self._largest = 0.0  # of the float32 vectors whose rounding errors the fields carry

    def total(self, weights: Singles, share: float) -> tuple[Array, Array]:
        """Both parts together, and their fields."""
        return weights + share * self.weights, self._examples.fields(weights) + share * self.fields

    def absorb(self, weights: Singles, share: float, zoom: float) -> tuple[float, float]:
        """Shrink the unit of `weights` by up to `zoom`, keeping J. Returns the zoom and the share."""
        total, fields = self.total(weights, share)
        size = length(total)
        self._largest = max(abs(share) * self._largest, length(weights.astype(np.float64)))
        if size * SHRINKAGE < self._largest:  # J itself has shrunk, so start afresh
            weights[:] = total
            return 1.0, 0.0
        allowed = min(zoom, max(1.0, DEEPEST / size))
        self.weights = allowed * total - weights
        self.fields = allowed * lift(fields, 1.0, zoom / allowed) - self._examples.fields(weights)
        self._largest *= allowed
        return allowed, 1.0
