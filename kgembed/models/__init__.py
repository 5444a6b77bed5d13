"""PyKEEN models, their score functions, and ranking."""

import lazy_loader

# The names in __init__.pyi load on first use, so that nothing waits for a library that it does not need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
