"""Running a command: results to standard output, all else to standard error."""

import io
import logging
import os
import re
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import TextIO, cast

from pyspark.errors import AnalysisException, IllegalArgumentException

from .._errors import C45Warning, InputError, one_line
from .._interrupts import INTERRUPTED
from . import compiling, measuring, predicting, retraining, training, versions, viewing
from .arguments import parse
from .job import Job
from .options import Options
from .printing import redact
from .session import JvmErrors, is_submitted

_HANDLERS: dict[str, Callable[[Job], None]] = {
    "train": training.train,
    "rank": training.rank,
    "predict": predicting.predict,
    "evaluate": measuring.evaluate,
    "calibrate": measuring.calibrate,
    "drift": measuring.drift,
    "show": viewing.show,
    "export": viewing.export,
    "report": measuring.report,
    "compare": measuring.compare,
    "retrain": retraining.retrain,
    "history": versions.history,
    "promote": versions.promote,
    "rollback": versions.rollback,
    "trim": versions.trim,
    "compile": compiling.compile_kernels,
}
_UNREADABLE_INPUT = re.compile(
    r"FAILED_READ_FILE|MALFORMED_RECORD|CANNOT_READ_FILE|CAST_INVALID_INPUT|USER_RAISED"
)


def run(arguments: list[str]) -> int:
    options: Options = {}
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A locale may lack the characters of a value.
    with ExitStack() as stack:
        stack.enter_context(_kill_as_interrupt())
        if is_submitted():
            stack.enter_context(redirect_stderr(cast(TextIO, JvmErrors())))
        try:
            command, options = parse(arguments)
            with Job(options) as job, _messages(job):
                _HANDLERS[command](job)
        except BrokenPipeError:  # the reader, such as head, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            return INTERRUPTED
        except Exception as error:
            if _was_interrupted(error):
                return INTERRUPTED
            wrong_call = InputError | AnalysisException | IllegalArgumentException | OSError
            details = traceback.format_exc() if options.get("verbose") else ""
            _say(f"{details}error: {one_line(error)}", options)
            return 2 if isinstance(error, wrong_call) or _UNREADABLE_INPUT.search(str(error)) else 1
    return 0


def _was_interrupted(error: BaseException) -> bool:
    """py4j reports a signal that comes during one of its calls as an error of its own."""
    earlier = error.__context__
    return isinstance(error, KeyboardInterrupt) or bool(earlier and _was_interrupted(earlier))


@contextmanager
def _kill_as_interrupt() -> Iterator[None]:
    """A scheduler's plain kill lets the command clean up, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _say(message: str, options: Options) -> None:
    print(redact(f"c45spark: {message}", options), file=sys.stderr)


@contextmanager
def _messages(job: Job) -> Iterator[None]:
    """Warnings and progress as plain lines. A wrong call still gets only its one line."""
    options = job.options

    def say(*messages: str) -> None:
        waiting, job.notices = job.notices, []
        for message in (*waiting, *messages):
            _say(message, options)

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(record.getMessage())

    def show_warning(message: object, *_: object) -> None:
        say(f"warning: {message}")

    logger, handler = logging.getLogger("c45spark"), Handler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True  # they print each failed query as JSON
    with warnings.catch_warnings():
        warnings.simplefilter("default" if options.get("verbose") else "ignore")
        warnings.simplefilter("default", C45Warning)
        warnings.showwarning = show_warning  # type: ignore[assignment]
        try:
            yield
            say()
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)
