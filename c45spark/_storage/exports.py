"""A file that holds one view of a model."""

from contextlib import suppress

from .._errors import InputError
from .file_system import Files
from .local_files import LocalFiles, local_path
from .saved import holds_model
from .store import holds_store

_PARTS_OF_A_MODEL, _PARTS_OF_A_STORE = ("metadata", "data"), ("versions", "ledger")


def check_export(files: Files, path: str, overwrite: bool) -> bool:
    """Refuse to replace a folder, or a file unasked. Returns whether a file is there."""
    if isinstance(files, LocalFiles):
        is_folder, is_file = local_path(path).is_dir(), local_path(path).is_file()
    else:
        parent, _, name = files.uri(path).rpartition("/")
        exists = name in files.names(parent)
        is_folder = exists and _is_folder(files, path)
        is_file = exists and not is_folder
    if is_folder:
        raise InputError(f"{path} is a folder. Name a file instead.")
    if is_file and not overwrite:
        raise InputError(f"{path} already exists. Add --overwrite to replace it.")
    return is_file


def is_part_of_model(files: Files, path: str) -> bool:
    """Whether the path lies in what a saved model or a store keeps, whoever saved it."""
    parts = files.uri(path).split("/")
    for depth, name in enumerate(parts):
        above = "/".join(parts[:depth])
        with suppress(InputError, OSError):  # A folder that cannot be listed is no model.
            if name in _PARTS_OF_A_MODEL and holds_model(files, above):
                return True
            if name in _PARTS_OF_A_STORE and holds_store(files, above):
                return True
    return False


def _is_folder(files: Files, path: str) -> bool:
    try:
        files.names(path)
    except InputError:
        return False
    return True
