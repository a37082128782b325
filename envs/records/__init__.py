"""Records of whole games: write them, read them back, and step through them or tabulate them."""

from hiddenranks.envs.records.files import read, write
from hiddenranks.envs.records.record import GameRecord, Step
from hiddenranks.envs.records.tables import table

__all__ = ["GameRecord", "Step", "read", "table", "write"]
