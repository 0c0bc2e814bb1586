"""A model as one Python module that needs only the standard library.

`runtime.py` scores a row from plain tables, which `scoring_tables.py` makes. `module.py` writes
both into the module, and adds a small tree as nested conditions that a reviewer can read.
"""

from .module import to_python

__all__ = ["to_python"]
