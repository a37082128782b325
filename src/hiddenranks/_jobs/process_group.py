"""Processes that do one job in step.

Tensors are summed by `torch.distributed`. Commands, errors and other small objects go over links
between the leader and each follower. Members wait asleep, so a core that is taken costs only its
share.
"""

import contextlib
import itertools
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import WorkerError
from hiddenranks._jobs import backends
from hiddenranks._jobs.backends import Rendezvous
from hiddenranks._jobs.processes import pool_slot

Item = TypeVar("Item")
Reduced = TypeVar("Reduced")
LOST = (
    "a worker's process was killed, perhaps for lack of memory, or its machine was lost; what was "
    "saved is whole"
)


class Link(Protocol):
    """One end of a pipe, or the like. It raises `EOFError` or `OSError` once the other has gone."""

    def send_bytes(self, data: bytes, /) -> None: ...

    def recv_bytes(self) -> bytes: ...


class ProcessGroup:
    """One process's view of its group. By default, the group is this process alone.

    Every member must call the same collectives in the same order.

    Args:
        rank: 0 for the leader, which is the process that the user's program runs in.
        size: The number of members.
        links: The leader has one to each follower, and a follower just the one to the leader.
        rendezvous: Where the members meet to connect a backend, when they first sum a tensor.
        local_rank: Its number among all the workers on this machine, by which it takes a card.
    """

    def __init__(
        self,
        rank: int = 0,
        size: int = 1,
        links: Sequence[Link] = (),
        rendezvous: Rendezvous | None = None,
        local_rank: int | None = None,
    ) -> None:
        self.rank = rank
        self.size = size
        self.local_rank = pool_slot() * size + rank if local_rank is None else local_rank
        self._links = links
        self._rendezvous = rendezvous
        self._backend: Any = None
        self._is_nccl = False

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

    def sum_over_members(self, mine: Tensor) -> Tensor:
        """The sum of a tensor that has the same shape in every member. It may overwrite `mine`.

        A backend cannot be interrupted, and does not check the shapes. So first make sure, with
        `all_reduce`, that every member has come this far.
        """
        if self._backend is None:
            self._connect(str(mine.device))
        total = mine if self._is_nccl else mine.cpu()
        with self._losing_members():
            self._backend.allreduce([total]).wait()
        return total.to(mine.device)

    def _connect(self, device: str) -> None:
        assert self._rendezvous is not None
        self._is_nccl = self.all_reduce((socket.gethostname(), device), backends.suits_nccl)
        connect = backends.nccl if self._is_nccl else backends.gloo
        with self._losing_members():
            self._backend = connect(self._rendezvous.named("sums"), self.rank, self.size)

    @contextlib.contextmanager
    def _losing_members(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # Gloo has no other class for a broken connection.
            self.close()  # Or the members that wait for us, and not for the lost one, would hang.
            raise WorkerError(f"{LOST} ({str(error).strip().splitlines()[0]})") from error

    def close(self) -> None:
        """Drop the backend's connections, which a traceback could otherwise keep open."""
        self._backend = None
        self._rendezvous = None

    def report_failure(self, error: BaseException) -> None:
        """From a follower: have the leader raise this error when it next waits for us."""
        try:
            portable = pickle.loads(pickle.dumps(error))
        except Exception:
            portable = WorkerError(f"a worker failed: {type(error).__name__}: {error}")
        self._send(portable)

    def _send(self, item: object) -> None:
        if not self._links:
            return
        data = pickle.dumps(item)
        for link in self._links:
            with contextlib.suppress(OSError):  # The next `_receive` tells why it has gone.
                link.send_bytes(data)

    def _receive(self) -> list[Any]:
        """One item from each link."""
        items = []
        for link in self._links:
            try:
                items.append(pickle.loads(link.recv_bytes()))
            except (EOFError, OSError):
                raise WorkerError(LOST) from None
        for item in items:
            if isinstance(item, BaseException):
                raise item
        return items
