"""Showing how far a fit has come: a bar for people, log lines for batch jobs."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from threading import Event, Lock, Thread

from .._backends.interface import Backend

logger = logging.getLogger("c45spark")
_QUIET_SECONDS = 5.0  # A fit that ends sooner shows nothing.
_POLL_SECONDS, _HEARTBEAT_SECONDS = 0.5, 15.0
_LEAST_STEP = 0.05  # A smaller change of the share gets no line of its own.
_WITH_SHARE = "{desc}: {percentage:3.0f}% of rows settled |{bar}| {elapsed}"


class Progress(ExitStack):
    def __init__(self, backend: Backend) -> None:
        from tqdm import tqdm  # Executors import this module, and need no tqdm.

        super().__init__()
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        self._backend, self._started = backend, time.monotonic()
        self._is_watched = sys.stderr.isatty() or shell is not None
        self._level = logging.DEBUG if self._is_watched else logging.INFO
        self._bar = self.enter_context(
            tqdm(
                total=1, delay=_QUIET_SECONDS, leave=False, disable=not self._is_watched, miniters=0
            )
        )
        self.callback(backend.name_phase, None)
        self.prefix, self._phase, self._share, self._shown_at = "", "", 0.0, self._started
        self._source: Callable[[], float] | None = None
        self._trees = 0
        self._lock, ended = Lock(), Event()
        watcher = Thread(target=self._watch, args=(ended,), daemon=True)
        watcher.start()
        self.callback(watcher.join)
        self.callback(ended.set)

    def report(self, phase: str, settled: float | None = None) -> None:
        """Begin a phase. `settled` is the share of the rows whose leaf is known."""
        self._backend.name_phase(self.prefix + phase)
        with self._lock:
            self._phase, self._source = self.prefix + phase, None
            self._show(self._share if settled is None else settled)

    def note(self, line: str) -> None:
        """For the log alone."""
        logger.log(self._level, line, extra={"phase": self._phase})

    def follow(self, source: Callable[[], float], trees: int = 0) -> None:
        """Ask `source` for the settled share until the next phase. It may be one of `trees`."""
        self._source, self._trees = source, trees

    def _watch(self, ended: Event) -> None:
        while not ended.wait(_POLL_SECONDS):
            with self._lock:
                share = self._source() if self._source else self._share
                if self._source and self._trees:
                    self._phase = (
                        f"{self.prefix}grown {share * self._trees:.0f} of {self._trees} trees"
                    )
                is_due = time.monotonic() - self._shown_at > _HEARTBEAT_SECONDS
                if self._is_watched or is_due or share >= self._share + _LEAST_STEP:
                    self._show(share)

    def _show(self, share: float) -> None:
        self._shown_at = time.monotonic()
        self._share, bar = share, self._bar
        bar.set_description_str(self._phase, refresh=False)
        bar.bar_format = _WITH_SHARE if share else "{desc}: {elapsed}"
        bar.update(share - bar.n)
        elapsed = time.monotonic() - self._started
        settled = f"{share:.0%} of rows settled, " if share else ""
        line = f"{self._phase} ({settled}{elapsed:.0f} s)"
        if logger.isEnabledFor(logging.INFO):
            self.note(line)
        elif not self._is_watched and elapsed > _QUIET_SECONDS and logger.level == logging.NOTSET:
            print(f"c45spark: {line}", file=sys.stderr)
