"""Input tables. Text files are read as text first, and typed from a survey of all their cells."""

from .sources import Input, read_input

__all__ = ["Input", "read_input"]
