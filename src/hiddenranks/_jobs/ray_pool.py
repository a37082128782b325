"""Workers on a Ray cluster. They share no disk with us: files travel with the jobs."""

import concurrent.futures
import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError
from hiddenranks._common.version import __version__
from hiddenranks._jobs.job import Context, Job, Outcome, WorkerLost
from hiddenranks._jobs.ray_cluster import connect
from hiddenranks._jobs.ray_internals import contacting_nothing_else

_MIRROR_SECONDS = 5.0


def _work(job: Job, context: Context, version: str, saved: Mapping[str, bytes]) -> Iterator[Any]:
    """On a worker. Yields changed files of the job's folder as it goes, and then its outcome."""
    if version != __version__:
        yield InputError(f"a Ray worker has hiddenranks {__version__}, not {version}")
        return
    with tempfile.TemporaryDirectory(prefix="hiddenranks-") as place:
        folder, sent = Path(place), dict(saved)
        _put(folder, saved)
        # Not `with`: if the job is cancelled, nothing must wait for the thread.
        running = concurrent.futures.ThreadPoolExecutor(1).submit(
            job.run, context, job.folder and folder
        )
        while True:
            done, _ = concurrent.futures.wait([running], _MIRROR_SECONDS)
            changed = {name: data for name, data in _files_in(folder) if sent.get(name) != data}
            if changed:
                sent |= changed
                yield changed
            if done:
                yield running.exception() or running.result()
                return


def _files_in(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("[!.]*")):
        with contextlib.suppress(OSError):  # A folder, or a file that has just been replaced.
            yield path.relative_to(folder).as_posix(), path.read_bytes()


def _put(folder: Path, contents: Mapping[str, bytes]) -> None:
    # A run can start again from its recipe alone, and can do nothing without it.
    for name in sorted(contents, key=lambda name: (not name.endswith(".toml"), "/" in name, name)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        files.write(folder / name, contents[name])


class RayPool:
    def __init__(self, address: str, context: Context, most_at_once: int | None) -> None:
        with contacting_nothing_else(loopback=False) as ray:
            self._ray = ray
        self._borrowed = ray.is_initialized()
        if not self._borrowed:
            connect(address, most_at_once)
        self._task = ray.remote(num_cpus=1, max_retries=0)(_work)
        self._context, self._most = ray.put(context), most_at_once
        self._busy: dict[Any, Job] = {}

    def has_room(self) -> bool:
        """Beyond the cluster's size, so that none of it idles and an autoscaler sees the demand."""
        most = self._most or 2 * int(self._ray.cluster_resources().get("CPU", 0)) + 1
        return len(self._busy) < most

    def submit(self, job: Job) -> None:
        saved = dict(_files_in(job.folder)) if job.folder else {}
        self._busy[self._task.remote(job, self._context, __version__, saved)] = job

    def wait(self) -> list[tuple[Job, Outcome]]:
        ended = []
        for stream in self._ray.wait(list(self._busy), timeout=0.2)[0] if self._busy else []:
            message, job = self._next(stream), self._busy[stream]
            if not isinstance(message, dict):
                ended.append((self._busy.pop(stream), message))
            elif job.folder:
                _put(job.folder, message)
        return ended

    def _next(self, stream: Any) -> Any:
        errors = self._ray.exceptions
        try:
            return self._ray.get(next(stream))
        except (errors.RayTaskError, errors.RaySystemError) as error:
            cause = str(error).strip().splitlines()[-1]
            return InputError(f"a Ray worker cannot run the job ({cause}); is hiddenranks on it?")
        except (errors.RayError, StopIteration) as error:
            return WorkerLost(type(error).__name__)

    def close(self) -> None:
        for stream in self._busy:
            self._ray.cancel(stream, force=True)
        if not self._borrowed:
            self._ray.shutdown()
