"""A run's checkpoint, and the one before it, which stands in if the newer is damaged."""

from pathlib import Path
from typing import Any

from hiddenranks._common import files, tensor_files
from hiddenranks._common.arrays import Tensors, under
from hiddenranks._common.errors import InputError, notify
from hiddenranks._common.tensor_files import DamagedFileError

CHECKPOINT = "checkpoint.safetensors"
_PREVIOUS = "checkpoint.previous.safetensors"
_DAMAGED = "checkpoint.damaged.safetensors"
_FORMAT = 3


class Checkpoints:
    """The two checkpoint files in a run's folder."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / CHECKPOINT
        self._previous = folder / _PREVIOUS
        self._damage: DamagedFileError | None = None  # that `read` found in the newer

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
        """The older checkpoint's network, or nothing if that cannot be read."""
        try:
            tensors, _ = tensor_files.unpack(self._previous, _FORMAT)
        except InputError:
            return {}
        return under("network", tensors)

    def write(self, tensors: Tensors, description: dict[str, Any]) -> None:
        data = tensor_files.pack(tensors, {"format": _FORMAT, **description}, checksum=True)
        if self._damage:
            aside = self.path.with_name(_DAMAGED)
            if aside.exists():
                files.keep_aside(aside)
            self.path.replace(aside)
            notify(f"{self._damage}; resuming from the one before it.")
            self._damage = None
        with files.replacing(self.path, old_to=self._previous) as file:
            file.write(data)
