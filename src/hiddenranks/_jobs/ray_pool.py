"""Workers on a Ray cluster. They share no disk with us: files travel with the jobs.

It uses only plain tasks and actors, since Ray Client has no streaming generators.
"""

import concurrent.futures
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
    """Does a job that has a folder, and is asked for that folder's changes as it goes."""

    def start(self, job: Job, context: Context, version: str, saved: Mapping[str, Change]) -> News:
        self._place = tempfile.TemporaryDirectory(prefix="hiddenranks-")
        folder = Path(self._place.name)
        Receiver(folder, job.logs).apply(saved)
        self._sender = Sender(folder, job.logs)
        thread = concurrent.futures.ThreadPoolExecutor(1)
        self._running = thread.submit(_outcome, job, context, version, folder)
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


class RayPool:
    def __init__(self, address: str, context: Context, most_at_once: int | None) -> None:
        with contacting_nothing_else(loopback=False) as ray:
            self._ray = ray
        self._borrowed = ray.is_initialized()
        if not self._borrowed:
            connect(address, most_at_once)
        self._task = ray.remote(num_cpus=1, max_retries=0)(_work)
        self._actor = ray.remote(num_cpus=1)(_FolderWorker)
        self._context, self._most = ray.put(context), most_at_once
        self._busy: dict[Any, _Busy] = {}

    def has_room(self) -> bool:
        """Beyond the cluster's size, so that none of it idles and an autoscaler sees the demand."""
        most = self._most or 2 * int(self._ray.cluster_resources().get("CPU", 0)) + 1
        return len(self._busy) < most

    def submit(self, job: Job) -> None:
        if job.folder is None:
            self._busy[self._task.remote(job, self._context, __version__)] = _Busy(job)
            return
        actor, saved = self._actor.remote(), Sender(job.folder, ()).changes()
        news = actor.start.remote(job, self._context, __version__, saved)
        self._busy[news] = _Busy(job, actor, Receiver(job.folder, job.logs))

    def wait(self) -> list[tuple[Job, Outcome]]:
        ended = []
        for news in self._ray.wait(list(self._busy), timeout=0.2)[0] if self._busy else []:
            busy, (changes, outcome) = self._busy[news], self._get(news)
            if busy.copy:
                busy.copy.apply(changes)
            del self._busy[news]
            if outcome is None:
                self._busy[busy.actor.poll.remote()] = busy
                continue
            if busy.copy:
                self._ray.kill(busy.actor)
            ended.append((busy.job, outcome))
        return ended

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
