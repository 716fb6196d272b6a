from .arrays import Array
from .curve import OBSERVABLES, Q_LIMIT, SIMULATION, Curve, generalisation_error
from .derivation import Derivation, derive
from .engine import Engine, Estimate, TwoTime
from .errors import ComputationError, Diverged, DynrepError, InputError, NotCovered
from .fields import Atom, Fields
from .files import write_atomically
from .jit import fast_kernel, kernel
from .macroscopic import Laws, hebbian_solution, laws
from .model import Model, Order, compile_model
from .native import rate_at, rule_at, rule_over
from .parallel import Progress, in_parallel
from .quadrature import gaussian_moments, normal_density, panels
from .request import MAX_TIMES, Request, Times, usable_cores
from .rule import Rule
from .running import as_curve, check_schedule, require_covered, run_engine
from .scenario import MODES, ORDERS, RULES, SCENARIO_FIELDS, Scenario
from .schedule import Schedule
from .snapshot import Snapshot
from .syntax import parse_count, parse_number, quote, suggestion
from .teacher import Nodes, Teacher

__all__ = [
    "Array",
    "OBSERVABLES",
    "Q_LIMIT",
    "SIMULATION",
    "Curve",
    "Derivation",
    "derive",
    "generalisation_error",
    "Engine",
    "Estimate",
    "TwoTime",
    "ComputationError",
    "Diverged",
    "DynrepError",
    "InputError",
    "NotCovered",
    "Atom",
    "Fields",
    "write_atomically",
    "fast_kernel",
    "kernel",
    "Laws",
    "hebbian_solution",
    "laws",
    "Model",
    "Order",
    "compile_model",
    "rate_at",
    "rule_at",
    "rule_over",
    "Progress",
    "in_parallel",
    "gaussian_moments",
    "normal_density",
    "panels",
    "MAX_TIMES",
    "Request",
    "Times",
    "usable_cores",
    "Rule",
    "as_curve",
    "check_schedule",
    "require_covered",
    "run_engine",
    "MODES",
    "ORDERS",
    "RULES",
    "SCENARIO_FIELDS",
    "Scenario",
    "Schedule",
    "Snapshot",
    "parse_count",
    "parse_number",
    "quote",
    "suggestion",
    "Nodes",
    "Teacher",
]
