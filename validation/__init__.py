"""Checks of every method against exact results and the simulator, and the sources' figures."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
