"""The mean forces when a network learns a committee by the square loss.

The residual is then a sum over single fields, Σ v_c g(field_c). So ⟨G_i G_j⟩ is a sum of averages over four
fields, and each other force one of averages over two.
"""

import numpy as np

from dynrep.theory import Array, Committee, NetworkModel, OrderParameters, fast_kernel

from ...shared.budget import CALL, Budget, averaging_work
from .base import Forces, has_closed_forms, square_gain
from .erf import erf_pairs, erf_quartets
from .pairs import integrated_pairs, line_pairs, series_pairs
from .polynomial import polynomial_quartets
from .sampled import Sampled

_ORDERS = 5, 7, 10, 14
"""Nodes in each panel of a pair's integral, by level."""
_CHEAP = 10_000
"""So few terms of four fields cost less than leaving them out of a Jacobian does."""
_KERNEL_CALL, _ARCSINE, _PRODUCT = 500, 0.025, 0.004
"""The work of an evaluation that runs in kernels alone, and of a term of each closed form."""


class SquareLoss:
    def __init__(self, model: NetworkModel, budget: Budget, level: int, seed: int) -> None:
        teacher, (units, fields) = model.teacher, model.student.R0.shape
        assert isinstance(teacher, Committee)
        self._model, self._budget, self._g = model, budget, model.student.activation
        self._order, self._closed = _ORDERS[min(level, len(_ORDERS) - 1)], has_closed_forms(model)
        self._erf = self._g.erf if not model.student.has_threshold else None
        self._sampled = None if self._closed or model.update.batch else Sampled(model, budget, level, seed)
        self._task = square_gain(model), 1 - 2 * teacher.output_noise, teacher.label_noise**2
        count = units + fields
        self._terms = (units * count) ** 2 / 2
        # The teacher's entries of these never change.
        self._C, self._mean, self._form = (
            teacher.spread**2 * np.eye(count),
            np.zeros(count),
            np.ones((count, count)),
        )
        self._pairs, self._work = np.zeros((4, units, count)), np.empty((3, count))
        self._quartets, self._noise = np.zeros((units, units)), np.zeros((units, units))

    def __call__(self, t: float, state: OrderParameters, rough: bool = False) -> Array:
        """A `rough` call keeps the last averages over four fields, unless they are cheap."""
        (R, Delta, a, b), C = state, self._C
        _describe_fields(R, Delta, a, b, self._task[1], C, self._mean, self._form)
        self._find_pairs()
        if self._closed and not self._model.update.batch and (not rough or self._terms < _CHEAP):
            self._find_quartets()
        joined = np.empty((len(a), len(C) + len(a) + 2))
        _assemble(R, a, self._task, self._pairs, self._quartets, joined)
        if self._sampled is not None:
            if not rough:
                self._noise = Forces.of(self._sampled(t, state)).Z
            Forces.of(joined).Z[:] = self._noise
        return joined

    def _find_pairs(self) -> None:
        g, C, mean, pairs = self._g, self._C, self._mean, self._pairs
        if self._erf:
            erf_pairs(C, *self._erf, pairs)
            self._budget.left -= _KERNEL_CALL + pairs.size / 8
        elif g.slopes and not self._model.student.has_threshold:
            line_pairs(C, g.slopes, pairs)
            self._budget.left -= CALL / 2
        elif not g.breakpoints and series_pairs(C, mean, g, pairs):
            self._budget.left -= CALL + 4 * pairs.size
        else:
            nodes = integrated_pairs(C, mean, g, self._order, pairs)
            self._budget.left -= 3 * CALL + nodes * averaging_work(g.function, self._order)

    def _find_quartets(self) -> None:
        if self._erf:
            erf_quartets(self._C, self._form, *self._erf, self._work, self._quartets)
            self._budget.left -= _ARCSINE * self._terms
        else:
            coefficients = np.array(self._g.coefficients)
            polynomial_quartets(self._C, self._mean, self._form, coefficients, self._quartets)
            self._budget.left -= CALL * len(self._quartets) + _PRODUCT * len(coefficients) ** 4 * self._terms


@fast_kernel
def _describe_fields(
    R: Array, Delta: Array, a: Array, b: Array, kept: float, C: Array, mean: Array, form: Array
) -> None:
    """The units' entries of the fields' covariance and mean, and of the mean of v_c v_d over label flips."""
    units, fields = R.shape
    for i in range(units):
        mean[i] = b[i]
        for j in range(units):
            total = Delta[i, j]
            for n in range(fields):
                total += R[i, n] * R[j, n]
            C[i, j], form[i, j] = total, a[i] * a[j]
        for n in range(fields):
            C[i, units + n] = C[units + n, i] = R[i, n]
            form[i, units + n] = form[units + n, i] = -kept * a[i]


@fast_kernel
def _assemble(
    R: Array, a: Array, task: tuple[float, float, float], pairs: Array, quartets: Array, joined: Array
) -> None:
    """The task is c in G = c(z − x), the mean sign of a label's flip, and the label noise's variance."""
    (gain, kept, noise), (units, fields) = task, R.shape
    for i in range(units):
        own, head, bend, bias = gain * a[i], 0.0, 0.0, 0.0
        for c in range(units + fields):
            v = -a[c] if c < units else kept
            head, bend, bias = head + v * pairs[0, i, c], bend + v * pairs[2, i, c], bias + v * pairs[3, i, c]
        joined[i, -2], joined[i, -1] = gain * head, own * bias
        for n in range(fields):
            joined[i, n] = own * kept * pairs[1, i, units + n]
        for j in range(units):
            slope = own * (bend * (i == j) - a[j] * pairs[1, i, j])
            joined[i, fields + j] = slope
            joined[i, fields + units + j] = own * gain * a[j] * (quartets[i, j] + noise * pairs[1, i, j])
            for n in range(fields):  # by Stein's lemma, through x_j's share of y_n
                joined[i, n] += slope * R[j, n]
