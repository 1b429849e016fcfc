"""The public Python API. `__init__.pyi` lists it, and nothing else in the package is public.

Names load on first use, so that a quick command does not wait for scikit-learn or matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
