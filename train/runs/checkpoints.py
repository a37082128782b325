"""A run's checkpoint, and the one before it, which stands in if the newer is damaged."""

import contextlib
from pathlib import Path
from typing import Any

from hiddenranks._common import files, tensor_files
from hiddenranks._common.arrays import Tensors, under
from hiddenranks._common.errors import InputError, notify
from hiddenranks._common.tensor_files import DamagedFileError

CHECKPOINT = "checkpoint.safetensors"
_PREVIOUS, _DAMAGED = "checkpoint.previous.safetensors", "checkpoint.damaged.safetensors"
_FORMAT = 2  # In 1 it held the metrics too, and so grew with the run.


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.path, self._previous = folder / CHECKPOINT, folder / _PREVIOUS
        self._damage: DamagedFileError | None = None

    def exist(self) -> bool:
        return self.path.exists() or self._previous.exists()

    def read(self) -> tuple[Tensors, dict[str, Any]]:
        """The newest that is whole. It changes no file, and has no limit but memory."""
        if not self.path.exists():  # Killed between two renames.
            return tensor_files.unpack(self._previous, _FORMAT)
        try:
            return tensor_files.unpack(self.path, _FORMAT)
        except DamagedFileError as error:
            if not self._previous.exists():
                raise
            self._damage = error
        try:
            return tensor_files.unpack(self._previous, _FORMAT)
        except InputError as second:
            raise InputError(f"{self._damage}; and {second}") from None

    def previous_network(self) -> Tensors:
        with contextlib.suppress(InputError):
            return under("network", tensor_files.unpack(self._previous, _FORMAT)[0])
        return {}

    def write(self, tensors: Tensors, description: dict[str, Any]) -> None:
        data = tensor_files.pack(tensors, {"format": _FORMAT, **description}, checksum=True)
        if self._damage:
            if (aside := self.path.with_name(_DAMAGED)).exists():
                files.keep_aside(aside)
            self.path.replace(aside)
            notify(f"{self._damage}; resuming from the one before it.")
            self._damage = None
        with files.replacing(self.path, old_to=self._previous) as file:
            file.write(data)
