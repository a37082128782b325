"""Numba's cache on the disk, in a folder of our choice and holding our form of compiled code."""

import contextlib
import hashlib
from collections.abc import Callable
from typing import Any

from numba import config
from numba.core import caching


class _Contents(caching.CacheImpl):  # type: ignore[misc]
    def reduce(self, result: Any) -> Any:
        return result.metadata["compiled"]

    def rebuild(self, context: Any, compiled: Any) -> Any:
        return compiled.result(context)

    def check_cachable(self, result: Any) -> bool:
        return bool(result.library.code.portable)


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


class Cache(caching.Cache):  # type: ignore[misc]
    _impl_class = _Contents

    def __init__(self, function: Callable[..., Any], folder: str) -> None:
        users_folder, config.CACHE_DIR = config.CACHE_DIR, folder
        try:
            super().__init__(function)
        finally:
            config.CACHE_DIR = users_folder
        self._cache_file.__class__ = _Files

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba's pickles a closure's kernels, differently each run. Folder and name say enough."""
        return signature, codegen.magic_tuple()
