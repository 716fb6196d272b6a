"""What `trajectory` returns: the path of one run's weights, seen in a plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Scenario


@dataclass(frozen=True)
class Plane:
    """A plane in weight space, shared by trajectories that are to be drawn side by side.

    With a hidden layer, a vector of weights holds one unit after another, so it has K·N entries for N.
    """

    origin: Array
    """[N]: the mean of the trajectories' settled positions."""
    axes: Array
    """[2, N]: orthonormal directions, the one along which the paths spread most first."""
    explained: float
    """The share of the paths' mean-square distance from the origin that lies in the plane."""

    def project(self, weights: Array) -> Array:
        """[..., N] → [..., 2]."""
        return (weights - self.origin) @ self.axes.T


@dataclass(frozen=True)
class Landscape:
    """The training loss (mean loss + γJ·J/2) on a grid in the plane, as `contour(u, v, loss)` takes it."""

    u: Array
    """[columns]: positions along the first axis. All trajectories of one call have the same u and v."""
    v: Array
    """[rows]: positions along the second axis."""
    loss: Array
    """[rows, columns]"""


@dataclass(frozen=True)
class Trajectory:
    """One run, with a point for the start and one after every update (the batch flow: on a grid of times)."""

    scenario: Scenario
    n: int
    seed: int
    t: Array
    """[points]"""
    J: Array
    """[points, N]: the weights, as in `Plane`."""
    path: Array
    """[points, 2]: the weights in the plane."""
    loss: Array
    """[points]: the training loss at J itself, which may lie off the plane."""
    epoch_starts: NDArray[np.int64]
    """Indices of the points at which an epoch starts. The batch flow is marked every α units of time."""
    plane: Plane
    landscape: Landscape
    settled: Array
    """[N]: the settled position, which is the mean of J over the whole epochs in the last half of the run."""
    jitter: float
    """The mean of |J − settled|² over those epochs."""
    uphill_share: float
    """Of the updates that move J, the share that raise the training loss. It is 0 for a gradient flow."""
    limit_cycle: bool
    """Whether the run ends by repeating a closed path. A fixed point does not count."""
    period: int | None
    """The limit cycle's length in epochs."""
    diameter: float
    """The largest distance between two points of the limit cycle, or without one, of the last epoch."""
    inputs: NDArray[Any]
    """[examples, N]: the training inputs, as in `Run`."""
    G: Array
    """[points, examples]: G on every example at every point. With a hidden layer, [points, K, examples]."""

    def example_updates(self, point: int) -> Array:
        """[examples, 2]: each example's direction ξG − γJ at a point of the path, in the plane's axes.

        These are minus the single-example gradients. Their mean is minus the true gradient.
        """
        kicks = np.einsum("ke,en->ekn", np.atleast_2d(self.G[point]), self.inputs).reshape(
            len(self.inputs), -1
        )
        updates: Array = kicks - float(self.scenario.gamma) * self.J[point]
        return updates @ self.plane.axes.T
