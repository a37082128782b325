"""Where compiled code is kept.

Numba notices a change in a kernel's own file, and misses one in the kernels that it calls. So each
folder is named for a hash of all the sources that its kernels can call.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba import config

KERNEL_PACKAGES = tuple(Path(__file__).parents[2] / name for name in ("envs", "agents"))
_MOST_KEPT, _KEPT_SECONDS = 8, 30 * 24 * 3600


def folder_for(function: Callable[..., Any]) -> str:
    return str(_folder() / outside_hash(function.__code__.co_filename))


@functools.cache
def outside_hash(file: str) -> str:
    """For a file outside the package, a hash of the sources beside it. For one of ours, nothing."""
    path = Path(file)
    ours = any(path.is_relative_to(package) for package in KERNEL_PACKAGES)
    return "" if ours else _hash("", path.parent.glob("*.py"))


def _hash(settings: str, sources: Iterable[Path]) -> str:
    digest = hashlib.sha256(settings.encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _folder() -> Path:
    sources = (source for package in KERNEL_PACKAGES for source in package.rglob("*.py"))
    root = Path(config.CACHE_DIR or platformdirs.user_cache_dir(), "hiddenranks")
    found = root / _hash(f"{numba.__version__} {bool(config.BOUNDSCHECK)}", sources)
    try:
        found.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=found).close()
        found.touch()
    except OSError:
        # Never a shared, guessable folder: whoever can write to the cache can run code.
        found = Path(tempfile.mkdtemp(prefix="hiddenranks-"))
        atexit.register(_discard, found, os.getpid())
    else:
        prune(root)
    return found


def prune(root: Path) -> None:
    """Remove old versions' code. A few stay, since several may be installed side by side."""
    with contextlib.suppress(OSError):  # Another process may be pruning too.
        used = {each: each.stat().st_mtime for each in root.glob("[0-9a-f]" * 16)}
        for rank, folder in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
            if rank >= _MOST_KEPT or time.time() - used[folder] > _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _discard(temporary: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not in a forked child.
        shutil.rmtree(temporary, ignore_errors=True)
