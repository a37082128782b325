"""A pause that is as long whether or not an opponent had a secret choice to make (J19)."""

import collections
import contextlib
import statistics
from collections.abc import Iterator
from time import monotonic, sleep

_LEAST = 0.005  # seconds, enough for a network
_CHOICES = 3  # in a row: promote, accept a conversion, convert
_REMEMBERED = 32


class Cover:
    """Its length follows only the decisions that everyone knows were made."""

    def __init__(self) -> None:
        self._open: collections.deque[float] = collections.deque(maxlen=_REMEMBERED)
        self._secret: list[float] = []

    @contextlib.contextmanager
    def timing(self, secret: bool) -> Iterator[None]:
        began = monotonic()
        yield
        (self._secret if secret else self._open).append(monotonic() - began)

    def wait(self) -> None:
        """Sleep for whatever the secret choices since the last call have left of the pause."""
        usual = statistics.median_low(self._open or [0.0])  # The first may have compiled.
        sleep(max(_LEAST + _CHOICES * usual - sum(self._secret), 0))
        self._secret = []
