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

from dynrep.theory import Array, Rule, UnitModel, fast_kernel, kernel, rule_over

# The steps are stable if an example's own kick is weighted by more than ½ (continuous part) or ¾ (stuck
# fields) of the largest eigenvalue of the overlaps, which for kN examples is (1 + √k)².
_CONTINUOUS_WEIGHT, _STUCK_WEIGHT = 0.55, 0.8
_CROWD = 0.3  # per weight: so many fields landing at once push each other as stuck ones do
_LANDING = 2  # steps that a field takes to land and to find its force; it is followed exactly meanwhile


class Pieces(NamedTuple):
    """The rule for each example, as [breakpoint, example]."""

    rule: int
    z: Array
    points: Array
    values: Array  # of the continuous part
    drops: Array  # G below less G above


class State(NamedTuple):
    continuous: Array  # [example]
    shares: Array  # [breakpoint, example]: of the step that is spent below it
    stuck_for: NDArray[np.int32]  # [breakpoint, example], in steps
    negative: Array  # [example]: the share of the step that is spent at x < 0


class Secant(NamedTuple):
    """Two fields between which the solution lies, and the continuous part of G at each."""

    start: Array
    G_start: Array
    end: Array
    G_end: Array


class Forces:
    """`g` is the mean force over the latest step."""

    def __init__(self, model: UnitModel, x: Array, z: Array, mass: Array) -> None:
        self._alpha, self._jumps, self._mass = model.alpha, model.rule.jumps, mass
        self._pieces = pieces = _pieces(model.rule, z)
        shares, stuck_for = (x < pieces.points).astype(float), np.zeros(pieces.points.shape, np.int32)
        self._state = State(np.empty(len(z)), shares, stuck_for, np.empty(len(z)))
        self._secant = Secant(*np.empty((4, len(z))))
        _continuous_part(pieces, self._jumps, x, self._state.continuous)
        self.g = np.empty(len(z))
        self._moving = self._landing = 0.0  # shares of the examples, in the last step

    def update(self, x: Array, move: Array, step: float) -> float:
        """Find `g`, given how far the fields would `move` under the last forces. Returns Et over the step."""
        pieces, state, own = self._pieces, self._state, step / self._alpha
        stiffness = own * _CONTINUOUS_WEIGHT * (1 + self._alpha**0.5) ** 2
        _bracket(pieces, self._jumps, state.continuous, x, move, stiffness, self._secant)
        _relax(self._secant, state, x, move, stiffness)
        if self._jumps:
            inertia = max(_STUCK_WEIGHT * (1 + (self._alpha * self._moving) ** 0.5) ** 2, 1.0)
            crowded = min(self._alpha * self._landing / _CROWD, 1.0) ** 2
            self._moving, self._landing = _cross(
                pieces, state, x, move, own, inertia, 1 + crowded * (inertia - 1)
            )
        return _total(pieces, state, self._mass, self.g)

    def pinned(self, x: Array) -> Array:
        """The first fields, with those that are stuck exactly on their breakpoints."""
        shares, points = self._state.shares[:, : len(x)], self._pieces.points[:, : len(x)]
        stuck = (self._state.stuck_for[:, : len(x)] >= _LANDING) & (shares > 0) & (shares < 1)
        return np.where(stuck.any(axis=0), points.max(axis=0, where=stuck, initial=-np.inf), x)


def _pieces(rule: Rule, z: Array) -> Pieces:
    points, _, above = limits = rule.limits(z)
    values = above - (limits.drops * (points[:, None] < points)).sum(axis=1)
    return Pieces(
        rule.vector_address, z, points, np.ascontiguousarray(values), np.ascontiguousarray(limits.drops)
    )


@kernel
def _continuous_part(pieces: Pieces, jumps: bool, x: Array, out: Array) -> None:
    points, values, drops = pieces.points, pieces.values, pieces.drops
    rule_over(pieces.rule, x, pieces.z, out)
    for place in range(len(points) if jumps else 0):
        for i in range(len(x)):
            out[i] -= drops[place, i] * (x[i] < points[place, i])
    for place in range(len(points) if jumps else 0):
        for i in range(len(x)):
            if x[i] == points[place, i]:
                out[i] = values[place, i]


@kernel
def _bracket(
    pieces: Pieces, jumps: bool, g: Array, x: Array, move: Array, stiffness: float, secant: Secant
) -> None:
    """Enclose the solution for the continuous part within one smooth piece. `stiffness` is b."""
    points, values = pieces.points, pieces.values
    start, G_start, end, G_end = secant
    for i in range(len(x)):
        start[i] = x[i] + move[i] / 2
    _continuous_part(pieces, jumps, start, G_start)
    for i in range(len(x)):
        end[i] = start[i] + stiffness * (G_start[i] - g[i])
    _continuous_part(pieces, jumps, end, G_end)
    for place in range(len(points)):
        for i in range(len(x)):
            point = points[place, i]
            if (point - start[i]) * (end[i] - point) > 0:
                image = x[i] + move[i] / 2 + stiffness * (values[place, i] - g[i])
                if (image > point) == (end[i] > start[i]):
                    start[i], G_start[i] = point, values[place, i]
                else:
                    end[i], G_end[i] = point, values[place, i]


@kernel
def _relax(secant: Secant, state: State, x: Array, move: Array, stiffness: float) -> None:
    """One secant step for the continuous part. Where G rises, nothing holds the field back."""
    start, G_start, end, G_end = secant
    g, negative = state.continuous, state.negative
    along = negative  # the solution's place between start and end, until the last loop overwrites it
    for i in range(len(x)):
        shortfall = x[i] + move[i] / 2 + stiffness * (G_start[i] - g[i]) - start[i]
        span = end[i] - start[i] + stiffness * (G_start[i] - G_end[i])
        share = shortfall / span
        along[i] = min(share, 1.0) if share > 0 else 0.0
    for i in range(len(x)):
        g[i] = G_start[i] + along[i] * (G_end[i] - G_start[i])
    for i in range(len(x)):
        # The share of a straight path that lies below 0 is less noisy than the sign of its middle.
        middle = start[i] + along[i] * (end[i] - start[i])
        negative[i] = min(max(0.5 - middle / (abs(move[i]) + 1e-300), 0.0), 1.0)


@kernel
def _cross(
    pieces: Pieces, state: State, x: Array, move: Array, own: float, inertia: float, landing_inertia: float
) -> tuple[float, float]:
    """Update the share of each jump. Returns the shares of the examples that changed it, and that landed.

    A unit force moves its own field by `own`. Stuck fields all push each other, so they correct their
    shares by only 1/`inertia` of what each would need alone.
    """
    points, drops, shares, stuck_for = pieces.points, pieces.drops, state.shares, state.stuck_for
    moving = landing = 0
    for place in range(len(points)):
        for i in range(len(x)):
            push = own * drops[place, i]
            if push == 0:
                continue
            gap, share, age = points[place, i] - x[i], shares[place, i], stuck_for[place, i]
            above = move[i] - push * share
            below = above + push
            holding, trapped = (gap - above) / push, (below > 0) & (above < 0)
            rising = gap / below if below > gap else 1.0
            falling = 1 - gap / above if above < gap else 0.0
            free = share + (holding - share) / landing_inertia if trapped else rising if gap > 0 else falling
            share = share + (holding - share) / inertia if age >= _LANDING else free
            between = (share > 0) & (share < 1)
            # A field stays in this regime until it is a whole push away, or those at the edge would rattle.
            held = (holding > -1) & (holding < 2) if age else between & trapped
            stuck_for[place, i] = (age + 1) * held
            share = min(max(share, 0.0), 1.0)
            changed = share != shares[place, i]
            moving += changed
            landing += changed & (age < _LANDING)
            shares[place, i] = share
            if points[place, i] == 0:
                state.negative[i] = share
    return moving / len(x), landing / len(x)


@fast_kernel
def _total(pieces: Pieces, state: State, mass: Array, g: Array) -> float:
    z, drops, shares, negative = pieces.z, pieces.drops, state.shares, state.negative
    wrong = 0.0
    for i in range(len(g)):
        g[i] = state.continuous[i]
        wrong += mass[i] * (0.5 + (negative[i] - 0.5) * (1.0 if z[i] > 0 else -1.0))
    for place in range(len(drops)):
        for i in range(len(g)):
            g[i] += drops[place, i] * shares[place, i]
    return wrong / len(g)
