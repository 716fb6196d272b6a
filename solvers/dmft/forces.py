"""The force G on each example over one batch step.

G is split into a continuous part and one step function for each jump.

The continuous part solves g = G(x̂ + b·(g − g_last)), where x̂ is the field extrapolated to the step's middle.
That correction is of second order in the step, and keeps a step of any length stable.

A jump acts for the share of the step that the field spends below it. Where it pushes the field back from
both sides, the field sticks, and the share is the one that holds it in place.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Model, kernel, rule_over

# The steps are stable if an example's own kick is weighted by more than ½ (continuous part) or ¾ (stuck
# fields) of the largest eigenvalue of the overlaps, which for kN examples is (1 + √k)².
_CONTINUOUS_WEIGHT, _STUCK_WEIGHT = 0.55, 0.8
_LANDING = 2  # steps that a field takes to land and to find its force; it is followed exactly meanwhile


class Pieces(NamedTuple):
    """The rule for each example, with a column for each breakpoint."""

    rule: int
    z: Array
    points: Array
    values: Array  # of the continuous part
    drops: Array  # G below less G above


class State(NamedTuple):
    continuous: Array  # [example]
    shares: Array  # [example, breakpoint]: of the step that is spent below it
    stuck_for: NDArray[np.int32]  # [example, breakpoint], in steps
    negative: Array  # [example]: the share of the step that is spent at x < 0
    scratch: Array  # [3, example]


class Forces:
    """`g` is the mean force over the latest step."""

    def __init__(self, model: Model, x: Array, z: Array) -> None:
        self._alpha, self._jumps = model.alpha, model.rule.jumps
        points = np.array(model.rule.breakpoints(z), float)
        points[:, 1:][points[:, 1:] == points[:, :-1]] = np.inf
        finite = np.where(np.isfinite(points), points, 0.0)
        margin = 1e-12 * np.abs(finite) + 1e-200
        below, above = (model.rule(finite + side * margin, z[:, None]) for side in (-1, 1))
        real = np.isfinite(points) & (np.abs(below - above) > 1e-9 * (1 + np.abs(finite)))
        drops = np.where(real, below - above, 0.0)
        values = above - (drops[:, None, :] * (finite[:, :, None] < points[:, None, :])).sum(axis=2)
        self._pieces = Pieces(model.rule.vector_address, z, points, np.ascontiguousarray(values), drops)
        self._state = State(
            np.empty(len(z)),
            1.0 * (x[:, None] < points),
            np.zeros(points.shape, np.int32),
            np.empty(len(z)),
            np.empty((3, len(z))),
        )
        _continuous_part(self._pieces, x, self._state.continuous)
        self.g = np.empty(len(z))
        self._stuck_share = 0.0

    def update(self, x: Array, move: Array, step: float) -> float:
        """Find `g`, given how far the fields would `move` under the last forces. Returns Et over the step."""
        own = step / self._alpha
        _relax(self._pieces, self._state, x, move, own * _CONTINUOUS_WEIGHT * (1 + self._alpha**0.5) ** 2)
        if self._jumps:
            inertia = max(_STUCK_WEIGHT * (1 + (self._alpha * self._stuck_share) ** 0.5) ** 2, 1.0)
            self._stuck_share = _cross(self._pieces, self._state, x, move, own, inertia)
        return _total(self._pieces, self._state, self.g)

    def pinned(self, x: Array) -> Array:
        """The first fields, with those that are stuck exactly on their breakpoints."""
        shares = self._state.shares[: len(x)]
        stuck = (self._state.stuck_for[: len(x)] > 1) & (shares > 0) & (shares < 1)
        return np.where(
            stuck.any(axis=1), self._pieces.points[: len(x)].max(1, where=stuck, initial=-np.inf), x
        )


@kernel
def _continuous_part(pieces: Pieces, x: Array, out: Array) -> None:
    points, values, drops = pieces.points, pieces.values, pieces.drops
    rule_over(pieces.rule, x, pieces.z, out)
    for i in range(len(x)):
        for place in range(points.shape[1]):
            out[i] -= drops[i, place] * (x[i] < points[i, place])
        for place in range(points.shape[1]):
            if x[i] == points[i, place]:
                out[i] = values[i, place]


@kernel
def _relax(pieces: Pieces, state: State, x: Array, move: Array, stiffness: float) -> None:
    """Solve for the continuous part by one secant step within a smooth piece. `stiffness` is b."""
    points, values, g, negative = pieces.points, pieces.values, state.continuous, state.negative
    trial, first, second = state.scratch[0], state.scratch[1], state.scratch[2]
    for i in range(len(x)):
        trial[i] = x[i] + move[i] / 2
    _continuous_part(pieces, trial, first)
    for i in range(len(x)):
        trial[i] += stiffness * (first[i] - g[i])
    _continuous_part(pieces, trial, second)
    for i in range(len(x)):
        middle = x[i] + move[i] / 2
        base = middle - stiffness * g[i]
        start, G_start, end, G_end = middle, first[i], trial[i], second[i]
        for place in range(points.shape[1]):
            point, value = points[i, place], values[i, place]
            if (point - start) * (end - point) > 0:
                if (base + stiffness * value - point) * (end - start) > 0:
                    start, G_start = point, value
                else:
                    end, G_end = point, value
        span = end - start + stiffness * (G_start - G_end)
        share = (base + stiffness * G_start - start) / span if span != 0 else 0.0
        share = min(max(share, 0.0), 1.0)  # where G rises, nothing holds the field back
        g[i] = G_start + share * (G_end - G_start)
        # The share of a straight path that lies below 0 is less noisy than the sign of its middle.
        middle = start + share * (end - start)
        negative[i] = min(max(0.5 - middle / (abs(move[i]) + 1e-300), 0.0), 1.0)


@kernel
def _cross(pieces: Pieces, state: State, x: Array, move: Array, own: float, inertia: float) -> float:
    """Update the share of each jump. Returns the share of the examples that are stuck.

    A unit force moves its own field by `own`. Stuck fields all push each other, so they correct their
    shares by only 1/`inertia` of what each would need alone.
    """
    points, drops, shares, stuck_for = pieces.points, pieces.drops, state.shares, state.stuck_for
    stuck = 0
    for i in range(len(x)):
        for place in range(points.shape[1]):
            push = own * drops[i, place]
            if push == 0:
                continue
            gap, share = points[i, place] - x[i], shares[i, place]
            above = move[i] - push * share
            below = above + push
            holding = (gap - above) / push
            if stuck_for[i, place] >= _LANDING:
                share += (holding - share) / inertia
            elif below > 0 > above:
                share = holding
            elif gap > 0:
                share = gap / below if below > gap else 1.0
            else:
                share = 1 - gap / above if above < gap else 0.0
            # A field stays in this regime until it is a whole push away, or those at the edge would rattle.
            held = -1 < holding < 2 if stuck_for[i, place] else 0 < share < 1 and below > 0 > above
            stuck_for[i, place] = stuck_for[i, place] + 1 if held else 0
            stuck += held and 0 < share < 1
            shares[i, place] = min(max(share, 0.0), 1.0)
            if points[i, place] == 0:
                state.negative[i] = shares[i, place]
    return stuck / len(x)


@kernel
def _total(pieces: Pieces, state: State, g: Array) -> float:
    z, drops, shares, negative = pieces.z, pieces.drops, state.shares, state.negative
    wrong = 0.0
    for i in range(len(g)):
        g[i] = state.continuous[i]
        for place in range(drops.shape[1]):
            g[i] += drops[i, place] * shares[i, place]
        wrong += negative[i] if z[i] > 0 else 1 - negative[i]
    return wrong / len(g)
