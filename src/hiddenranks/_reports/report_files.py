"""The files of an experiment's report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hiddenranks._common.files import DerivedFiles


class ReportFiles:
    """They follow from the finished jobs, so one that a spreadsheet holds open stops nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._derived = folder, DerivedFiles("when the same command is run again")

    def write(self, writer: Callable[..., None], name: str, *contents: Any) -> None:
        with self._derived.writing(self._folder / name) as path:
            writer(path, *contents)
