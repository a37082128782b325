"""Waiting on a model, so that neither its failure nor Ctrl-C can leave a program hanging."""

import asyncio
import contextlib
import functools
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from hiddenranks._common import interruptible
from hiddenranks._common.errors import InputError

Result = TypeVar("Result")

_STARTING = threading.Lock()


class _DetachedThreads(ThreadPoolExecutor):
    """For `asyncio.to_thread`. Python would wait for an ordinary pool's threads before it exits."""

    def submit(self, work: Callable[..., Result], /, *given: Any, **more: Any) -> Future[Result]:
        return interruptible.detached(functools.partial(work, *given, **more))


@functools.cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """One for all models, so that they can share a client. A forked child needs its own."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_DetachedThreads())
    threading.Thread(target=_keep_running, args=(loop,), daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    """A task that raises one of these stops its loop, and every other task would wait for ever."""
    while True:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


class Waiter:
    """Awaits for one call from this thread, on behalf of any threads that work for that call."""

    def __init__(self) -> None:
        self.cancelled = False
        self._tasks: list[Future[None]] = []
        try:
            self._blocked: asyncio.AbstractEventLoop | None = asyncio.get_running_loop()
        except RuntimeError:
            self._blocked = None

    def result(self, awaitable: Awaitable[Result]) -> Result:
        """What it gives. Whatever it raises is raised here, even `SystemExit`."""
        outcome: Future[Result] = Future()

        async def settle() -> None:
            try:
                outcome.set_result(await awaitable)
            except BaseException as error:
                outcome.set_exception(error)

        if asyncio.isfuture(awaitable):  # It belongs to a loop already.
            loop = awaitable.get_loop()
            if loop is self._blocked:
                raise InputError(
                    "its future belongs to the event loop that is waiting for this game; return a "
                    "coroutine instead"
                )
            if not loop.is_running():
                loop.run_until_complete(settle())
                return outcome.result()
        else:
            with _STARTING:
                loop = _loop_of(os.getpid())
        task = asyncio.run_coroutine_threadsafe(settle(), loop)
        self._tasks.append(task)
        if self.cancelled:
            task.cancel()
        interruptible.wait_for([task])
        if not outcome.done():  # It was cancelled from outside.
            raise asyncio.CancelledError
        return outcome.result()

    def cancel(self) -> None:
        """Nobody is waiting for the replies any longer."""
        self.cancelled = True
        for task in self._tasks:
            task.cancel()
