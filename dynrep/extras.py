"""Packages that only some features need."""

from importlib import import_module
from typing import Any

from dynrep.theory import InputError


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or say which extra installs what it lacks."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        how = f"in dynrep's checkout, run `uv sync --extra {extra}` or `pip install '.[{extra}]'`"
        raise InputError(f"this needs {error.name}, from the {extra} extra: {how}") from None
