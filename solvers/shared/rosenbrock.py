"""One step of ROS34PW2 (Rang & Angermann, BIT 45, 2005).

It is a W-method: third order whatever stands in for the Jacobian, and L-stable for the part that does.
"""

from collections.abc import Callable

import numpy as np

from dynrep.theory import Array

DIAGONAL = 0.435866521508459
_EXPLICIT = np.array(
    [
        [0.0, 0.0, 0.0, 0.0],
        [0.87173304301691801, 0.0, 0.0, 0.0],
        [0.84457060015369423, -0.11299064236484185, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
    ]
)
_IMPLICIT = np.array(
    [
        [DIAGONAL, 0.0, 0.0, 0.0],
        [-0.87173304301691801, DIAGONAL, 0.0, 0.0],
        [-0.90338057013044082, 0.054180672388095326, DIAGONAL, 0.0],
        [0.24212380706095346, -1.2232505839045147, 0.54526025533510214, DIAGONAL],
    ]
)
_THIRD_ORDER = np.array([0.24212380706095346, -1.2232505839045147, 1.5452602553351020, DIAGONAL])
_SECOND_ORDER = np.array([0.37810903145369372, -0.096042292212423178, 0.5, 0.21793326075422950])

# The equivalent form that needs no product with the Jacobian (Hairer & Wanner II, section IV.7).
_INVERSE = np.linalg.inv(_IMPLICIT)
_TIMES = _EXPLICIT.sum(axis=1).tolist()
_ADVANCE = _EXPLICIT @ _INVERSE
_CARRY = -DIAGONAL * _INVERSE
_RESULT = _THIRD_ORDER @ _INVERSE
_ERROR = (_THIRD_ORDER - _SECOND_ORDER) @ _INVERSE


def rosenbrock_step(
    rate: Callable[[float, Array], Array],
    solve: Callable[[Array], object],
    t: float,
    state: Array,
    first_rate: Array,
    dt: float,
) -> tuple[Array, Array]:
    """The state at t + dt and its error estimate. `solve` applies (1 − DIAGONAL·dt·J)⁻¹ in place."""
    stages = np.empty((4, state.size))
    stages[0] = DIAGONAL * dt * first_rate
    solve(stages[0])
    for k in range(1, 4):
        slope = rate(t + _TIMES[k] * dt, state + _ADVANCE[k, :k] @ stages[:k])
        stages[k] = DIAGONAL * dt * slope + _CARRY[k, :k] @ stages[:k]
        solve(stages[k])
    return state + _RESULT @ stages, _ERROR @ stages
