"""Records of whole games: write them, read them back, and step through them."""

from hiddenranks.envs.records.files import read, write
from hiddenranks.envs.records.record import GameRecord, Step

__all__ = ["GameRecord", "Step", "read", "write"]
