"""Showing how far a fit has come: a bar for people, log lines for batch jobs."""

import logging
import sys
import time
from contextlib import ExitStack

from .._backends.interface import Backend

logger = logging.getLogger("c45spark")
_QUIET_SECONDS = 5.0  # A fit that ends sooner shows nothing.
_WITH_SHARE = "{desc}: {percentage:3.0f}% of rows settled |{bar}| {elapsed}"


class Progress(ExitStack):
    def __init__(self, backend: Backend) -> None:
        from tqdm import tqdm  # Executors import this module, and need no tqdm.

        super().__init__()
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        self._backend, self._started = backend, time.monotonic()
        self._is_watched = sys.stderr.isatty() or shell is not None
        self._bar = self.enter_context(
            tqdm(
                total=1, delay=_QUIET_SECONDS, leave=False, disable=not self._is_watched, miniters=0
            )
        )
        self.callback(backend.describe, None)
        self.prefix, self._phase, self._share = "", "", 0.0

    def report(self, phase: str, settled: float | None = None) -> None:
        """Begin a phase. `settled` is the share of the rows whose leaf is known."""
        self._phase = self.prefix + phase
        self._backend.describe(self._phase)
        self._show(self._share if settled is None else settled)

    def _show(self, share: float) -> None:
        self._share, bar = share, self._bar
        bar.set_description_str(self._phase, refresh=False)
        bar.bar_format = _WITH_SHARE if share else "{desc}: {elapsed}"
        bar.update(share - bar.n)
        elapsed = time.monotonic() - self._started
        line = f"{self._phase} ({f'{share:.0%} of rows settled, ' * bool(share)}{elapsed:.0f} s)"
        if logger.isEnabledFor(logging.INFO):
            level = logging.DEBUG if self._is_watched else logging.INFO
            logger.log(level, line, extra={"phase": self._phase})
        elif not self._is_watched and elapsed > _QUIET_SECONDS and logger.level == logging.NOTSET:
            print(f"c45spark: {line}", file=sys.stderr)
