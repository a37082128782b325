"""Reaching a Ray cluster, or starting one on this machine."""

import contextlib
import importlib.util
import logging
import re
import socket
from collections.abc import Iterator

from hiddenranks._common.errors import InputError, WorkerError, brief, whole
from hiddenranks._jobs.ray_internals import contacting_nothing_else

RAY_ADDRESS = re.compile(r"local|auto|(?!search:)(ray://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")
_LOOPBACK = re.compile(r"local|(ray://)?(localhost|127\.0\.0\.1|\[::1\]):\d+")


def check(address: str) -> None:
    if not RAY_ADDRESS.fullmatch(address):
        raise InputError(
            f"a Ray address is HOST:PORT, ray://HOST:PORT, auto or local, not {brief(address)}"
        )
    if importlib.util.find_spec("ray") is None:
        raise InputError("Ray is not installed: install hiddenranks with its `ray` extra")
    if address.startswith("ray://") and importlib.util.find_spec("grpc") is None:
        raise InputError(
            "a ray:// address needs Ray Client: install ray[client], or our `ray` extra"
        )


def connect(address: str, workers: int | None) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if host:  # Ray itself would go on trying for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        with contacting_nothing_else(_LOOPBACK.fullmatch(address) is not None) as ray:
            own = {"include_dashboard": False, "num_cpus": workers} if address == "local" else {}
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        problem = f"cannot reach Ray at {address}: {str(error).rstrip('.')}"
        if address != "local" and not address.startswith("ray://"):
            problem += ". From a machine that is not one of its nodes, give ray://HOST:PORT"
        raise WorkerError(problem) from None


@contextlib.contextmanager
def local_ray(cpus: int | None = None) -> Iterator[None]:
    """Start a Ray on 127.0.0.1 that contacts nothing else, for as long as the block lasts.

    Args:
        cpus: How many jobs it runs at once. By default, one for each core.

    Returns:
        A context manager, which shuts that Ray down on leaving.

    Example:
        with local_ray(2):
            tournament("republic", ["greedy", "heuristic"], ray=True)
    """
    check("local")
    connect("local", None if cpus is None else whole("cpus", cpus, 1, 4096))
    import ray

    try:
        yield
    finally:
        ray.shutdown()
