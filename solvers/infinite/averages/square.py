"""The mean forces when a network learns a committee by the square loss.

The residual is then a sum over single fields, Σ v_c g(field_c). So ⟨G_i G_j⟩ is a sum of averages over four
fields, and each other force one of averages over two.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dynrep.theory import Array, Committee, NetworkModel, OrderParameters, fast_kernel

from ...shared.budget import CALL, Budget, averaging_work
from .base import Forces, has_closed_forms, is_sampled, square_gain
from .erf import erf_pairs, erf_quartets
from .examples import POINTS, examples
from .pairs import integrated_pairs, line_pairs, series_pairs
from .polynomial import Wick
from .sampled import Sampled

_ORDERS = 5, 7, 10, 14
"""Nodes in each panel of a pair's integral, by level."""
_FEW_TERMS = 10_000
"""Of four fields, up to which a Jacobian can afford their closed form."""
_TAILS = 1e-12, 1e-8
"""Of Mehler's series: where all else is exact, and beside sampled forces."""
_KERNEL_CALL, _ARCSINE, _PRODUCT = 100, 0.025, 0.004
"""The work of an evaluation that runs in kernels alone, and of a term of each closed form."""


class SquareLoss:
    def __init__(self, model: NetworkModel, budget: Budget, level: int, seed: int) -> None:
        teacher, (units, fields) = model.teacher, model.student.R0.shape
        assert isinstance(teacher, Committee)
        self._model, self._budget, self._g = model, budget, model.student.activation
        self._order, self._closed = _ORDERS[min(level, len(_ORDERS) - 1)], has_closed_forms(model)
        self._level, self._seed = level, seed
        self._tail = _TAILS[is_sampled(model)]
        self._erf = self._g.erf if not model.student.has_threshold else None
        self._wick = Wick(self._g.coefficients) if self._closed and self._g.coefficients else None
        self._sampled, self._online = None, not model.update.batch
        if is_sampled(model):  # an error in these alone cannot tell the teacher's fields apart
            rows = examples(replace(teacher, label_noise=0.0), units, POINTS * 4**level, [seed, level])
            self._sampled = Sampled(model.student, budget, rows, rows[:, :POINTS])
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
        self._quartets = np.zeros((units, units))
        mean, _, square = self._g.moments(0.0, teacher.spread)
        self._labels = float(fields * square + fields * (fields - 1) * mean**2)  # ⟨(Σ g(y_n))²⟩

    def __call__(self, t: float, state: OrderParameters, rough: bool = False) -> Array:
        (R, Delta, a, b), C = state, self._C
        _describe_fields(R, Delta, a, b, self._task[1], C, self._mean, self._form)
        if not self._find_pairs():
            return self._all_sampled(t, state, rough)
        if rough and self._online and not (self._closed and self._terms < _FEW_TERMS):
            _uncorrelated_quartets(self._pairs, self._form, self._labels, self._quartets)
        elif self._closed and self._online:
            self._find_quartets()
        else:
            self._quartets[:] = 0.0
        joined = np.empty((len(a), len(C) + len(a) + 2))
        _assemble(R, a, self._task, self._pairs, self._quartets, joined)
        if self._sampled is not None and not rough:
            Forces.of(joined).Z[:] += Forces.of(self._sampled(t, state)).Z
        return joined

    @cached_property
    def _all_sampled(self) -> Sampled:
        return Sampled.of(self._model, self._budget, self._level, self._seed)

    def _find_pairs(self) -> bool:
        """False if a smooth g has become too sharp for its series, where sampling costs less than nesting."""
        g, C, mean, pairs = self._g, self._C, self._mean, self._pairs
        if self._erf:
            erf_pairs(C, *self._erf, pairs)
            self._budget.left -= _KERNEL_CALL + pairs.size / 8
        elif self._wick:
            self._wick.pairs(C, mean, pairs)
            self._budget.left -= CALL / 2
        elif g.slopes and not self._model.student.has_threshold:
            line_pairs(C, g.slopes, pairs)
            self._budget.left -= CALL / 2
        elif not g.breakpoints and (terms := series_pairs(C, mean, g, self._tail, pairs)):
            self._budget.left -= 2 * CALL + terms * (25 + pairs.size / 10)
        elif not g.breakpoints and self._sampled:
            self._budget.left -= 2 * CALL
            return False
        else:
            nodes = integrated_pairs(C, mean, g, self._order, pairs)
            self._budget.left -= 3 * CALL + 2 * nodes * averaging_work(g.function, self._order)
        return True

    def _find_quartets(self) -> None:
        if self._erf:
            erf_quartets(self._C, self._form, *self._erf, self._work, self._quartets)
            self._budget.left -= _ARCSINE * self._terms
        elif self._wick:
            products = self._wick.quartets(self._C, self._mean, self._form, self._quartets)
            self._budget.left -= 2 * CALL + _PRODUCT * products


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
def _uncorrelated_quartets(pairs: Array, form: Array, labels: float, out: Array) -> None:
    """⟨g′_i g′_j⟩ times the mean squared residual, which is near enough for a Jacobian."""
    units, square = len(out), labels
    for i in range(units):
        for c in range(len(form)):
            square += (1 + (c >= units)) * form[i, c] * pairs[0, i, c]
    for i in range(units):
        for j in range(units):
            out[i, j] = square * pairs[1, i, j]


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
