"""Choosing the way of learning that a model asks for."""

from dynrep.theory import Model

from .adaptive import Adaptive
from .batch.learner import Descent
from .batch.sliding_flow import SlidingFlow
from .batch.smooth_flow import SmoothFlow
from .data import Task, example_count
from .learner import Learner
from .online.learner import Online
from .online.orders import Stream, stream_for


def learner_for(task: Task, stream: Stream | None = None) -> Learner:
    model = task.model
    learner: Learner
    if not model.update.batch:
        learner = Online(task, stream or stream_for(task))
    elif model.update.step is not None:
        learner = Descent(task, model.update.step)
    else:
        learner = SlidingFlow(task) if model.rule.jumps else SmoothFlow(task)
    return Adaptive(task, learner, epoch_length(model, len(task.start))) if model.update.adaptive else learner


def epoch_length(model: Model, n: int) -> float:
    """The time of one pass through the training set. The batch flow borrows it from on-line learning."""
    if model.update.step is not None:
        return model.update.step
    return max(1, example_count(model, n) / model.update.batch_size) / n
