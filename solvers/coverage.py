"""Facts about a model that decide whether several of the methods cover it."""

import numpy as np

from dynrep.theory import Model


def zero_is_best(model: Model) -> bool:
    """Whether x = 0 minimises every example's loss, as for the Perceptron and AdaTron."""
    z = model.teacher.nodes(16, model.rule).z
    return bool(np.all(model.rule(1e-200, z) <= 1e-100) and np.all(model.rule(-1e-200, z) >= -1e-100))


def closure_refusal(model: Model) -> str | None:
    """What the paper's closure cannot do, in any of its forms."""
    if model.order not in ("random", "batch"):
        return "it assumes random order"
    if model.batch and model.q0 == 0 and model.rule.jumps and zero_is_best(model):
        return "it cannot start from q0 = 0 here, where batch learning turns J without giving it any length"
    return None
