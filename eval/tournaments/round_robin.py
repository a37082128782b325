"""The games of a tournament, cut into jobs that play the same wherever and whenever they run."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common import files, tensor_files
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks._common.seeding import seeded_globals
from hiddenranks._jobs.job import Job
from hiddenranks.agents.loading import player_for
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval.dealing import Dealer, Field, job_file
from hiddenranks.eval.stats.replays import NO_TRACE
from hiddenranks.eval.tournaments.entrants import Entrant
from hiddenranks.eval.tournaments.schedule import Schedule

_FORMAT = 1  # of a job's file


class Games(NamedTuple):
    """A job's results. The arrays are by (deal, rotation)."""

    deals: Array
    owners: Array  # and by seat
    winners: Array  # likewise: whether the seat has a share in the win
    endings: Array
    lengths: Array
    forfeiters: Array  # the seat that gave the game up, or NOBODY
    traces: Array  # as in `Played`
    records: bytes
    incidents: list[Counter[str]]  # by agent, or empty


@dataclasses.dataclass(eq=False)
class RoundRobin:
    """Every table of a field, in duplicate deals. Each job's results are one file in a folder."""

    game: Game
    field: Sequence[Entrant]
    games: int  # at least
    seed: int
    _: dataclasses.KW_ONLY
    deterministic: bool = False
    recorded: bool = False
    starts: FixedStarts | None = None
    forfeiting: bool = False

    def __post_init__(self) -> None:
        self.schedule = Schedule(len(self.field), self.game.num_seats, self.games, self.seed)
        self.dealer = Dealer(
            self.game,
            derive_key(self.seed, "tournament"),
            self.schedule.rotations,
            self.starts,
            never_forget=[each.label for each in self.field if not each.can_restart],
            rotations_share_keys=False,  # With fewer agents than seats, rotations seat alike.
        )

    def identity(self) -> dict[str, Any]:
        """All that decides the games, but for how many there are and any fixed starts.

        Stored sweeps' folders are named after it, so it must gain no key.
        """
        return {
            "game": self.game.name,
            "rules": self.game.options.model_dump(exclude_defaults=True),
            "agents": [[each.label, each.identity] for each in self.field],
            "seed": self.seed,
            "deterministic": self.deterministic,
        }

    def among(self, entrants: Sequence[int]) -> "RoundRobin":
        """What some of the field would have played by themselves."""
        return dataclasses.replace(self, field=[self.field[index] for index in entrants])

    def spans(self) -> Iterator[range]:
        """Each job's deals."""
        decisions = min(each.traits.decisions_per_job for each in self.field)
        size = max(decisions // self.game.typical_decisions // self.schedule.rotations, 1)
        for first in range(0, self.schedule.deals, size):
            yield range(first, min(first + size, self.schedule.deals))

    def jobs_left(self, folder: Path) -> list[Job]:
        """Their context is this object. A file that is damaged or lacks something is redone."""
        return [
            Job(
                name=f"deals {span.start} to {span.stop - 1}",
                work=RoundRobin.play,
                argument=span,
                result=job_file(folder, span),
                size=len(span) * self.schedule.rotations,
            )
            for span in self.spans()
            if not self._is_kept(folder, span)
        ]

    def _is_kept(self, folder: Path, span: range) -> bool:
        try:
            self.read(folder, span)
        except InputError:
            return False
        return True

    def play(self, span: range) -> bytes:
        """One job, as the bytes of its file."""
        seeds = [
            derive_key(self.seed, f"entrant {index} from deal {span.start}") % 2**31
            for index in range(len(self.field))
        ]
        with seeded_globals(seeds[0]):
            field = self._seated(seeds)
        owners = self.schedule.owners(np.arange(span.start, span.stop))
        records: list[bytes] = []
        with seeded_globals(seeds[0]):  # Again, since building an agent may have imported torch.
            played = self.dealer.play(field, span, owners, lambda _, lines: records.append(lines))

        tensors: dict[str, Any] = {
            "winners": np.packbits(played.shares > 0, axis=1, bitorder="little")[:, 0],
            "endings": played.endings.astype(np.uint8),
            "lengths": played.lengths.astype(np.int32),
            "records": np.frombuffer(b"".join(records), np.uint8),
        }
        if (played.forfeiters != NOBODY).any():
            tensors["forfeiters"] = played.forfeiters
        if self.dealer.may_replay:
            tensors["traces"] = played.traces
        incidents = [player.incidents() for player in field.players]
        header = {"format": _FORMAT} | ({"incidents": incidents} if any(incidents) else {})
        return tensor_files.pack(tensors, header, checksum=True)

    def _seated(self, seeds: Sequence[int]) -> Field:
        options = {"deterministic": self.deterministic, "forfeits": self.forfeiting}
        return Field(
            players=[
                player_for(each.spec, self.game, seed, name=each.label, **options)
                for each, seed in zip(self.field, seeds, strict=True)
            ],
            names=[each.label for each in self.field],
            seeds=seeds,
            fingerprints=[each.fingerprint for each in self.field] if self.recorded else None,
        )

    def read(self, folder: Path, span: range) -> Games:
        path = job_file(folder, span)
        tensors, header = tensor_files.unpack(path, _FORMAT)
        deals = np.arange(span.start, span.stop)
        shape = len(span), self.schedule.rotations

        def column(name: str, absent: int | None = None) -> Array:
            if name not in tensors and absent is not None:
                return np.full(shape, absent)
            return tensors[name].reshape(shape).astype(np.int64)

        with files.blaming(path):
            try:
                games = Games(
                    deals,
                    owners=self.schedule.owners(deals),
                    winners=column("winners")[..., None] >> np.arange(self.schedule.seats) & 1,
                    endings=column("endings"),
                    lengths=column("lengths"),
                    forfeiters=column("forfeiters", absent=NOBODY),
                    traces=column("traces", absent=NO_TRACE),
                    records=tensors["records"].tobytes(),
                    incidents=[+Counter(dict(each)) for each in header.get("incidents", [])],
                )
            except (KeyError, ValueError, TypeError):
                raise InputError("it holds other games") from None
            if self.recorded and not games.records:
                raise InputError("it holds no records")
            forfeited = games.endings == self.game.endings.index("forfeit")
            if (forfeited != (games.forfeiters != NOBODY)).any():
                raise InputError("it does not say who forfeited")
        return games

    def results(self, folder: Path) -> Iterator[Games]:
        """In the order of the deals, whatever order the jobs finished in."""
        return (self.read(folder, span) for span in self.spans())
