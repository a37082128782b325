"""A run's folder: new or begun, and held by one process at a time."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from hiddenranks._common import files, outputs
from hiddenranks._common.errors import InputError

CONFIG = "config.toml"
LOGS = ("*.bin", "*.csv", "tensorboard/*")  # the files that a save adds to


class RunFolder:
    """The folder of one run, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def require_empty(self) -> None:
        if os.path.exists(self.path / CONFIG):
            raise InputError(
                f"{self.path} already holds a run; use train --resume, or choose another --out"
            )
        outputs.require_empty(self.path)

    @contextlib.contextmanager
    def locked(self, patience: float = 0) -> Iterator[None]:
        with outputs.locked(self.path, "training", patience):
            yield

    def write(self, name: str, data: bytes) -> None:
        files.write(self.path / name, data)
