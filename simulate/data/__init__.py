"""What a run draws at random: the teacher, the start and the examples."""

from .examples import Examples, PackedExamples, Source, read_row, sign_products
from .tables import table_of
from .task import Task, components, draw_examples, draw_task, example_count, uses_state
from .vectors import add_multiple, combined, dot, inner, length, squares

__all__ = [
    "Examples",
    "PackedExamples",
    "Source",
    "Task",
    "add_multiple",
    "combined",
    "components",
    "dot",
    "draw_examples",
    "draw_task",
    "example_count",
    "inner",
    "length",
    "read_row",
    "sign_products",
    "squares",
    "table_of",
    "uses_state",
]
