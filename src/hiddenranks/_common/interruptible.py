"""Calls that Ctrl-C can leave at once, although they cannot be interrupted themselves.

Python answers a signal only in the main thread, between its own instructions. LLVM keeps it for
seconds at a time, and swallows a `KeyboardInterrupt` that is raised in one of its callbacks.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")


class _Call(threading.Thread):
    abandoned = False


class _Abandoned(BaseException):
    """Not an `Exception`, which the work might catch."""


def call(work: Callable[[], Result]) -> Result:
    """Do `work` in another thread, and wait for it."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = _Call(target=run, name="hiddenranks-compile")
    try:
        thread.start()
        while not wait([outcome], 0.1).done:  # A signal may wake another thread, and not this.
            pass
    except BaseException:
        thread.abandoned = True
        raise
    thread.join()
    return outcome.result()


def stop_if_abandoned() -> None:
    """For the work to call wherever it is safe to give up."""
    if getattr(threading.current_thread(), "abandoned", False):
        raise _Abandoned


def abandoned() -> bool:
    """Whether work that nobody waits for is still going on."""
    return any(getattr(thread, "abandoned", False) for thread in threading.enumerate())
