"""Stopping a run without losing any of it."""

import signal
import threading
from collections.abc import Callable
from typing import Self, TypeVar

Result = TypeVar("Result")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, raised once the run is saved."""


class _StopNow(KeyboardInterrupt):
    """Cuts short the work of `Stop.unless_requested`."""


class Stop:
    """A context that puts off Ctrl-C and SIGTERM until the run can save.

    A first signal only sets `requested`. A second raises.
    """

    def __init__(self) -> None:
        self.requested = False
        self._at_once = False

    def __enter__(self) -> Self:
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        self._old_handlers = {number: signal.signal(number, self._request) for number in numbers}
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in self._old_handlers.items():
            signal.signal(number, handler)

    def _request(self, number: int, frame: object) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.requested = True
        if self._at_once:
            raise _StopNow

    def unless_requested(self, work: Callable[[], Result]) -> Result | None:
        """For work that can be done again, and so need not be waited for. None if it was cut."""
        try:
            try:
                self._at_once = True
                return None if self.requested else work()
            finally:
                self._at_once = False
        except _StopNow:
            return None
