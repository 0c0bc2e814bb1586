"""A model as PMML 4.4, if PMML can state it exactly."""

from .document import to_pmml

__all__ = ["to_pmml"]
