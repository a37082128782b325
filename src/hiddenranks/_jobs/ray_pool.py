"""Workers on a Ray cluster. They share no disk with us: files travel with the jobs."""

import concurrent.futures
import contextlib
import importlib.util
import logging
import os
import re
import socket
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import hiddenranks
from hiddenranks._cli.flags import RAY_ADDRESS
from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, whole
from hiddenranks._jobs.runner import Job, Outcome, WorkerLost
from hiddenranks.agents.bundle import Bundle

_MIRROR_SECONDS = 5.0
_LOOPBACK = re.compile(r"local|(ray://)?(localhost|127\.0\.0\.1|\[::1\]):\d+")


def check(address: str) -> None:
    if not RAY_ADDRESS.fullmatch(address):
        raise InputError(
            f"a Ray address is HOST:PORT, ray://HOST:PORT, auto or local, not {brief(address)}"
        )
    if importlib.util.find_spec("ray") is None:
        raise InputError("Ray is not installed: install hiddenranks with its `ray` extra")


@contextlib.contextmanager
def contacting_nothing_else(loopback: bool) -> Iterator[Any]:
    """Ray, without its habits of calling out. A node must be started inside.

    With usage statistics and the dashboard both off, a head still starts an API server that asks
    three clouds' metadata addresses where it is, and may report that statistics are off. And Ray
    finds its own address by the route to a public DNS server, unless it is kept to loopback.
    """
    from unittest import mock

    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if loopback:
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # For its processes, on Linux too.
    with contextlib.ExitStack() as undo:
        undo.enter_context(mock.patch.dict(os.environ, settings))
        import ray

        undo.enter_context(mock.patch("ray._private.services.start_api_server", _no_api_server))
        if loopback:
            finder = "ray._private.services.node_ip_address_from_perspective"
            undo.enter_context(mock.patch(finder, return_value="127.0.0.1"))
        yield ray


def _no_api_server(*arguments: Any, **options: Any) -> tuple[None, None]:
    return None, None


def _connect(address: str, workers: int | None) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if host:  # Ray itself would go on trying for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        with contacting_nothing_else(_LOOPBACK.fullmatch(address) is not None) as ray:
            own = {"include_dashboard": False, "num_cpus": workers} if address == "local" else {}
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot reach Ray at {address}: {error}") from None


@contextlib.contextmanager
def local_ray(cpus: int | None = None) -> Iterator[None]:
    """A Ray on 127.0.0.1 that contacts nothing else, for as long as the block lasts."""
    check("local")
    _connect("local", None if cpus is None else whole("cpus", cpus, 1, 4096))
    import ray

    try:
        yield
    finally:
        ray.shutdown()


def _work(job: Job, bundle: Bundle, version: str, saved: Mapping[str, bytes]) -> Iterator[Any]:
    """On a worker. Yields changed files of the job's folder as it goes, and then its outcome."""
    if version != hiddenranks.__version__:
        yield InputError(f"a Ray worker has hiddenranks {hiddenranks.__version__}, not {version}")
        return
    with tempfile.TemporaryDirectory(prefix="hiddenranks-") as place:
        folder, sent = Path(place), dict(saved)
        _put(folder, saved)
        # Not `with`: if the job is cancelled, nothing must wait for the thread.
        running = concurrent.futures.ThreadPoolExecutor(1).submit(
            job.run, bundle, job.folder and folder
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
    def __init__(self, address: str, bundle: Bundle, most_at_once: int | None) -> None:
        with contacting_nothing_else(loopback=False) as ray:
            self._ray = ray
        self._borrowed = ray.is_initialized()
        if not self._borrowed:
            _connect(address, most_at_once)
        self._task = ray.remote(num_cpus=1, max_retries=0)(_work)
        self._bundle, self._most = ray.put(bundle), most_at_once
        self._busy: dict[Any, Job] = {}

    def has_room(self) -> bool:
        """Beyond the cluster's size, so that none of it idles and an autoscaler sees the demand."""
        most = self._most or 2 * int(self._ray.cluster_resources().get("CPU", 0)) + 1
        return len(self._busy) < most

    def submit(self, job: Job) -> None:
        saved = dict(_files_in(job.folder)) if job.folder else {}
        self._busy[self._task.remote(job, self._bundle, hiddenranks.__version__, saved)] = job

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
