"""A stiff solver for so many unknowns that a Jacobian cannot be formed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import BDF
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator, gmres

from dynrep.theory import Array

_RESIDUAL, _MOST_PRODUCTS = 0.02, 100
"""Of one linear solution. Newton's iteration mends what is left, or else the step is shortened."""

Product = Callable[[Array], Array]


class KrylovBDF(BDF):  # type: ignore[misc]
    """SciPy's BDF, with GMRES in place of its LU factors. A wide network has few fast rates."""

    def __init__(
        self,
        fun: Any,
        t0: float,
        y0: Array,
        t_bound: float,
        jac: Callable[[float, Array], Product],
        **options: Any,
    ) -> None:
        """`jac` gives the function that multiplies a vector by the Jacobian."""
        super().__init__(fun, t0, y0, t_bound, jac=csc_array((len(y0), len(y0))), **options)
        self._product_at, self.I = jac, aslinearoperator(eye_array(len(y0)))
        self.lu, self.solve_lu = lambda operator: operator, _solve

    def _step_impl(self) -> Any:
        self.J, self.LU = LinearOperator(self.I.shape, self._product_at(self.t, self.y), dtype=float), None
        return super()._step_impl()


def _solve(operator: LinearOperator, vector: Array) -> Array:
    return np.asarray(gmres(operator, vector, rtol=_RESIDUAL, restart=_MOST_PRODUCTS, maxiter=1)[0])
