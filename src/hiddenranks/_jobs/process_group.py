"""Local processes that do one job in step, with the collectives of `torch.distributed`.

They wait for each other asleep, never spinning, so a core that is taken costs only its share.
"""

import contextlib
import itertools
import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import numpy as np
import psutil
from loky.backend import get_context

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import WorkerError
from hiddenranks._jobs.processes import become_worker, children_ignoring_ctrl_c

Item = TypeVar("Item")
Reduced = TypeVar("Reduced")
_GRACE_SECONDS = 2.0  # for the followers to tidy up


class ProcessGroup:
    """One process's view of its group. By default, the group is this process alone.

    The leader, of rank 0, is the process that the user started. It has a pipe to each follower,
    and a follower has just the one to the leader. Every member must call the same collectives in
    the same order.
    """

    def __init__(self, rank: int = 0, size: int = 1, pipes: Sequence[Connection] = ()) -> None:
        self.rank = rank
        self.size = size
        self._pipes = pipes

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def send_to_followers(self, item: object) -> None:
        """A follower has none, so there it does nothing."""
        if self.is_leader:
            self._send(item)

    def receive_from_leader(self) -> Any:
        (item,) = self._receive()
        return item

    def broadcast(self, mine: Item) -> Item:
        """Give every member the leader's item."""
        if self.is_leader:
            self._send(mine)
            return mine
        leaders: Item = self.receive_from_leader()
        return leaders

    def gather(self, mine: Item) -> list[Item]:
        """Give the leader all the members' items in order of rank, and a follower just its own."""
        if self.is_leader:
            return [mine, *self._receive()]
        self._send(mine)
        return [mine]

    def all_reduce(self, mine: Item, reduce: Callable[[list[Item]], Reduced]) -> Reduced:
        """Give every member what the leader's `reduce` makes of all the members' items."""
        items = self.gather(mine)
        if self.is_leader:
            return self.broadcast(reduce(items))
        reduced: Reduced = self.receive_from_leader()
        return reduced

    def all_reduce_mean(self, mine: Array) -> Array:
        mean: Array = self.all_reduce(mine, lambda arrays: np.mean(arrays, axis=0))
        return mean

    def all_gather(self, mine: Iterable[Item]) -> list[Item]:
        """Give every member all the members' items, as one list."""
        return self.all_reduce(list(mine), lambda lists: list(itertools.chain(*lists)))

    def report_failure(self, error: BaseException) -> None:
        """From a follower: have the leader raise this error when it next waits for us."""
        try:
            portable = pickle.loads(pickle.dumps(error))
        except Exception:
            portable = WorkerError(f"a worker failed: {type(error).__name__}: {error}")
        self._send(portable)

    def _send(self, item: object) -> None:
        if not self._pipes:
            return
        data = pickle.dumps(item)
        for pipe in self._pipes:
            with contextlib.suppress(OSError):  # The next `_receive` tells why it has gone.
                pipe.send_bytes(data)

    def _receive(self) -> list[Any]:
        """One item from each pipe."""
        try:
            items = [pickle.loads(pipe.recv_bytes()) for pipe in self._pipes]
        except (EOFError, OSError):
            raise WorkerError(
                "a worker's process was killed, perhaps for lack of memory; what was saved is whole"
            ) from None
        for item in items:
            if isinstance(item, BaseException):
                raise item
        return items


@contextlib.contextmanager
def start_group(size: int, follow: Callable[[ProcessGroup], None]) -> Iterator[ProcessGroup]:
    """Lead a group whose other members each run `follow`, until this context ends."""
    context = get_context("loky")
    pipes = []
    followers = []
    try:
        for rank in range(1, size):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            group = ProcessGroup(rank, size, [theirs])
            with theirs, children_ignoring_ctrl_c():
                follower = context.Process(target=_run_follower, args=(group, os.getpid(), follow))
                follower.start()
            followers.append(follower)
        yield ProcessGroup(0, size, pipes)
    finally:
        for pipe in pipes:
            pipe.close()
        for follower in followers:
            follower.join(_GRACE_SECONDS / len(followers))
        for follower in followers:
            if follower.is_alive():
                psutil.Process(follower.pid).kill()
            follower.join()


def _run_follower(
    group: ProcessGroup, leader_pid: int, follow: Callable[[ProcessGroup], None]
) -> None:
    become_worker(leader_pid)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The leader needs us in order to save.
    try:
        follow(group)
    except BaseException as error:
        group.report_failure(error)
    os._exit(0)  # Unloading torch would only keep the leader waiting.
