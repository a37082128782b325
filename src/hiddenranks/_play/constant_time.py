"""A delay that is as long whether or not an opponent had a secret choice to make (J19)."""

import collections
import contextlib
import statistics
from collections.abc import Iterator
from time import monotonic, sleep

_LEAST_SECONDS = 0.005  # enough for a network
_MOST_SECRET_CHOICES = 3  # in a row: promote, accept a conversion, convert
_REMEMBERED = 32  # public decisions


class ConstantTimeDelay:
    """Pads the time spent on secret choices to a length that depends only on public decisions."""

    def __init__(self) -> None:
        self._public_seconds: collections.deque[float] = collections.deque(maxlen=_REMEMBERED)
        self._secret_seconds: list[float] = []

    @contextlib.contextmanager
    def timing(self, secret: bool) -> Iterator[None]:
        """Time one decision of an opponent."""
        began = monotonic()
        yield
        durations = self._secret_seconds if secret else self._public_seconds
        durations.append(monotonic() - began)

    def wait(self) -> None:
        """Sleep for whatever the secret choices since the last call have left of the delay."""
        usual = statistics.median_low(self._public_seconds or [0.0])  # The first may have compiled.
        delay = _LEAST_SECONDS + _MOST_SECRET_CHOICES * usual
        sleep(max(delay - sum(self._secret_seconds), 0))
        self._secret_seconds = []
