"""Shows how far a long call is."""

import sys
import time
from collections.abc import Callable

from ._errors import ArgumentError

Progress = bool | Callable[[int, int], object] | None
"""A `progress=` argument: None shows a line in a terminal or notebook, True anywhere, False nowhere.

A function is called with the work done and the total, which is 0 if unknown.
"""

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 30.0


class Meter:
    """One line on standard error, which appears after a second and is wiped at the end."""

    def __init__(self, progress: Progress) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise ArgumentError(f"`progress` must be None, True, False or a function, not {progress!r}")
        self._redraws = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._progress = self._redraws if progress is None else progress
        self._start = time.monotonic()
        self._next_line = _QUIET_SECONDS
        self._width = 0

    def update(self, done: int, total: int, status: str = "", are_even: bool = True) -> None:
        if callable(self._progress):
            self._progress(done, total)
            return
        elapsed = time.monotonic() - self._start
        if not self._progress or elapsed < self._next_line:
            return
        parts = [status, f"{done / total:.1%}" if total and are_even else "", f"{_duration(elapsed)} so far"]
        if are_even and 0 < done < total:
            parts.append(f"about {_duration(elapsed * (total - done) / done)} left")
        line = ", ".join(filter(None, parts))
        if self._redraws:
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(line)
        else:
            print(line, file=sys.stderr, flush=True)
        self._next_line = elapsed + (_REDRAW_SECONDS if self._redraws else _LOG_SECONDS)

    def close(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
            self._width = 0


def _duration(seconds: float) -> str:
    for unit, name in ((86_400, "days"), (3_600, "hours"), (60, "minutes")):
        if seconds >= 2 * unit:
            return f"{seconds / unit:,.0f} {name}"
    return f"{seconds:.0f} s"
