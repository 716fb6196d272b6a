"""The errors that dynrep raises on purpose. Each message is one line that names the cause."""


class DynrepError(Exception):
    """The base of every error below."""


class InputError(DynrepError, ValueError):
    """A setting is wrong, or past a stated limit. The command line exits with 2."""


class NotCovered(InputError):
    """The chosen method does not apply to the scenario. The message names one that does."""


class ComputationError(DynrepError, RuntimeError):
    """The settings were fine, but the computation failed. The command line exits with 1."""
