"""Keeping on-line learning precise when its steps become tiny beside the weights.

AdaTron's fields approach 0 exponentially, and Et depends on their signs long after float32 has lost them.
So the bulk of the weights can be moved into an anchor, in float64 and with its fields already known. The
float32 weights then hold only recent steps, and a field's error shrinks with those steps.
"""

import numpy as np

from ..data import PackedExamples, length, sign_products
from ..learner import DEEPEST, SHRINKAGE, lift
from ..packed.bits import Singles


class Anchor:
    """With a `share` that the kernel keeps up to date, √λ J ∝ weights + share × `self.weights`."""

    def __init__(self, examples: PackedExamples, units: int) -> None:
        self._bits = examples.bits
        self.weights, self.fields = np.zeros((units, examples.n)), np.zeros((units, len(examples.bits)))
        self._largest = 0.0  # of the float32 vectors whose rounding errors the fields carry

    def absorb(self, weights: Singles, share: float, zoom: float) -> tuple[float, float]:
        """Shrink the unit of `weights` by up to `zoom`, keeping J. Returns the zoom and the share."""
        total = weights + share * self.weights
        size = length(total)
        self._largest = max(abs(share) * self._largest, length(weights.astype(np.float64)))
        if size * SHRINKAGE < self._largest:  # J itself has shrunk, so start afresh
            weights[:] = total
            return 1.0, 0.0
        allowed, own = min(zoom, max(1.0, DEEPEST / size)), sign_products(self._bits, weights)
        self.weights = allowed * total - weights
        self.fields = allowed * lift(own + share * self.fields, 1.0, zoom / allowed) - own
        self._largest *= allowed
        return allowed, 1.0
