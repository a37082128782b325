"""The games of a tournament, cut into jobs that play the same wherever and whenever they run."""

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
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.dealing import Dealer, Sitting, job_file
from hiddenranks.eval.stats.replays import NO_TRACE
from hiddenranks.eval.tournaments import entrants
from hiddenranks.eval.tournaments.entrants import Entrant
from hiddenranks.eval.tournaments.schedule import Schedule

_FORMAT = 1
# A job takes from a few tenths of a second to a few seconds.
_DECISIONS_A_JOB = {"scripted": 1 << 18, "search": 1 << 10, "text": 1 << 12}
_BATCHED_DECISIONS, _SINGLE_DECISIONS = 1 << 17, 1 << 11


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


class Contest:
    """It travels to workers by pickle. Each job's results are one file in a folder."""

    def __init__(
        self,
        game: Game,
        field: Sequence[Entrant],
        games: int,
        seed: int,
        deterministic: bool,
        recorded: bool = False,
        starts: FixedStarts | None = None,
        forfeiting: bool = False,
    ) -> None:
        self.game = game
        self.dealer = Dealer(game, derive_key(seed, "tournament"), starts)
        self.field, self.seed = list(field), int(seed)
        self._deterministic, self._recorded = deterministic, recorded
        self.starts, self.forfeiting = starts, forfeiting
        self._games = games
        self.schedule = Schedule(len(field), game.num_seats, games, self.seed)
        decisions = min(
            _SINGLE_DECISIONS
            if each.one_game_at_a_time
            else _DECISIONS_A_JOB.get(each.mode, _BATCHED_DECISIONS)
            for each in field
        )
        self._deals_a_job = max(decisions // game.typical_decisions // self.schedule.rotations, 1)

    def identity(self) -> dict[str, Any]:
        """All that decides the games, but for how many there are and any fixed starts.

        Stored sweeps' folders are named after it, so it must gain no key.
        """
        return {
            "game": self.game.name,
            "rules": self.game.options.model_dump(exclude_defaults=True),
            "agents": [[each.label, each.identity] for each in self.field],
            "seed": self.seed,
            "deterministic": self._deterministic,
        }

    def among(self, entrants: Sequence[int]) -> "Contest":
        """The contest that some of the field would have played by themselves."""
        return Contest(
            self.game,
            [self.field[index] for index in entrants],
            self._games,
            self.seed,
            self._deterministic,
            self._recorded,
            self.starts,
            self.forfeiting,
        )

    def spans(self) -> Iterator[range]:
        for first in range(0, self.schedule.deals, self._deals_a_job):
            yield range(first, min(first + self._deals_a_job, self.schedule.deals))

    def jobs_left(self, folder: Path) -> list[Job]:
        """A file that is damaged, or lacks what is now wanted, is played again."""
        jobs = []
        for span in self.spans():
            try:
                self.read(folder, span)
            except InputError:
                jobs.append(
                    Job(
                        f"deals {span.start} to {span.stop - 1}",
                        self.play,
                        span,
                        job_file(folder, span),
                        len(span) * self.schedule.rotations,
                    )
                )
        return jobs

    def play(self, span: range) -> bytes:
        game, deals = self.game, np.arange(span.start, span.stop, dtype=np.int64)
        owners = self.schedule.owners(deals).reshape(-1, game.num_seats)
        numbers = span.start * self.schedule.rotations + np.arange(len(owners), dtype=np.int64)
        seeds = [self._seed_of(index, span) for index in range(len(self.field))]
        with seeded_globals(seeds[0]):
            agents = [
                entrants.build(each, seed, self._deterministic)
                for each, seed in zip(self.field, seeds, strict=True)
            ]
        incidents.let_forfeit(agents, self.forfeiting)
        earlier = [each._incidents() for each in agents]
        singly = any(each.one_game_at_a_time for each in agents)
        lineup = Lineup(game, agents, 1 if singly else len(owners))
        labels = [each.label for each in self.field]
        fingerprints = [each.fingerprint for each in self.field] if self._recorded else None
        sitting = Sitting(lineup, labels, fingerprints, self.schedule.rotations)
        with seeded_globals(seeds[0]):
            results, records = self.dealer.play(sitting, numbers, owners, salts=numbers)
        tensors: dict[str, Any] = {
            "winners": np.packbits(results.shares > 0, axis=1, bitorder="little")[:, 0],
            "endings": results.endings.astype(np.uint8),
            "lengths": results.lengths.astype(np.int32),
            "records": np.frombuffer(records, np.uint8),
        }
        if (results.forfeiters != NOBODY).any():
            tensors["forfeiters"] = results.forfeiters
        if self.dealer.may_replay:
            tensors["traces"] = results.traces
        counts = [x._incidents() - y for x, y in zip(agents, earlier, strict=True)]
        about = {"format": _FORMAT} | ({"incidents": counts} if any(counts) else {})
        return tensor_files.pack(tensors, about, checksum=True)

    def _seed_of(self, index: int, span: range) -> int:
        """Built anew for each job, a user's agent must not repeat its random draws."""
        return derive_key(self.seed, f"entrant {index} from deal {span.start}") % 2**31

    def read(self, folder: Path, span: range) -> Games:
        path, schedule = job_file(folder, span), self.schedule
        tensors, about = tensor_files.unpack(path, _FORMAT)
        shape, deals = (len(span), schedule.rotations), np.arange(span.start, span.stop)
        with files.blaming(path):
            try:
                won, endings, lengths = (
                    tensors[name].reshape(shape).astype(np.int64)
                    for name in ("winners", "endings", "lengths")
                )
                forfeiters = tensors.get("forfeiters", np.full(shape, NOBODY)).reshape(shape)
                traces = tensors.get("traces", np.full(shape, NO_TRACE)).reshape(shape)
                records = tensors["records"].tobytes()
                counts = [+Counter(dict(each)) for each in about.get("incidents", [])]
            except (KeyError, ValueError, TypeError):
                raise InputError("it holds other games") from None
            if self._recorded and not records:
                raise InputError("it holds no records")
            if ((endings == self.game.endings.index("forfeit")) != (forfeiters != NOBODY)).any():
                raise InputError("it does not say who forfeited")
        winners = won[..., None] >> np.arange(schedule.seats) & 1
        owners = schedule.owners(deals)
        return Games(deals, owners, winners, endings, lengths, forfeiters, traces, records, counts)

    def results(self, folder: Path) -> Iterator[Games]:
        """In the order of the deals, whatever order the jobs finished in."""
        return (self.read(folder, span) for span in self.spans())
