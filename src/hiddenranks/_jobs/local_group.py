"""A group whose followers are started here, as children of its leader."""

import contextlib
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from loky.backend import get_context

from hiddenranks._jobs import backends
from hiddenranks._jobs.process_group import Link, ProcessGroup
from hiddenranks._jobs.processes import become_worker, children_ignoring_ctrl_c, pool_slot

_GRACE_SECONDS = 2.0  # for the followers to tidy up


@contextlib.contextmanager
def start_group(size: int, follow: Callable[[ProcessGroup], object]) -> Iterator[ProcessGroup]:
    """Lead a group whose other members each run `follow`, until this context ends."""
    if size == 1:
        yield ProcessGroup()
        return
    backends.require_backends()
    context = get_context("loky")
    pipes = []
    followers = []
    with tempfile.TemporaryDirectory(prefix="hiddenranks-", ignore_cleanup_errors=True) as folder:
        store = str(Path(folder, "store"))
        try:
            for rank in range(1, size):
                ours, theirs = context.Pipe()
                pipes.append(ours)
                given = follow, rank, size, theirs, store, os.getpid(), pool_slot()
                with theirs, children_ignoring_ctrl_c():
                    follower = context.Process(target=_run_follower, args=given)
                    follower.start()
                followers.append(follower)
            group = ProcessGroup(0, size, pipes, backends.in_file(store, size))
            with contextlib.closing(group):
                yield group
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
    follow: Callable[[ProcessGroup], object],
    rank: int,
    size: int,
    pipe: Link,
    store: str,
    leader_pid: int,
    slot: int,
) -> None:
    become_worker(leader_pid, slot)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The leader needs us in order to save.
    group = ProcessGroup(rank, size, [pipe], backends.in_file(store, size))
    try:
        follow(group)
    except BaseException as error:
        group.report_failure(error)
    os._exit(0)  # Unloading torch would only keep the leader waiting.
