"""The set-ups that a person has saved under names, as a grid file each."""

import re
import unicodedata
from pathlib import Path

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, folded, notify
from hiddenranks.envs.junqi.formats.setup import Setup

_LONGEST_NAME = 40
_SUFFIX = ".txt"


class NameTakenError(InputError):
    """Another set-up has this name."""


class NamedSetups:
    """A folder of them. Names that differ only in letter case are one name, on every system."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def _paths(self) -> dict[str, Path]:
        """By folded name, in order."""
        found = self._folder.glob("*") if self._folder else ()
        paths = {folded(path.stem): path for path in found if path.suffix.lower() == _SUFFIX}
        return dict(sorted(paths.items()))

    def _path(self, name: str) -> Path:
        path = self._paths().get(folded(name))
        if path is None:
            raise InputError(f"no set-up is saved as {brief(name)}")
        return path

    def load(self, name: str) -> Setup:
        return Setup.load(self._path(name))

    def names(self, like: Setup) -> list[str]:
        """Of those for the same board as this one. A file that cannot be read is left out."""
        names = []
        for path in self._paths().values():
            try:
                if len(Setup.load(path).rows[0]) == len(like.rows[0]):
                    names.append(path.stem)
            except (InputError, OSError) as error:
                notify(f"warning: {error}")
        return names

    def save(self, name: str, setup: Setup, replace: bool) -> None:
        name = unicodedata.normalize("NFC", name).strip()
        if not re.fullmatch(rf"[\w -]{{1,{_LONGEST_NAME}}}", name):
            raise InputError(
                f"a set-up's name is 1 to {_LONGEST_NAME} letters, digits, spaces and hyphens"
            )
        if self._folder is None:
            raise InputError("this server has no folder for set-ups")
        taken = self._paths().get(folded(name))
        if taken and taken.stem not in self.names(like=setup):
            raise InputError(f"{taken} is damaged, or is for another board; choose another name")
        if taken and not replace:
            raise NameTakenError(f"a set-up is already saved as {brief(taken.stem)}")
        self._folder.mkdir(parents=True, exist_ok=True)
        files.write(taken or self._folder / f"{name}{_SUFFIX}", setup.to_text().encode())

    def delete(self, name: str) -> None:
        self._path(name).unlink()
