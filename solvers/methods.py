"""The table of methods. An engine is imported only when it is asked about a job."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from dynrep.theory import Engine

AUTO = "auto"


@dataclass(frozen=True)
class Method:
    name: str
    module: str
    exact: bool
    summary: str
    finite_times: bool = True
    end_state: bool = False
    """Whether it knows t = ∞."""
    two_time: bool = False
    general: bool = False
    """Whether its engine judges any `Model`. The others get only a `PerceptronModel` without `step`."""
    networks: bool = False
    """Whether it judges hidden units, and teachers with too many fields for `fresh_nodes`."""
    interpreted: bool = False
    """Whether it runs mostly in Python, so that solves on several threads only get in each other's way."""

    @property
    def engine(self) -> "Engine":
        return cast("Engine", importlib.import_module(f".{self.module}", __package__))


# `auto` takes the first exact method that applies, and a refusal names the first other one that does.
_TABLE = [
    Method("hebbian", "perceptron.hebbian", True, "closed forms for the Hebbian rule",
           end_state=True, interpreted=True),
    Method("infinite", "infinite", True, "an infinite training set",
           general=True, networks=True, interpreted=True),
    Method("stationary", "stationary", True, "batch learning's end",
           finite_times=False, end_state=True, general=True),
    Method("dmft", "dmft", True, "dynamical mean-field theory, for any rule", two_time=True, general=True,
           networks=True),
    Method("replica", "closures.saddle.replica", False, "the paper's closure, solved in full"),
    Method("annealed", "closures.saddle.annealed", False, "the closure with one replica"),
    Method("gaussian", "perceptron.gaussian", False, "the closure with conditionally Gaussian fields",
           interpreted=True),
    Method("large-alpha", "closures.large_alpha", False, "the closure's limit for large alpha"),
]  # fmt: skip
METHODS = {method.name: method for method in _TABLE}


def standard_name(typed: object) -> str:
    """A method's name as users type it, in the table's spelling."""
    return str(typed).strip().lower().replace("_", "-")
