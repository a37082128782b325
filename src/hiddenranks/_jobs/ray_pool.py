"""Workers on a Ray cluster. They share no disk with us: files travel with the jobs.

It uses only plain tasks and actors, since Ray Client has no streaming generators.
"""

import collections
import concurrent.futures
import dataclasses
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common.errors import WorkerError
from hiddenranks._common.version import __version__
from hiddenranks._jobs.job import Context, Job, Outcome, WorkerLost
from hiddenranks._jobs.mirror import Change, Receiver, Sender
from hiddenranks._jobs.ray_cluster import connect
from hiddenranks._jobs.ray_internals import contacting_nothing_else

_MIRROR_SECONDS = 5.0

News = tuple[dict[str, Change], Outcome | None]


def _outcome(job: Job, context: Context, version: str, folder: Path | None) -> Outcome:
    if version != __version__:
        return WorkerError(f"a Ray worker has hiddenranks {__version__}, not {version}")
    try:
        return job.run(context, folder)
    except Exception as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ModuleNotFoundError):
            cause = cause.__cause__
        if isinstance(cause, ModuleNotFoundError):
            return WorkerError(
                f"the Ray node {socket.gethostname()} has no module {cause.name}: install it "
                "there. Single files travel with a job, but packages do not"
            )
        return error


def _work(job: Job, context: Context, version: str) -> News:
    return {}, _outcome(job, context, version, None)


class _FolderWorker:
    """Does jobs that have a folder, one at a time, and is asked for that folder's changes."""

    def ready(self) -> News:
        return {}, None

    def start(self, job: Job, context: Context, version: str, saved: Mapping[str, Change]) -> News:
        self._place = tempfile.TemporaryDirectory(prefix="hiddenranks-")
        folder = Path(self._place.name)
        Receiver(folder, job.logs).apply(saved)
        self._sender = Sender(folder, job.logs)
        thread = concurrent.futures.ThreadPoolExecutor(1)
        self._running = thread.submit(_outcome, job, context, version, folder)
        thread.shutdown(wait=False)
        return self.poll()

    def poll(self) -> News:
        if not concurrent.futures.wait([self._running], _MIRROR_SECONDS).done:
            return self._sender.changes(), None
        with self._place:
            return self._sender.changes(), self._running.exception() or self._running.result()


class _Busy(NamedTuple):
    job: Job
    actor: Any = None
    copy: Receiver | None = None
    cards: int = 0


@dataclasses.dataclass
class _Fleet:
    """The actors that hold one number of GPUs each, and the jobs that wait for them."""

    queued: collections.deque[tuple[Job, Path]] = dataclasses.field(
        default_factory=collections.deque
    )
    idle: list[Any] = dataclasses.field(default_factory=list)
    starting: dict[Any, Any] = dataclasses.field(default_factory=dict)  # by the awaited news


class RayPool:
    """Runs a job as a task, or on an actor if it has a folder.

    An actor goes on to the next job when it is done, since a new one would spend seconds on
    importing torch. So a job is tied to no actor until one is free.
    """

    def __init__(self, address: str, context: Context, most_at_once: int | None) -> None:
        with contacting_nothing_else(loopback=False) as ray:
            self._ray = ray
        self._borrowed = ray.is_initialized()
        if not self._borrowed:
            connect(address, most_at_once)
        self._task = ray.remote(num_cpus=1, max_retries=0)(_work)
        self._actor = ray.remote(num_cpus=1)(_FolderWorker)
        self._context = ray.put(context)
        self._most = most_at_once
        self._fleets: dict[int, _Fleet] = collections.defaultdict(_Fleet)  # by their GPUs
        self._busy: dict[Any, _Busy] = {}  # by the reference to the news that is awaited

    def has_room(self) -> bool:
        """Beyond the cluster's size, so that none of it idles and an autoscaler sees the demand."""
        most = self._most or 2 * int(self._ray.cluster_resources().get("CPU", 0)) + 1
        return len(self._busy) + sum(len(each.queued) for each in self._fleets.values()) < most

    def submit(self, job: Job) -> None:
        if job.folder is None:
            self._busy[self._task.remote(job, self._context, __version__)] = _Busy(job)
        else:
            self._fleets[self._cards_for(job)].queued.append((job, job.folder))

    def _cards_for(self, job: Job) -> int:
        """No more than one node has, or the job would wait for ever."""
        if not job.cards:
            return 0
        nodes = [node for node in self._ray.nodes() if node["Alive"]]
        return min(job.cards, max(int(node["Resources"].get("GPU", 0)) for node in nodes))

    def wait(self) -> list[tuple[Job, Outcome]]:
        starting: dict[Any, _Fleet] = {}
        for cards, fleet in self._fleets.items():
            self._assign_actors(fleet, cards)
            starting |= dict.fromkeys(fleet.starting, fleet)
        awaited = [*self._busy, *starting]
        ended = []
        for news in self._ray.wait(awaited, timeout=0.2)[0] if awaited else []:
            if news in starting:
                ended += self._hear_start(starting[news], news)
            else:
                ended += self._hear_job(news)
        return ended

    def _assign_actors(self, fleet: _Fleet, cards: int) -> None:
        """Give queued jobs to idle actors, and ask Ray for one actor for each job that is left."""
        while fleet.idle and fleet.queued:
            job, folder = fleet.queued.popleft()
            saved = Sender(folder, ()).changes()
            actor = fleet.idle.pop()
            news = actor.start.remote(job, self._context, __version__, saved)
            self._busy[news] = _Busy(job, actor, Receiver(folder, job.logs), cards)
        while fleet.idle:
            self._ray.kill(fleet.idle.pop())
        while len(fleet.starting) > len(fleet.queued):
            _, newest = fleet.starting.popitem()
            self._ray.kill(newest)
        while len(fleet.starting) < len(fleet.queued):
            actor = self._actor.options(num_gpus=cards).remote()
            fleet.starting[actor.ready.remote()] = actor

    def _hear_start(self, fleet: _Fleet, news: Any) -> list[tuple[Job, Outcome]]:
        """If the actor could not start, that is the outcome of the job that it would have had."""
        _, failure = self._get(news)
        actor = fleet.starting.pop(news)
        if failure is None:
            fleet.idle.append(actor)
            return []
        self._ray.kill(actor)
        job, _ = fleet.queued.popleft()
        return [(job, failure)]

    def _hear_job(self, news: Any) -> list[tuple[Job, Outcome]]:
        busy = self._busy[news]
        changes, outcome = self._get(news)
        if busy.copy:
            busy.copy.apply(changes)
        del self._busy[news]
        if outcome is None:
            self._busy[busy.actor.poll.remote()] = busy
            return []
        if busy.copy and isinstance(outcome, bytes):
            self._fleets[busy.cards].idle.append(busy.actor)
        elif busy.copy:
            self._ray.kill(busy.actor)
        return [(busy.job, outcome)]

    def _get(self, news: Any) -> News:
        errors = self._ray.exceptions
        try:
            found: News = self._ray.get(news)
        except (errors.RayTaskError, errors.RaySystemError) as error:
            return {}, _cannot_run(error)
        except errors.RayError as error:
            failed_to_start = getattr(error, "actor_init_failed", False)
            return {}, _cannot_run(error) if failed_to_start else WorkerLost(type(error).__name__)
        return found

    def close(self) -> None:
        for fleet in self._fleets.values():
            for actor in [*fleet.idle, *fleet.starting.values()]:
                self._ray.kill(actor)
        for news, busy in self._busy.items():
            if busy.copy:
                self._ray.kill(busy.actor)
            else:
                self._ray.cancel(news, force=True)
        if not self._borrowed:
            self._ray.shutdown()


def _cannot_run(error: Exception) -> WorkerError:
    cause = str(error).strip().splitlines()[-1]
    return WorkerError(f"a Ray worker cannot run the job ({cause}); is hiddenranks on it?")
