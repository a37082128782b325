"""What every part of a game may rely on."""

from abc import ABC
from typing import Any, ClassVar

View = dict[str, Any]
Event = dict[str, Any]  # JSON data, whose first key is "event"


class GamePart(ABC):
    name: ClassVar[str]
    num_seats: int
    num_actions: int
