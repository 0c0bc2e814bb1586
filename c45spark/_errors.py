"""The error and the warning that c45spark raises on purpose."""

import warnings


class InputError(ValueError):
    """The data, a param or a saved model cannot be used. The message gives the remedy."""


class C45Warning(UserWarning):
    """The work went on, but the result may not be what was meant."""


def warn(message: str) -> None:
    warnings.warn(message, C45Warning, stacklevel=2)
