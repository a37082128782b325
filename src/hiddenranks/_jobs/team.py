"""Local processes that do one job in step. The leader is the process that the user started.

They wait for each other asleep, never spinning, so a core that is taken costs only its share.
"""

import contextlib
import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import psutil
from loky.backend import get_context

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import WorkerError
from hiddenranks._jobs.processes import become_worker, children_ignoring_ctrl_c

Item = TypeVar("Item")
_GRACE_SECONDS = 2.0  # for a follower to tidy up


class Team:
    """Every member must make the same calls in the same order. By default, one process alone."""

    def __init__(self, rank: int = 0, size: int = 1, links: Sequence[Any] = ()) -> None:
        """The leader, of rank 0, has a link to each follower. A follower has one, to the leader."""
        self.rank, self.size, self._links = rank, size, links

    def order(self, *order: Any) -> None:
        """From the leader, send this to the followers' `orders`. From a follower, do nothing."""
        if not self.rank:
            self._send(order)

    def orders(self) -> Iterator[Any]:
        while True:
            yield self._receive()[0]

    def combine(self, mine: Item, how: Callable[[list[Item]], Any]) -> Any:
        """Gives every member `how` of all the members' items, in order of rank."""
        if self.rank:
            self._send(mine)
            return self._receive()[0]
        combined = how([mine, *self._receive()])
        self._send(combined)
        return combined

    def collect(self, mine: Item) -> list[Item]:
        """Gives the leader all the members' items, and a follower just its own."""
        if self.rank:
            self._send(mine)
            return [mine]
        return [mine, *self._receive()]

    def leaders(self, mine: Item) -> Item:
        """Gives every member the leader's item."""
        self.order(mine)
        found: Item = self._receive()[0][0] if self.rank else mine
        return found

    def joined(self, mine: Iterable[Item]) -> list[Item]:
        found: list[Item] = self.combine(list(mine), lambda lists: [x for y in lists for x in y])
        return found

    def mean(self, mine: Array) -> Array:
        found: Array = self.combine(mine, lambda each: np.mean(each, axis=0))
        return found

    def _send(self, item: Any) -> None:
        data = pickle.dumps(item) if self._links else b""
        for link in self._links:
            with contextlib.suppress(OSError):  # The next `_receive` tells why it has gone.
                link.send_bytes(data)

    def _receive(self) -> list[Any]:
        try:
            items = [pickle.loads(link.recv_bytes()) for link in self._links]
        except (EOFError, OSError):
            raise WorkerError(
                "a worker's process was killed, perhaps for lack of memory; what was saved is whole"
            ) from None
        for item in items:
            if isinstance(item, BaseException):
                raise item
        return items


@contextlib.contextmanager
def leading(size: int, work: Callable[..., None], *arguments: Any) -> Iterator[Team]:
    """Start followers, which run `work(team, *arguments)`. The leader raises their errors."""
    context, links, followers = get_context("loky"), [], []
    try:
        for rank in range(1, size):
            ours, theirs = context.Pipe()
            links.append(ours)
            given = Team(rank, size, [theirs]), os.getpid(), work, arguments
            with theirs, children_ignoring_ctrl_c():
                (follower := context.Process(target=_follow, args=given)).start()
            followers.append(follower)
        yield Team(0, size, links)
    finally:
        for link in links:
            link.close()
        for follower in followers:
            follower.join(_GRACE_SECONDS / len(followers))
        for follower in followers:
            if follower.is_alive():
                psutil.Process(follower.pid).kill()
            follower.join()


def _follow(team: Team, leader: int, work: Callable[..., None], arguments: Sequence[Any]) -> None:
    become_worker(leader)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The leader needs it in order to save.
    try:
        work(team, *arguments)
    except BaseException as error:
        try:
            sent = pickle.loads(pickle.dumps(error))
        except Exception:
            sent = WorkerError(f"a worker failed: {type(error).__name__}: {error}")
        team._send(sent)
    os._exit(0)  # Unloading torch would only keep the leader waiting.
