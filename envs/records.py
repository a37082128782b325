"""Records of whole games: write them, read them back, and step through them."""

from hiddenranks.envs._record import GameRecord, Step
from hiddenranks.envs._record_files import read, write

__all__ = ["GameRecord", "Step", "read", "write"]
