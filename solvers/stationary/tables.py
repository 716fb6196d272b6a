"""Gaussian moments of a function of (h, z) at many nodes, from a table where its form allows one."""

from collections.abc import Callable
from typing import Literal, Protocol, cast

import numpy as np

from dynrep.theory import Array, Rule, gaussian_moments

Moments = tuple[Array, Array, Array]
Form = Literal["sign", "residual"]
"""A function may need only the sign of z, or only the residual x − z."""

_CHUNK = 4096
"""Nodes whose integrals over h are in memory together."""
_LEAST_ORDER = 6
"""Of the integral over h. It is cheaper to make accurate than those over the teacher's fields."""
_DEGREE = 5
"""Of the splines through a table."""
_PROBES = np.append(np.sinh(np.linspace(-5.1, 5.3, 40)), 0.0)


class Piecewise(Protocol):
    def __call__(self, h: Array, z: Array) -> Array: ...

    def cuts(self, z: Array) -> Array: ...


def form_of(function: Rule) -> Form | None:
    if function.sign_only:
        return "sign"
    x, z = _PROBES[:-1, None] + 0.123, _PROBES
    with np.errstate(all="ignore"):
        shifts = np.allclose(function(x + z, z), function(x, 0 * z), rtol=1e-10, atol=0)
    return "residual" if shifts and not function.z_breakpoints else None


def moments(function: Piecewise, form: Form | None, mean: Array, sd: float, z: Array, order: int) -> Moments:
    """As `gaussian_moments`. With a `form`, they vary with one number, and smoothly on the scale of `sd`."""
    order = max(order, _LEAST_ORDER)

    def direct(mean: Array, z: Array) -> Array:
        parts = (slice(start, start + _CHUNK) for start in range(0, len(z), _CHUNK))
        spread = np.asarray(sd)
        return np.hstack(
            [gaussian_moments(function, function.cuts(z[i]), mean[i], spread, z[i], order) for i in parts]
        )

    if form is not None:
        mean, z = (mean, np.sign(z)) if form == "sign" else (mean - z, np.zeros_like(z))
        # A table has `order` points per standard deviation, and must be much shorter than the nodes.
        if 4 * (np.ptp(mean) * order / sd + 2 * _DEGREE) < len(mean):
            return cast(Moments, tuple(_interpolated(direct, mean, z, sd / order)))
    return cast(Moments, tuple(direct(mean, z)))


def _interpolated(direct: Callable[[Array, Array], Array], mean: Array, z: Array, spacing: float) -> Array:
    from scipy.interpolate import make_interp_spline  # slow to import, and small jobs do without it

    place = (mean - mean.min()) / spacing
    grid, found = np.arange(-_DEGREE, place.max() + _DEGREE), np.empty((3, len(z)))
    for label in -1.0, 0.0, 1.0:
        if (chosen := z == label).any():
            table = direct(mean.min() + spacing * grid, np.full(len(grid), label))
            found[:, chosen] = make_interp_spline(grid, table, _DEGREE, axis=1, check_finite=False)(
                place[chosen]
            )
    return found
