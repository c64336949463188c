"""Networks in: the built-in feeders, the pandapower and OpenDSS readers, and the Circuit they produce."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
