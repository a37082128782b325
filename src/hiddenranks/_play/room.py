"""All that one `play` or `replay` command offers: its agents, its tables and its records."""

import collections
import contextlib
import itertools
import secrets
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, folded, unknown, whole
from hiddenranks._play.registry import presenter_of
from hiddenranks._play.review import Review
from hiddenranks._play.table import Table
from hiddenranks._play.unfinished import Saved, Unfinished
from hiddenranks.agents.bundle import Bundle
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.tournaments.entrants import Entrant, enter

MOST_TABLES = 64
_REVIEWS = 8
_STAND_IN = Entrant("random", "random", "scripted")  # For a hint, when all agents are the user's.


class NotFoundError(InputError):
    pass


class FullError(InputError):
    pass


class Room:
    """Each new table is dealt from the next seed, or without a `seed` from a fresh one."""

    def __init__(
        self,
        game: Game,
        agents: Sequence[str],
        seat: int,
        seed: int | None,
        record: Path | None = None,
        setup: Setup | None = None,
        allow_imports: bool = False,
        unfinished: Path | None = None,
    ) -> None:
        derive_key(seed or 0, "deals")
        self.game, self.seat = game, whole("seat", seat, 0, game.num_seats - 1)
        self._bundle, self._seed, self._record, self._setup = Bundle(), seed, record, setup
        self.agents = {
            each.label: each
            for each in enter(game, list(agents), self._bundle, False, allow_imports)
        }
        self._tables: dict[str, Table] = {}
        self._unfinished = Unfinished(unfinished)
        if record:
            record_files.prepare(record)

    def new_table(
        self,
        rules: Mapping[str, Any],
        seat: int,
        opponents: Sequence[str],
        setup: Setup | None = None,
    ) -> Table:
        game = make_game(self.game.name, rules)
        setup = setup or (None if self.drops_setup(game) else self._setup)
        seed = secrets.randbits(48) if self._seed is None else self._seed
        table = self._seated(game, seat, opponents, seed, setup, None)
        self._seed = None if self._seed is None else seed + 1
        return table

    def drops_setup(self, game: Game) -> bool:
        """Whether the command's set-up is for another board."""
        return bool(self._setup) and (game.small or game.num_actions != self.game.num_actions)

    def _seated(
        self,
        game: Game,
        seat: int,
        opponents: Sequence[str],
        seed: int,
        setup: Setup | None,
        so_far: Sequence[int] | None,
    ) -> Table:
        for name in opponents:
            if name not in self.agents:  # Never `load`: no page or file names a path or module.
                raise InputError(unknown("opponent", name, self.agents))
        with self._bundle.unpacked():
            seated = [self.agents[name] for name in opponents]
            return Table(game, seat, seated, seed, self._keep, setup, so_far)

    def warm_up(self) -> None:
        """Compile now what any table may need, so that no move has to wait for it."""
        variant = presenter_of(self.game).other_rules
        compiled = [each for each in self.agents.values() if each.mode != "own code"]
        for rules, agent in itertools.product(({}, variant), compiled or [_STAND_IN]):
            game = make_game(self.game.name, rules)
            try:
                with self._bundle.unpacked():
                    table = Table(game, 1, [agent] * (game.num_seats - 1), 0, lambda record: None)
            except InputError:  # A network may be for another board.
                continue
            table.begin() if table.arranging else table.play_on()
            if not table.over:
                with contextlib.suppress(InputError):  # A game may have no network to ask.
                    table.hint(anyway=True)
                table.resign()

    def _keep(self, record: GameRecord) -> None:
        try:
            if self._record:
                record_files.write(self._record, record)
        except (InputError, OSError) as error:  # The game is over all the same.
            print(f"Error: the game was not recorded: {error}", file=sys.stderr)

    def open(
        self,
        rules: Mapping[str, Any],
        seat: int,
        opponents: Sequence[str],
        setup: Setup | None = None,
    ) -> str:
        if len(self.unfinished()) >= MOST_TABLES:
            raise FullError(f"{MOST_TABLES} games are in progress; finish or delete one first")
        self._hold(key := secrets.token_hex(12), self.new_table(rules, seat, opponents, setup))
        self.save(key)
        return key

    def rematch(self, key: str) -> str:
        """The same table and set-up, with a new deal."""
        saved = Saved.of(table := self.table(key))
        return self.open(saved.rules, saved.seat, saved.opponents, table.setup)

    def _hold(self, key: str, table: Table) -> None:
        """A full room forgets its oldest finished game, and never one in progress."""
        finished = [key for key, table in self._tables.items() if table.over]
        if finished and len(self._tables) >= MOST_TABLES:
            del self._tables[finished[0]]
        self._tables[key] = table

    def save(self, key: str) -> None:
        self._unfinished.keep(key, self._tables[key])

    def discard(self, key: str) -> None:
        self._tables.pop(key, None)
        self._unfinished.discard(key)

    def unfinished(self) -> dict[str, Saved]:
        found = {
            key: saved for key, saved in self._unfinished.all() if saved.game == self.game.name
        }
        held = reversed(self._tables.copy().items())
        return found | {key: Saved.of(table) for key, table in held if not table.over}

    def last_played(self, key: str) -> float | None:
        return self._unfinished.written(key)

    def table(self, key: str) -> Table:
        if key not in self._tables:
            if (saved := self._unfinished.read(key)) is None or saved.game != self.game.name:
                raise NotFoundError("there is no such game; the server may have been restarted")
            with self._unfinished.blaming(key):
                self._hold(key, self._resumed(saved))
        return self._tables[key]

    def _resumed(self, saved: Saved) -> Table:
        game = make_game(saved.game, saved.rules)
        army = Setup.from_text(saved.setup) if saved.setup else None
        table = self._seated(game, saved.seat, saved.opponents, saved.seed, army, saved.actions)
        table.turn = saved.turn
        for post in filter(str.isdecimal, saved.guesses):
            table.guess(int(post), saved.guesses[post])
        return table

    def record(self, key: str) -> GameRecord:
        return self.table(key).record()


class Shelf:
    """A record file's games, by their number from 1."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __len__(self) -> int:
        return sum(1 for _ in record_files.numbered_lines(self.path))

    def record(self, key: str) -> GameRecord:
        count = 0
        for count, line in enumerate(record_files.numbered_lines(self.path), 1):
            if str(count) == key:
                return record_files.parse(self.path, *line)
        raise NotFoundError(
            f"{self.path} holds {count} game{'s' * (count != 1)}, so no game {key[:20]}"
        )


class Reviews:
    """The latest few, since each takes a replay to make."""

    def __init__(self, source: Room | Shelf) -> None:
        self._source = source
        self._kept: collections.OrderedDict[tuple[Any, ...], Review] = collections.OrderedDict()

    def live(self, key: str) -> Table | None:
        """The game, if it is still in progress."""
        table = self._source.table(key) if isinstance(self._source, Room) else None
        return None if table is None or table.over else table

    def get(self, key: str, viewer: str) -> Review:
        """Of a game in progress there is only the person's own view."""
        table = self.live(key)
        if (kept := (key, viewer, table and (table.turn, len(table.actions)))) not in self._kept:
            own = table and seat_among(viewer, table.game, referee=True) == table.seat
            record = table.record_so_far() if table and own else self._source.record(key)
            self._kept[kept] = Review(
                record, seat_among(viewer, make_game(record.game, record.rules), referee=True)
            )
            if len(self._kept) > _REVIEWS:
                self._kept.popitem(last=False)
        return self._kept[kept]


def seat_among(name: str, game: Game, referee: bool = False) -> int | None:
    """By number or colour. None is the referee."""
    seats: dict[str, int | None] = {str(seat): seat for seat in range(game.num_seats)}
    seats |= {colour: seat for seat, colour in enumerate(game.seat_names)}
    seats |= {"referee": None} if referee else {}
    if (key := folded(name).removeprefix("player_")) not in seats:
        raise InputError(unknown("seat", name, seats))
    return seats[key]
