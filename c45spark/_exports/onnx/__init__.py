"""A model as an ONNX graph.

`states.py` turns any model into one table of states, which a row goes through until it ends.
`scoring.py` has the operators that walk that table.
"""

from .scoring import to_onnx

__all__ = ["to_onnx"]
