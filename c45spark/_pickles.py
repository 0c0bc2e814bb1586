"""What every pickle of c45spark calls first. Pickles name this module, so it must never move."""

from importlib import import_module


def empty_instance(public_name: str) -> object:
    """Of a public class, wherever this release keeps it."""
    return object.__new__(getattr(import_module(__name__.partition(".")[0]), public_name))
