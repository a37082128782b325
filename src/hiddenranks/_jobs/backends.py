"""Connecting a run's workers with gloo or NCCL, the backends of `torch.distributed`.

Each connection is apart from torch's default group, which the user's program may have set up.
"""

import contextlib
import datetime
import os
import socket
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import psutil
import torch.distributed

from hiddenranks._common.errors import InputError

dist: Any = torch.distributed  # What it exports depends on the build.
PATIENCE = datetime.timedelta(minutes=30)  # for a worker that has fallen silent; torch's default
FOREVER = datetime.timedelta(days=3650)
_INTERFACE = "GLOO_SOCKET_IFNAME"
_LOOPBACK = "127.0.0.1"


class Rendezvous(NamedTuple):
    """Where workers find each other."""

    store: Any  # a `torch.distributed.Store`
    master: str | None = None  # the store's host, or None if all the workers are on this machine

    def named(self, name: str) -> "Rendezvous":
        """For one connection among several."""
        return self._replace(store=dist.PrefixStore(name, self.store))


def require_backends() -> None:
    if not (dist.is_available() and dist.is_gloo_available()):
        raise InputError(
            "this build of torch lacks torch.distributed, so a run can have one worker"
        )


def in_file(path: str, size: int) -> Rendezvous:
    """For this many workers on one machine."""
    return Rendezvous(dist.FileStore(path, size))


def gloo(where: Rendezvous, rank: int, size: int, patience: datetime.timedelta = PATIENCE) -> Any:
    """It returns once every worker has called it."""
    if where.master is None:
        interface = _interface_toward(_LOOPBACK)
    else:
        # Gloo would take the address of the machine's own name, which is often a loopback one.
        interface = os.environ.get(_INTERFACE) or _interface_toward(where.master)
    with _environment(_INTERFACE, interface), _starting_patient_threads():
        return dist.ProcessGroupGloo(where.store, rank, size, patience)


def nccl(where: Rendezvous, rank: int, size: int) -> Any:
    return dist.ProcessGroupNCCL(where.store, rank, size, dist.ProcessGroupNCCL.Options())


def suits_nccl(devices: list[tuple[str, str]]) -> bool:
    """Given each worker's machine and device. NCCL refuses two workers on one card."""
    on_cuda = all(device.startswith("cuda") for _, device in devices)
    return on_cuda and len(set(devices)) == len(devices) and dist.is_nccl_available()


def _interface_toward(host: str) -> str:
    family, kind, _, _, address = socket.getaddrinfo(host, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)  # It only looks the route up, and sends nothing.
        ours = probe.getsockname()[0]
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == ours for each in addresses):
            return str(name)
    raise InputError(f"no network interface leads to {host}; name one in {_INTERFACE}")


@contextlib.contextmanager
def _environment(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


@contextlib.contextmanager
def _starting_patient_threads() -> Iterator[None]:
    """On Linux, threads that are started inside do not take a core from others when they wake.

    Gloo's polling thread spins while another holds a connection's lock. Where every core is busy
    it would take that other's core, and each sum would wait for the scheduler's next tick.
    """
    if sys.platform != "linux" or os.sched_getscheduler(0) != os.SCHED_OTHER:
        yield
        return
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError):  # A sandbox may forbid it.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
