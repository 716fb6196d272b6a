"""Learning curves of a perceptron on a fixed, noisy training set: theory beside simulation.

scenario = dynrep.Scenario(rule="perceptron", alpha=1, eta=0.5, output_noise=0.2)
theory = dynrep.solve(scenario, times=[1, 2, 5, 10])
truth = dynrep.measure(scenario, times=[1, 2, 5, 10])
dynrep.plot([theory, truth]).savefig("curves.pdf")
"""

from pathlib import Path
from typing import TYPE_CHECKING

import lazy_loader

__version__ = "0.1.0"

# In a checkout, theory/ and its siblings lie beside this folder instead of inside it.
if not (Path(__file__).parent / "theory").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Each name is imported when first used, so that nobody waits for a library that they do not need.
_NAMES = {
    "theory": "Scenario Curve Fields RULES derive "
    "DynrepError InputError NotCovered ComputationError Diverged",
    "solvers": "solve METHODS",
    "simulate": "measure single_run Run trajectory Trajectory",
    "engines": "fields",
    "formats": "load save to_pandas",
    "plots": "plot",
    "sweeps": "sweep Study Sweep",
    "tuning": "tune Tuning",
    "validation": "validate figure",
}

if TYPE_CHECKING:
    from dynrep.simulate import Run as Run
    from dynrep.simulate import Trajectory as Trajectory
    from dynrep.simulate import measure as measure
    from dynrep.simulate import single_run as single_run
    from dynrep.simulate import trajectory as trajectory
    from dynrep.solvers import METHODS as METHODS
    from dynrep.solvers import solve as solve
    from dynrep.theory import RULES as RULES
    from dynrep.theory import ComputationError as ComputationError
    from dynrep.theory import Curve as Curve
    from dynrep.theory import Diverged as Diverged
    from dynrep.theory import DynrepError as DynrepError
    from dynrep.theory import Fields as Fields
    from dynrep.theory import InputError as InputError
    from dynrep.theory import NotCovered as NotCovered
    from dynrep.theory import Scenario as Scenario
    from dynrep.theory import derive as derive
    from dynrep.validation import figure as figure
    from dynrep.validation import validate as validate

    from .engines import fields as fields
    from .formats import load as load
    from .formats import save as save
    from .formats import to_pandas as to_pandas
    from .plots import plot as plot
    from .sweeps import Study as Study
    from .sweeps import Sweep as Sweep
    from .sweeps import sweep as sweep
    from .tuning import Tuning as Tuning
    from .tuning import tune as tune
else:
    __getattr__, __dir__, __all__ = lazy_loader.attach(
        __name__, submod_attrs={module: names.split() for module, names in _NAMES.items()}
    )
