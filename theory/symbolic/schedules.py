"""From a typed learning rate to its generated code."""

from ..errors import InputError
from ..schedule import Schedule
from ..syntax import quote
from .analysis import _blaming
from .printing import as_formula
from .reading import read, t, z


def analyse_schedule(text: str) -> Schedule:
    with _blaming(f"eta: {quote(text)}", "t"):
        expression = read("eta", text, (t,))
        if expression.is_number:
            if expression.is_negative:
                raise InputError(f"eta: expected a rate of at least 0, got {quote(text)}")
            return Schedule(float(expression))
        schedule = Schedule(1.0, as_formula([t, z], expression), text=text)
    schedule.check(0.0)
    return schedule
