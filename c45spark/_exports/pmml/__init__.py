"""A model as PMML 4.4."""

from .document import to_pmml

__all__ = ["to_pmml"]
