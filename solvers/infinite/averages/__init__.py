"""The mean forces on fresh examples, for any student, by the best means that its task allows."""

from dynrep.theory import Model, NetworkModel, UnitModel

from ...shared.budget import Budget
from .base import Averages, by_quadrature, has_closed_forms, square_gain
from .examples import POINTS, balanced_examples
from .unit import OneUnit

MOST_CLOSED = 32
"""K and M, where the averages have closed forms. Their work grows as K²(K + M)²."""
MOST_FIELDS = 12
"""K + M, where they are integrated."""


def size_refusal(model: Model) -> str | None:
    units, fields = model.student.R0.shape
    if has_closed_forms(model):
        if max(units, fields) > MOST_CLOSED:
            return f"it takes K and M up to {MOST_CLOSED}, and this job has K = {units} and M = {fields}"
    elif units + fields > MOST_FIELDS:
        return (
            f"it takes K + M up to {MOST_FIELDS}, and this job has {units} + {fields}; only the square loss "
            f"with polynomial units, or with erf units without biases, reaches K = M = {MOST_CLOSED}"
        )
    return None


def averages_of(model: Model, budget: Budget, level: int, seed: int = 0) -> Averages:
    """A higher `level` is more accurate."""
    if isinstance(model, UnitModel) and by_quadrature(model):
        return OneUnit(model, budget, level)
    from .sampled import Sampled  # Numba loads only if it is needed
    from .square import SquareLoss

    if isinstance(model, NetworkModel) and square_gain(model):
        return SquareLoss(model, budget, level, seed)
    return Sampled.of(model, budget, level, seed)
