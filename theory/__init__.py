"""Scenarios, what SymPy derives from them, and the results that every engine returns.

Names load on first use, so that the command line starts without SymPy, SciPy or Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
