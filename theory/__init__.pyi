from .compiler.jit import fast_kernel, kernel
from .compiler.native import rate_at, rule_at, rule_over
from .compiler.store import remembered
from .compiler.syntax import parse_count, parse_number, quote, suggestion
from .engine.parallel import Progress, in_parallel
from .engine.request import MAX_TIMES, Request, Times, usable_cores
from .engine.running import as_curve, check_schedule, require_covered, run_engine
from .errors import ComputationError, Diverged, DynrepError, InputError, NotCovered
from .files import write_atomically, write_together
from .model.macroscopic import Laws, hebbian_solution, laws
from .model.model import Model, Order, compile_model
from .model.rule import Rule
from .model.scenario import MODES, ORDERS, RULES, SCENARIO_FIELDS, Scenario
from .model.schedule import Schedule
from .model.teacher import Nodes, Teacher
from .numerics.arrays import Array
from .numerics.quadrature import gaussian_moments, normal_density, panels
from .results.curve import OBSERVABLES, Q_LIMIT, SIMULATION, Curve, generalisation_error
from .results.derivation import Derivation, derive
from .results.estimate import Engine, Estimate, TwoTime
from .results.fields import Atom, Fields
from .results.snapshot import Snapshot
from .symbolic.equations.expressions import hebbian_expressions, infinite_expressions

__all__ = [
    "MAX_TIMES",
    "MODES",
    "OBSERVABLES",
    "ORDERS",
    "Q_LIMIT",
    "RULES",
    "SCENARIO_FIELDS",
    "SIMULATION",
    "Array",
    "Atom",
    "ComputationError",
    "Curve",
    "Derivation",
    "Diverged",
    "DynrepError",
    "Engine",
    "Estimate",
    "Fields",
    "InputError",
    "Laws",
    "Model",
    "Nodes",
    "NotCovered",
    "Order",
    "Progress",
    "Request",
    "Rule",
    "Scenario",
    "Schedule",
    "Snapshot",
    "Teacher",
    "Times",
    "TwoTime",
    "as_curve",
    "check_schedule",
    "compile_model",
    "derive",
    "fast_kernel",
    "gaussian_moments",
    "generalisation_error",
    "hebbian_expressions",
    "hebbian_solution",
    "in_parallel",
    "infinite_expressions",
    "kernel",
    "laws",
    "normal_density",
    "panels",
    "parse_count",
    "parse_number",
    "quote",
    "rate_at",
    "remembered",
    "require_covered",
    "rule_at",
    "rule_over",
    "run_engine",
    "suggestion",
    "usable_cores",
    "write_atomically",
    "write_together",
]
