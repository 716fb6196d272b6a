"""Averages over examples whose field is Gaussian about Ry, as it is before the student has seen them."""

from typing import Protocol

import numpy as np

from dynrep.theory import Array, PerceptronModel, normal_density, panels

_CUTS = np.array([0.0, 0.8, 1.8, 3.2, 5.0, 7.5])
_SEARCH = np.linspace(1e-9, _CUTS[-1], 16)
_LEVELS = np.array([-6.0, -3.0, -1.0, 1.0, 3.0, 6.0])[:, None, None]


class Response(Protocol):
    """A function of the field, as `Rule` is."""

    def cuts(self, z: Array) -> Array: ...

    def gaussian_averages(
        self, mean: Array, sd: Array, z: Array, order: int
    ) -> tuple[Array, Array, Array]: ...


def fresh_averages(
    response: Response, model: PerceptronModel, R: float, Delta: float, order: int
) -> tuple[float, float, float]:
    """W = ⟨yG⟩, d = ⟨(x − Ry)G⟩ and Z = ⟨G²⟩, where G is a `response` with the rule's symmetries.

    Given the teacher's noisy field, x and y are jointly Gaussian, so one integral is left to quadrature.
    """
    rule, teacher = model.rule, model.teacher
    slope, y_sd = teacher.given_field()
    sd = (Delta + (R * y_sd) ** 2) ** 0.5
    cuts, parts = _CUTS, []
    if last := teacher.last_breakpoint(rule):  # the tail beyond it is resolved like a whole Gaussian
        cuts = np.union1d(_CUTS, np.hypot(last, _CUTS[[0, 2, 3, 4, 5]]))
    for side in (1.0,) if model.mirrored else (1.0, -1.0):
        for flip, chance in (1.0, 1 - teacher.output_noise), (-1.0, teacher.output_noise):
            if chance:
                to_z = side * flip * teacher.spread
                gaps = (side * slope * R * _SEARCH[:, None] - response.cuts(to_z * _SEARCH)) / sd
                breaks = np.minimum(np.divide(rule.z_breakpoints, teacher.spread), cuts[-1])
                size, weight = panels(np.unique(np.concatenate([cuts, breaks, _crossings(gaps)])), order)
                parts.append([side * size, to_z * size, chance * weight])
    field, z, weight = np.concatenate(parts, axis=1)
    weight *= normal_density(field) * (2 if model.mirrored else 1)
    first, tilted, second = response.gaussian_averages(slope * R * field, np.asarray(sd), z, order)
    derivative = weight @ tilted / sd  # ⟨∂G/∂x⟩, by Stein's lemma
    return weight @ (slope * field * first) + R * y_sd**2 * derivative, Delta * derivative, weight @ second


def _crossings(gaps: Array) -> Array:
    """Where the mean field passes a cut of the response. `gaps` is their distance, in standard deviations."""
    gaps = np.clip(gaps, -1e150, 1e150) - _LEVELS
    level, point, cut = np.nonzero(gaps[:, :-1] * gaps[:, 1:] < 0)
    before, after = gaps[level, point, cut], gaps[level, point + 1, cut]
    per_sd = (_SEARCH[1] - _SEARCH[0]) / np.abs(after - before)
    # The integrand is smooth on that scale, so crossings that are closer than it can share a cut.
    crossings: Array = per_sd * np.round(_SEARCH[point] / per_sd + np.abs(before))
    return crossings.clip(max=_CUTS[-1])
