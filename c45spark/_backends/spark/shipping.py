"""Sending functions to executors that may lack what those functions import."""

import pickle
import re
from collections.abc import Callable
from typing import TypeVar, cast

from pyspark import cloudpickle
from pyspark.sql import SparkSession

from ..._errors import InputError
from ..._session import require_arrow, require_one_message
from .machine_code import receive_code, send_code

Function = TypeVar("Function", bound=Callable[..., object])
_ADVICE = (
    "The executors' Python lacks the package {!r}. Install it there, or ship a packed "
    "environment with --archives and point PYSPARK_PYTHON at it. c45spark itself can also "
    "go with --py-files. On one machine, set PYSPARK_PYTHON to the driver's Python."
)


def shipped(function: Function, spark: SparkSession) -> Function:
    """The function, in a wrapper that unpickles without c45spark and says what is missing."""
    payload, advice = cloudpickle.dumps((receive_code, function)), _ADVICE
    require_arrow(spark)
    require_one_message(spark, len(payload))
    broadcasts = send_code(spark)
    unpickled: list[Function] = []

    def call(*arguments: object) -> object:
        if not unpickled:
            try:
                receive, own = pickle.loads(payload)
            except ModuleNotFoundError as error:
                raise ModuleNotFoundError(advice.format(str(error.name).split(".")[0])) from None
            receive(broadcasts)
            unpickled.append(own)
        return unpickled[0](*arguments)

    return cast(Function, call)


def missing_package(error: Exception) -> InputError | None:
    """The advice for a failed job, if an executor could not import something."""
    found = re.search(
        r"(?:lacks the package|No module named) '(\w+)|(\w+) >= \S+ must be installed", str(error)
    )
    return InputError(_ADVICE.format((found[1] or found[2]).lower())) if found else None
