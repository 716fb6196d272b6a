"""How accurately each level of refinement takes its steps and resolves the spectrum."""

from typing import NamedTuple

from dynrep.theory import Array, Model, UnitModel

from ..averages.base import by_quadrature, is_sampled, square_gain
from ..one_unit import STEPS_PER_WIDTH, most_signal, step_tol


class Tolerances(NamedTuple):
    step: float
    """The error of a step, relative to the weights' size."""
    variance: float
    """The absolute error of an entry of D. It is tighter, since a small Eg is about as small as Δ."""
    increment: float
    """Of the Jacobian's differences. It must be well above the averages' noise."""
    jitters: bool = False
    """Whether the rates change a little whenever a random point crosses a jump."""


_EXACT = Tolerances(1e-6, 1e-11, 1e-6), 0.03
"""At the first level, and the factor on a step's errors at each further one."""
_UNIT = Tolerances(1e-6, 1e-8, 1e-6), 0.04
"""For one unit with a spectrum. Each fast level would otherwise be followed far past its share of Δ."""
_SMOOTH = Tolerances(1e-5, 1e-9, 1e-6), 0.2
"""Where random points or a network's levels set the accuracy. Neither gains more than this factor."""
_JUMPING_NOISE = Tolerances(2e-4, 2e-6, 1e-5, jitters=True), 0.4
"""Where only ⟨G_i G_j⟩ is sampled. Steps must not follow the jitter, which falls about this fast."""
_JUMPING = Tolerances(3e-4, 1e-5, 1e-2, jitters=True), 0.4
"""A Jacobian's differences must reach across the jumps of many points."""
_JUMPING_LEVELS = Tolerances(2e-3, 2e-4, 1e-2, jitters=True), 0.4
"""With a spectrum, the fast levels follow the jitter where slower ones would average it out."""
_LEAST_TOL, _LEAST_VARIANCE = 1e-12, 1e-14
"""Rounding allows no less, since the forces are differences."""
_JITTERING_WIDTH = 30
"""As `STEPS_PER_WIDTH`, for the loose and explicit steps that follow sampled jumps."""
_LEVELS_TOL, _LEVELS_GAIN = 0.3, 0.15
"""The error of the spectrum's levels as a share of the aim, and its factor at each refinement."""
_HORIZON, _HORIZON_GAIN = 1e3, 100
"""Likewise for the loss's curvature, up to which the levels follow the smallest eigenvalues."""


def spectrum_levels(model: Model, aim: float, end: float, level: int) -> Array:
    horizon = float(model.update.schedule.integral(end)) * _HORIZON * _HORIZON_GAIN**level
    return model.inputs.levels(max(aim * _LEVELS_TOL * _LEVELS_GAIN**level, _LEAST_TOL), horizon)


def tolerances_of(model: Model, level: int) -> Tolerances:
    isotropic, sampled = model.inputs.isotropic, is_sampled(model)
    kind = _UNIT if by_quadrature(model) else _EXACT if isotropic and not sampled else _SMOOTH
    if sampled and _jumps(model):
        kind = _JUMPING_NOISE if square_gain(model) else _JUMPING if isotropic else _JUMPING_LEVELS
    (step, variance, increment, jitters), factor = kind
    gain = factor**level
    step *= gain
    if isinstance(model, UnitModel) and by_quadrature(model):  # its averages may be less accurate than that
        step = max(step, step_tol(model, level))
    return Tolerances(max(step, _LEAST_TOL), max(variance * gain, _LEAST_VARIANCE), increment, jitters)


def _jumps(model: Model) -> bool:
    return model.rule.jumps or (model.student.activation is not None and model.student.activation.jumps)


def blur_of(model: Model, tolerances: Tolerances) -> float:
    """The least Δ/Q that the averages see. Without on-line noise, all fields can gather on a jump."""
    if isinstance(model, UnitModel) and by_quadrature(model):
        return most_signal(model, tolerances.step) ** -2
    width = tolerances.step * (_JITTERING_WIDTH if tolerances.jitters else STEPS_PER_WIDTH)
    return width**2 if model.update.batch and _jumps(model) else 0.0
