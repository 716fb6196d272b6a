"""The share of a step for which each jump of G acts on each example.

A jump acts for the share of the step that the field spends below it. Where it pushes the field back from
both sides, the field sticks, and the share is the one that holds it in place.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, subroutine

LANDING = 2
"""Steps that a field takes to land and to find its force. It is followed exactly meanwhile."""

# The steps are stable if a stuck example's own kick is weighted by more than ¾ of the largest eigenvalue of
# the overlaps, which for kN examples is (1 + √k)².
_STUCK_WEIGHT = 0.8
_CROWD = 0.3  # per weight: so many fields landing at once push each other as stuck ones do

_CENTRING, _MOST_OFFSET = 0.2, 0.25
"""Stuck fields trail their jump while their shares drift, which acts like a small margin. So they aim at an
offset, which each step corrects by this share of their mean distance. Both are measured in pushes."""

_FAR = 3.0  # pushes: a field further from its jump was not held, but has lost its push

_FULL = 0.5, 0.75
"""As the stuck fields per weight approach 1, their slowest motion loses its damping, and that correction
would excite it. It fades out between these."""


class Jumps(NamedTuple):
    """Each as [breakpoint, example]."""

    points: Array
    drops: Array  # G below less G above
    slides: Array  # how far the points move in the step; it has no rows if they stay
    shares: Array  # of the step that is spent below the point
    stuck_for: NDArray[np.float32]  # in steps

    @classmethod
    def at(cls, points: Array, drops: Array, x: Array) -> "Jumps":
        """For fields that have not moved yet."""
        shares, stuck_for = (x < points).astype(float), np.zeros(points.shape, np.float32)
        return cls(points, drops, np.zeros((0, len(x))), shares, stuck_for)


class Reach(NamedTuple):
    """How far a unit force moves the fields in a step."""

    own: float
    """On one example, its own field."""
    common: float
    """On all examples, all fields: through a threshold or the clusters."""
    head: float
    """Likewise through a, for units whose g is 1."""
    implicit: float
    """What the continuous part of G takes its own effect to be."""
    peak: float
    """The largest eigenvalue's part in the pushes between examples, relative to isotropic inputs."""
    directions: float
    """Per example. In a finite sample a field also moves itself by chance, in proportion to them."""


class Gains(NamedTuple):
    own: float
    """How far a unit force moves its own field. Times a jump's drop it is a push."""
    stuck: float
    """Stuck fields all push each other, so they make only this share of the correction that each needs."""
    landing: float
    offset: float
    """Where stuck fields aim, toward the side of the label."""


class Regulator:
    """Chooses each step's gains from the counts of the step before."""

    def __init__(self, alpha: float) -> None:
        self._alpha, self._offset, self._moving, self._landing = alpha, 0.0, 0.0, 0.0

    def gains(self, reach: Reach) -> Gains:
        own, common, crowd = reach.own, reach.common, self._alpha * reach.peak
        alone = 1 + self._alpha * reach.directions
        largest = (alone**0.5 + (crowd * self._moving) ** 0.5) ** 2 + self._moving * common / own
        inertia = max(_STUCK_WEIGHT * largest, alone)
        crowded = min(self._landing * (crowd + common / own) / _CROWD, 1.0) ** 2
        return Gains(own, 1 / inertia, 1 / (alone + crowded * (inertia - alone)), self._offset)

    def count(self, moving: float, landing: float, stuck: float, distance: float) -> None:
        """Take the means of what `cross` adds up."""
        trust = min(max((_FULL[1] - self._alpha * moving) / (_FULL[1] - _FULL[0]), 0.0), 1.0)
        offset = trust * (self._offset - _CENTRING * distance / stuck) if stuck else 0.0
        self._offset, self._moving, self._landing = (
            min(max(offset, -_MOST_OFFSET), _MOST_OFFSET),
            moving,
            landing,
        )


@subroutine
def cross(
    jumps: Jumps,
    gains: Gains,
    first: int,
    x: Array,
    z: Array,
    leverage: Array,
    move: Array,
    g: Array,
    room: Array,
    sums: Array,
) -> None:
    """Update the shares of the examples from `first` on, and add their jumps to `g`.

    `leverage` scales each example's effect on its own field. Adds up the fields that changed a share, those
    that landed, those that are stuck, and their distances.
    """
    found, ages, gaps, moves = room[0], room[1], room[2], room[3]
    for place in range(len(jumps.points)):
        points, drops = jumps.points[place, first:], jumps.drops[place, first:]
        shares, stuck_for = jumps.shares[place, first:], jumps.stuck_for[place, first:]
        for i in range(len(x)):
            gaps[i], moves[i] = points[i] - x[i], move[i]
        if len(jumps.slides):
            for i, slide in enumerate(jumps.slides[place, first : first + len(x)]):
                gaps[i], moves[i] = gaps[i] - slide / 2, moves[i] - slide
        for i in range(len(x)):
            side = 1.0 if z[i] > 0 else -1.0
            found[i], ages[i], gaps[i] = _share(
                gaps[i], moves[i], drops[i] * leverage[i], shares[i], stuck_for[i], side, gains
            )
        moving = landing = stuck = 0
        for i in range(len(x)):
            changed, gap = found[i] != shares[i], gaps[i]
            held = (stuck_for[i] >= LANDING) & (shares[i] > 0) & (shares[i] < 1)
            moving += changed
            landing += changed & (stuck_for[i] < LANDING)
            stuck += held
            gaps[i] = gap if held else 0.0
        distance = 0.0
        for i in range(len(x)):
            shares[i], stuck_for[i] = found[i], ages[i]
        for i in range(len(x)):
            g[i] += drops[i] * found[i]
            distance -= gaps[i]
        for index, count in enumerate((moving, landing, stuck)):
            sums[index] += count
        sums[3] += distance


@subroutine
def _share(
    gap: float, move: float, drop: float, last: float, age: float, side: float, gains: Gains
) -> tuple[float, float, float]:
    """For a field that is `gap` below a jump: its new share and age, and its gap in pushes, times `side`."""
    push = gains.own * drop
    above, inverse = move - push * last, 1 / push
    below = above + push
    holding, trapped = (gap - above) * inverse + side * gains.offset, (below > 0) & (above < 0)
    reach = gap / (below if gap > 0 else above)
    rising, falling = reach if below > gap else 1.0, 1 - reach if above < gap else 0.0
    crossing, stuck = rising if gap > 0 else falling, (age >= LANDING) & (push > 0)
    relaxed = last + (holding - last) * (gains.stuck if stuck else gains.landing)
    share = relaxed if stuck | trapped else crossing
    # A field stays in this regime until it is a whole push away, or those at the edge would rattle.
    staying, caught = (holding > -1) & (holding < 2), (share > 0) & (share < 1) & trapped
    held = (staying & (age > 0) & (push > 0)) | (caught & (age == 0))
    share = min(max(share, 0.0), 1.0) if push != 0 else 1.0 if gap > 0 else 0.0
    distance = min(max(gap * inverse, -_FAR), _FAR) if push > 0 else 0.0
    return share, age + 1 if held else 0.0, side * distance
