"""The averages for polynomial units, in closed form.

By Wick's theorem, the mean of a product of functions of normal fields is a sum over the numbers m of links
between each two fields. A term is the product of C^m/m! over the pairs, and of each function's mean
derivative, of the order that its links give.
"""

import math
from itertools import product

import numpy as np
from numpy.polynomial import polynomial

from dynrep.theory import Array


class Wick:
    def __init__(self, coefficients: tuple[float, ...]) -> None:
        self._degree = degree = len(coefficients) - 1
        # [order, power of the mean, power of the variance]; orders past the degree are 0.
        self._table = np.zeros((3 * degree + 3, degree + 1, degree // 2 + 1))
        for order, half in product(range(degree + 1), range(degree // 2 + 1)):
            derivative = polynomial.polyder(coefficients, order + 2 * half)
            self._table[order, : len(derivative), half] = derivative / (2**half * math.factorial(half))
        self._factorials = np.cumprod(np.arange(degree + 1).clip(1))[:, None, None]

    def pairs(self, C: Array, mean: Array, pairs: Array) -> None:
        """As the functions of the module `pairs` do."""
        units, (links, means) = pairs.shape[1], self._parts(C, mean)
        own, other = np.add.outer([[0, 1, 2, 1], [0, 1, 0, 0]], np.arange(self._degree + 1))
        np.einsum("pmi,mic,pmc->pic", means[own, :units], links[:, :units], means[other], out=pairs)

    def quartets(self, C: Array, mean: Array, form: Array, out: Array) -> int:
        """out[i, j] = ⟨g′_i g′_j Σ form[c, d] g_c g_d⟩. Returns the number of products that it took."""
        units, degree, (links, means) = len(out), self._degree, self._parts(C, mean)
        # [i, j, links of i to c and d, those of j]: the sum over the links between i and j.
        slopes = means[1 + np.add.outer(np.arange(2 * degree), np.arange(degree + 1)), :units]
        ends = np.einsum("ami,mij,bmj->ijab", slopes, links[:, :units, :units], slopes)
        out[:], work = 0.0, 0
        for between in range(degree + 1):  # links of c to d
            orders = np.add.outer(np.arange(degree), np.arange(degree)) + between
            to_i, to_j = np.nonzero(means[orders].any(axis=-1))
            rows = links[:, :units].swapaxes(0, 1)
            side = (rows[:, to_i] * means[orders[to_i, to_j]])[:, None] * rows[:, to_j]  # [i, j, term, c]
            linked = (side.reshape(-1, len(C)) @ (form * links[between])).reshape(side.shape)
            weights = ends[:, :, np.add.outer(to_i, to_i), np.add.outer(to_j, to_j)]
            out += (linked @ side.mT * weights).sum(axis=(2, 3))
            work += side.size * len(C)
        return work

    def _parts(self, C: Array, mean: Array) -> tuple[Array, Array]:
        """[m, field, field]: C^m/m!. And [order, field]: the mean derivatives of g."""
        links = np.moveaxis(polynomial.polyvander(C, self._degree), -1, 0) / self._factorials
        powers = (
            polynomial.polyvander(mean, self._degree),
            polynomial.polyvander(C.diagonal(), self._degree // 2),
        )
        return links, np.einsum("opv,cp,cv->oc", self._table, *powers)
