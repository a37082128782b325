"""Calls that Ctrl-C can leave at once, although they cannot be interrupted themselves.

Python answers a signal only in the main thread, between its own instructions. LLVM keeps it for
seconds at a time, and swallows a `KeyboardInterrupt` that is raised in one of its callbacks. A
language model may think for minutes.
"""

import threading
import traceback
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from typing import Any, TypeVar

Result = TypeVar("Result")


class _Call(threading.Thread):
    """It does `work` once started, and gives its result or its error to `outcome`."""

    abandoned = False

    def __init__(self, work: Callable[[], Any], daemon: bool) -> None:
        super().__init__(name="hiddenranks-call", daemon=daemon)
        self.outcome: Future[Any] = Future()
        self._work = work

    def run(self) -> None:
        if self.outcome.set_running_or_notify_cancel():
            try:
                self.outcome.set_result(self._work())
            except BaseException as error:
                self.outcome.set_exception(error)


class _Abandoned(BaseException):
    """Not an `Exception`, which the work might catch."""


def call(work: Callable[[], Result]) -> Result:
    """Do `work` in another thread, and wait for it."""
    if threading.current_thread() is not threading.main_thread() or _is_importing():
        return work()
    thread = _Call(work, daemon=False)
    outcome: Future[Result] = thread.outcome
    try:
        thread.start()
        wait_for([outcome])
    except BaseException:
        thread.abandoned = True
        raise
    thread.join()
    return outcome.result()


def _is_importing() -> bool:
    """If so, another thread that imported the same module would wait for us, as Numba's does."""
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return "importlib._bootstrap" in callers


def detached(work: Callable[[], Result]) -> Future[Result]:
    """Start `work` in a thread that the program may leave behind when it exits."""
    thread = _Call(work, daemon=True)
    thread.start()
    return thread.outcome


def wait_for(outcomes: Collection[Future[Any]]) -> None:
    while not all(each.done() for each in outcomes):
        wait(outcomes, 0.1)  # A signal may wake another thread, and not this.


def stop_if_abandoned() -> None:
    """For the work to call wherever it is safe to give up."""
    if getattr(threading.current_thread(), "abandoned", False):
        raise _Abandoned


def abandoned() -> bool:
    """Whether work that nobody waits for is still going on."""
    calls = (each for each in threading.enumerate() if isinstance(each, _Call))
    return any((each.abandoned or each.daemon) and not each.outcome.done() for each in calls)
