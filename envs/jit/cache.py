"""Where compiled code is kept, and how it survives several processes, a full disk and damage."""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, config


@functools.cache
def folder() -> str:
    """A folder named after all kernel sources, since Numba misses changes in other files."""
    digest = hashlib.sha256(f"{numba.__version__} {bool(config.BOUNDSCHECK)}".encode())
    package = Path(__file__).parents[2]
    for source in sorted([*package.glob("envs/**/*.py"), *package.glob("agents/**/*.py")]):
        digest.update(source.read_bytes())
    root = Path(config.CACHE_DIR or platformdirs.user_cache_dir(), "hiddenranks")
    found = root / digest.hexdigest()[:16]
    try:
        found.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=found).close()
    except OSError:
        # Never a shared, guessable folder: whoever can write to the cache can run code.
        found = Path(tempfile.mkdtemp(prefix="hiddenranks-"))
        atexit.register(_discard, found, os.getpid())
    return str(found)


def _discard(temporary: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not in a forked child.
        shutil.rmtree(temporary, ignore_errors=True)


class _Files(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Whatever goes wrong here costs one more compilation, and nothing else."""

    def save(self, key: Any, data: Any) -> None:
        # Numba numbers files in order, so two processes can give one name to different code.
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        with contextlib.suppress(OSError):
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # A cut-off pickle can raise almost anything.
            return super().load(key)

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):
            return super()._load_index()
        return {}


def harden(cache: Any) -> None:
    cache._cache_file.__class__ = _Files
    # Numba's key pickles a closure's kernels, differently each run. Folder and name say enough.
    cache._index_key = lambda signature, codegen: (signature, codegen.magic_tuple())
