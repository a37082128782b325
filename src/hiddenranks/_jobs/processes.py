"""Workers as local processes."""

import concurrent.futures
import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import loky
import psutil

from hiddenranks._jobs.job import Context, Job, Outcome, WorkerLost

_context: Context  # a worker's
_slot = 0


def _start_worker(context: Context, parent: int, slot: int) -> None:
    global _context
    _context = context
    become_worker(parent, slot)


def pool_slot() -> int:
    """This process's number among those of its pool, or 0 outside one."""
    return _slot


def become_worker(parent: int, slot: int) -> None:
    global _slot
    _slot = slot
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Windows a child does not inherit that.
    os.dup2(2, 1)  # What an agent prints must not spoil the result on stdout.
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def _follow(parent: int) -> None:
    """An orphan would go on training, and hold the lock that a resumed sweep needs."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _work(job: Job) -> bytes:
    return job.run(_context, job.folder)


class _Worker(NamedTuple):
    executor: Any
    slot: int


class LocalPool:
    """An executor for each worker, so that one that dies takes only its own job with it.

    loky, unlike `multiprocessing`, does not run the user's script again in each worker.
    """

    def __init__(self, context: Context, workers: int) -> None:
        self._context = context
        self._workers = workers
        self._idle: list[_Worker] = []
        self._busy: dict[concurrent.futures.Future[bytes], tuple[Job, _Worker]] = {}

    def has_room(self) -> bool:
        return len(self._busy) < self._workers

    def submit(self, job: Job) -> None:
        while self._idle:
            worker = self._idle.pop()
            with contextlib.suppress(loky.BrokenProcessPool):
                self._busy[worker.executor.submit(_work, job)] = job, worker
                return
            worker.executor.shutdown(kill_workers=True)
        taken = {worker.slot for _, worker in self._busy.values()}
        slot = min(set(range(len(taken) + 1)) - taken)
        with children_ignoring_ctrl_c():
            executor = loky.ProcessPoolExecutor(
                1, initializer=_start_worker, initargs=(self._context, os.getpid(), slot)
            )
            self._busy[executor.submit(_work, job)] = job, _Worker(executor, slot)

    def wait(self) -> list[tuple[Job, Outcome]]:
        done, _ = concurrent.futures.wait(self._busy, 0.2, concurrent.futures.FIRST_COMPLETED)
        ended: list[tuple[Job, Outcome]] = []
        for future in done:
            job, worker = self._busy.pop(future)
            self._idle.append(worker)
            error = future.exception()
            if isinstance(error, loky.BrokenProcessPool | KeyboardInterrupt):
                error = WorkerLost("its process was killed")
            ended.append((job, error or future.result()))
        return ended

    def close(self) -> None:
        for worker in [*self._idle, *(worker for _, worker in self._busy.values())]:
            worker.executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def children_ignoring_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches the whole process group, and only the parent should answer it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
