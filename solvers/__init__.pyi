from .driver import plan, solve
from .methods import AUTO, METHODS, Method

__all__ = ["AUTO", "METHODS", "Method", "plan", "solve"]
