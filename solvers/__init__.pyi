from .driver import plan, solve
from .methods import AUTO, METHODS, Method, standard_name

__all__ = ["AUTO", "METHODS", "Method", "plan", "solve", "standard_name"]
