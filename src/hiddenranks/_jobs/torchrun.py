"""A group whose members were started by `torchrun`, perhaps on several machines.

Every member runs the user's program. The first goes through it, and leads each run that it starts.
The others stop where the first run begins, and follow one run after another until it ends.
"""

import atexit
import contextlib
import functools
import itertools
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch

from hiddenranks._common.errors import WorkerError
from hiddenranks._jobs import backends
from hiddenranks._jobs.backends import Rendezvous, dist
from hiddenranks._jobs.process_group import LOST, ProcessGroup

_RUN, _END = b"run", b"end"  # what the leader says of each run's number
_TAG = 0
_run_numbers = itertools.count()


def world_size() -> int:
    """How many processes `torchrun` has started, or 1 without it."""
    is_launched = dist.is_available() and dist.is_torchelastic_launched()
    return int(os.environ["WORLD_SIZE"]) if is_launched else 1


def _rank() -> int:
    return int(os.environ["RANK"])


def join(follow: Callable[[ProcessGroup], None]) -> None:
    """Return in the leader, or without `torchrun`. Any other member runs `follow`, and exits."""
    if world_size() > 1:
        _rendezvous()
        if _rank():
            _follow_runs(follow)


@functools.cache
def _rendezvous() -> Rendezvous:
    store, _, _ = next(dist.rendezvous("env://"))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    where = Rendezvous(store, os.environ["MASTER_ADDR"]).named(f"hiddenranks/{attempt}")
    if _rank() == 0:
        atexit.register(_announce_end, where)
    return where


def _announce_end(where: Rendezvous) -> None:
    with contextlib.suppress(RuntimeError):  # The store has gone, which tells them as much.
        where.store.set(str(next(_run_numbers)), _END)


@contextlib.contextmanager
def lead() -> Iterator[ProcessGroup]:
    """Lead the members that have joined, until this context ends."""
    number = next(_run_numbers)
    _rendezvous().store.set(str(number), _RUN)
    with _connected(number) as (group, _):
        yield group


def _follow_runs(follow: Callable[[ProcessGroup], None]) -> NoReturn:
    os.dup2(2, 1)  # What an agent prints must not spoil the leader's result on stdout.
    for number in itertools.count():
        if not _is_announced(number):
            break
        with _connected(number) as (group, (link,)), _ignoring_signals():
            try:
                follow(group)
            except BaseException as error:  # That is also how the leader's leaving ends a run.
                group.report_failure(error)
                link.flush()
    sys.exit(0)


def _is_announced(number: int) -> bool:
    """Wait until the leader begins the run of this number, or its program ends."""
    store = _rendezvous().store
    try:
        store.wait([str(number)], backends.FOREVER)
        return bool(store.get(str(number)) == _RUN)
    except RuntimeError:
        raise WorkerError("the first worker's machine has left the run") from None


@contextlib.contextmanager
def _ignoring_signals() -> Iterator[None]:
    """`torchrun` passes a signal to all its workers, and the leader needs us in order to save."""
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(number, signal.SIG_IGN) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextlib.contextmanager
def _connected(number: int) -> Iterator[tuple[ProcessGroup, list["_GlooLink"]]]:
    """Each run has connections of its own, since an error may leave messages unread."""
    rank = _rank()
    size = world_size()
    where = _rendezvous().named(f"run {number}")
    # The leader may evaluate for hours while the others wait.
    patience = backends.FOREVER if rank else backends.PATIENCE
    try:
        gloo = backends.gloo(where.named("links"), rank, size, patience)
    except RuntimeError as error:
        raise WorkerError(f"the workers could not connect: {str(error).splitlines()[0]}") from None
    links = [_GlooLink(gloo, peer) for peer in ([0] if rank else range(1, size))]
    del gloo  # Its sockets close with the last link.
    group = ProcessGroup(rank, size, links, where, int(os.environ["LOCAL_RANK"]))
    try:
        yield group, links
    finally:
        group.close()
        for link in links:
            link.close()


class _GlooLink:
    """A `Link` on gloo's `send` and `recv`.

    Gloo finishes a send only once the peer receives it. So `send_bytes` does not wait, or a
    follower that reports an error and a leader that broadcasts would wait for each other.
    """

    def __init__(self, gloo: Any, peer: int) -> None:
        self._gloo = gloo
        self._peer = peer
        self._sends: list[Any] = []
        self._is_answered = False  # If so, the peer has received all of them.

    def send_bytes(self, data: bytes, /) -> None:
        if self._is_answered:
            self.flush()
        payload = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        with self._breaking():
            for tensor in (torch.tensor([len(data)]), payload):
                self._sends.append(self._gloo.send([tensor], self._peer, _TAG))

    def recv_bytes(self) -> bytes:
        length = torch.empty(1, dtype=torch.int64)
        with self._breaking():
            self._gloo.recv([length], self._peer, _TAG).wait()
            payload = torch.empty(int(length), dtype=torch.uint8)
            self._gloo.recv([payload], self._peer, _TAG).wait()
        self._is_answered = True
        return payload.numpy().tobytes()

    def flush(self) -> None:
        """Wait until the peer has received all that was sent, or has gone."""
        with contextlib.suppress(RuntimeError):
            for send in self._sends:
                send.wait()
        self._sends = []
        self._is_answered = False

    def close(self) -> None:
        self._sends = []
        self._gloo = None

    @staticmethod
    @contextlib.contextmanager
    def _breaking() -> Iterator[None]:
        try:
            yield
        except RuntimeError:
            raise ConnectionError(LOST) from None
