"""The errors that dynrep raises on purpose. Each message is one line that names the cause."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results.curve import Curve


class DynrepError(Exception):
    """The base of every error below."""


class InputError(DynrepError, ValueError):
    """A setting is wrong, or past a stated limit. The command line exits with 2."""


class NotCovered(InputError):
    """The chosen method does not apply to the scenario. The message names one that does."""


class ComputationError(DynrepError, RuntimeError):
    """The settings were fine, but the computation failed. The command line exits with 1."""


class Diverged(ComputationError):
    """The weights left the range of floats at `time`. `curve` holds the output times before that."""

    def __init__(self, time: float, curve: "Curve") -> None:
        super().__init__(time, curve)  # so that it survives pickling
        self.time, self.curve = time, curve

    def __str__(self) -> str:
        return f"learning diverges: Q is out of range from t = {self.time:.4g}; lower eta or stop earlier"
