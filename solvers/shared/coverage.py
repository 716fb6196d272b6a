"""What the paper's closure cannot do, in any of its four forms."""

from dynrep.theory import PerceptronModel, Request, UnitModel

from .budget import schedule_refusal


def closure_refusal(model: PerceptronModel, request: Request) -> str | None:
    if model.update.order not in ("random", "batch"):
        return "it assumes random order"
    if model.student.q0 == 0 and can_collapse(model):
        return "it cannot start from q0 = 0 in batch mode, with every field on a jump of the rule"
    return schedule_refusal(model, request)


def can_collapse(model: UnitModel) -> bool:
    """Whether J = 0 can hold the weights, as it does the batch Perceptron's."""
    return model.update.batch and model.rule.jumps_at_zero
