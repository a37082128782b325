"""The versions of a set-up that a person has made while arranging it."""

import collections

from hiddenranks._common.errors import InputError
from hiddenranks.envs.junqi.formats.setup import Setup

_MOST_UNDOS = 1000


class Drafts:
    """The current set-up, with those that undo and redo lead to."""

    def __init__(self, first: Setup) -> None:
        self.current = first
        self._earlier: collections.deque[Setup] = collections.deque(maxlen=_MOST_UNDOS)
        self._undone: list[Setup] = []

    @property
    def may_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def may_redo(self) -> bool:
        return bool(self._undone)

    def add(self, setup: Setup) -> None:
        if setup != self.current:
            self._earlier.append(self.current)
            self._undone.clear()
            self.current = setup

    def undo(self) -> None:
        if not self._earlier:
            raise InputError("there is nothing to undo")
        self._undone.append(self.current)
        self.current = self._earlier.pop()

    def redo(self) -> None:
        if not self._undone:
            raise InputError("there is nothing to redo")
        self._earlier.append(self.current)
        self.current = self._undone.pop()
