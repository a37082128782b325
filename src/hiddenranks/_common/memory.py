"""Refusing what cannot fit in memory before any of it is allocated."""

import contextlib
import os
import sys
from pathlib import Path

from hiddenranks._common.errors import InputError
from hiddenranks._common.files import in_words

_SMALL = 1 << 27  # Not worth the asking.


def require(size: int, what: str) -> None:
    """The system would grant it unseen, and kill the process once the pages were touched."""
    if size > _SMALL and size > (most := _available()):
        raise InputError(
            f"{what} would take about {in_words(size)} of memory, and this process can have "
            f"{in_words(most)}"
        )


def _available() -> int:
    limits = [sys.maxsize]
    if sys.platform != "win32":
        import resource

        page, mapped = os.sysconf("SC_PAGE_SIZE"), 0
        limits.append(page * os.sysconf("SC_PHYS_PAGES"))
        with contextlib.suppress(OSError):
            mapped = page * int(Path("/proc/self/statm").read_text().split()[0])
        for kind, used in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, 0)):
            if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                limits.append(max(cap - used, 0))
    for container in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", container).read_text()))
    return min(limits)
