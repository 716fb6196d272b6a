from .arrays import Array
from .curve import OBSERVABLES, Q_LIMIT, SIMULATION, Curve, generalisation_error
from .derivation import Derivation, derive
from .engine import Engine, Estimate, TwoTime
from .errors import ComputationError, Diverged, DynrepError, InputError, NotCovered
from .fields import Atom, Fields
from .files import write_atomically, write_together
from .jit import fast_kernel, kernel
from .macroscopic import Laws, hebbian_solution, laws
from .model.model import Model, Order, compile_model
from .native import rate_at, rule_at, rule_over
from .parallel import Progress, in_parallel
from .quadrature import gaussian_moments, normal_density, panels
from .request import MAX_TIMES, Request, Times, usable_cores
from .rule import Rule
from .running import as_curve, check_schedule, require_covered, run_engine
from .scenario import MODES, ORDERS, RULES, SCENARIO_FIELDS, Scenario
from .schedule import Schedule
from .snapshot import Snapshot
from .store import remembered
from .symbolic.expressions import hebbian_expressions, infinite_expressions
from .syntax import parse_count, parse_number, quote, suggestion
from .teacher import Nodes, Teacher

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
