"""Results as tables for people, tidy CSV and strict JSON."""

from .documents import (
    Document,
    curves_document,
    derivation_document,
    document,
    fields_document,
    from_json,
    to_json,
    tunings_document,
)
from .results import data_frame, load, save, to_pandas, to_text
from .rows import VALUES, Row, curve_rows, joint_rows, to_csv
from .summaries import curve_table, field_table, gap_table, trajectory_table
from .terminal import heading

__all__ = [
    "VALUES",
    "Document",
    "Row",
    "curve_rows",
    "curve_table",
    "curves_document",
    "data_frame",
    "derivation_document",
    "document",
    "field_table",
    "fields_document",
    "from_json",
    "gap_table",
    "heading",
    "joint_rows",
    "load",
    "save",
    "to_csv",
    "to_json",
    "to_pandas",
    "to_text",
    "trajectory_table",
    "tunings_document",
]
