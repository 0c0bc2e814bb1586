"""A model as one SELECT.

Where every row has one leaf, the innermost query finds it. Otherwise it turns each feature into
a double or a category code, with NULL for all that is unknown. The next computes the estimates,
and the outer one picks the class. The table's own row travels through them as one value, or
else beside them, and no helper column shows.
"""

from .query import to_sql

__all__ = ["to_sql"]
