"""What a match keeps of some of its games, in memory or as the file of a job."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hiddenranks import _upgrade
from hiddenranks._common import tensor_files
from hiddenranks._common.errors import InputError
from hiddenranks.eval.dealing import Played, joined

_FORMAT = 1


class Outcome(NamedTuple):
    played: Played  # Of `shares` it has only the agent's own, since there may be millions.
    incidents: list[Counter[str]]  # by role


def combined(parts: Sequence[Outcome]) -> Outcome:
    by_role = zip(*(part.incidents for part in parts), strict=True)
    incidents = [sum(counts, Counter[str]()) for counts in by_role]
    return Outcome(joined([part.played for part in parts]), incidents)


def pack(outcome: Outcome, records: bytes = b"", seconds: float = 0.0) -> bytes:
    """With any records of the games, and the time that they took."""
    tensors = outcome.played._asdict() | {"records": np.frombuffer(records, np.uint8)}
    about = {"format": _FORMAT, "incidents": outcome.incidents, "seconds": seconds}
    return tensor_files.pack(tensors, about, checksum=True)


class Kept(NamedTuple):
    """What `pack` was given."""

    outcome: Outcome
    records: bytes
    seconds: float


def read(path: Path) -> Kept:
    tensors, about = tensor_files.unpack(path, _FORMAT)
    try:
        tensors = _upgrade.match_tensors(tensors)
        records = tensors.pop("records").tobytes()
        outcome = Outcome(Played(**tensors), [*map(Counter, about["incidents"])])
        return Kept(outcome, records, about["seconds"])
    except (LookupError, TypeError):
        raise InputError(f"{path} does not hold the games of a match") from None


def read_if_whole(path: Path) -> Kept | None:
    """None for a job that is missing or damaged, and so has to be played again."""
    try:
        return read(path)
    except InputError:
        return None
