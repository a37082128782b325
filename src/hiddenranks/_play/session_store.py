"""The games that one `play` command holds, and the agents that it offers for them."""

import contextlib
import itertools
import secrets
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import FaultError, InputError, unknown, whole
from hiddenranks._play.named_setups import NamedSetups
from hiddenranks._play.opponents import Opponent
from hiddenranks._play.registry import presenter_of
from hiddenranks._play.table import Table
from hiddenranks._play.unfinished import Saved, Unfinished
from hiddenranks.agents.spec import BuiltIn, Parser
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.tournaments.entrants import enter

MOST_TABLES = 64
_STAND_IN = Opponent("random", BuiltIn("random"), "scripted")  # if all agents are the user's


class NotFoundError(InputError):
    """There is no such game or file."""


class FullError(InputError):
    """Too many games are in progress to open another."""


class SessionStore:
    """A person's tables, each under a random key.

    Each new table is dealt from the next seed, or without a `seed` from a fresh one. Finished games
    are added to the file `record`, and games in progress are kept in the folder `unfinished`.
    The folder `setups` holds those that the person has named.
    """

    def __init__(
        self,
        game: Game,
        agents: Sequence[str],
        *,
        seat: int,
        seed: int | None,
        record: Path | None = None,
        setup: Setup | None = None,
        allow_imports: bool = False,
        unfinished: Path | None = None,
        setups: Path | None = None,
    ) -> None:
        derive_key(seed or 0, "deals")  # It refuses a bad seed now, and not at the first deal.
        self.game = game
        self.seat = whole("seat", seat, 0, game.num_seats - 1)
        self._next_seed = seed
        self._record_file = record
        self._setup = setup
        parser = Parser(allow_imports)
        # Each seat has an instance of its own, so the specs are those of the names.
        self.agents = {
            each.label: Opponent(each.label, parser.parse(each.typed), each.traits.mode)
            for each in enter(game, list(agents), parser, deterministic=False)
        }
        self._tables: dict[str, Table] = {}
        self._unfinished = Unfinished(unfinished)
        self.setups = NamedSetups(setups)
        if record:
            record_files.prepare(record)

    # Making tables.

    def new_table(
        self,
        rules: Mapping[str, Any],
        seat: int,
        opponents: Sequence[str],
        setup: Setup | None = None,
    ) -> Table:
        """A table with the next deal. Unlike `open`, it does not store it."""
        game = make_game(self.game.name, rules)
        if not setup and not self.drops_setup(game):
            setup = self._setup
        seed = secrets.randbits(48) if self._next_seed is None else self._next_seed
        seated = self._seated(opponents)
        table = Table(game, seat, seated, seed=seed, on_end=self._write_record, setup=setup)
        if self._next_seed is not None:
            self._next_seed += 1
        return table

    def drops_setup(self, game: Game) -> bool:
        """Whether the command's set-up is for another board."""
        return bool(self._setup) and (game.small or game.num_actions != self.game.num_actions)

    def _resume(self, saved: Saved, on_end: Callable[[GameRecord], None]) -> Table:
        table = Table(
            make_game(saved.game, saved.rules),
            saved.seat,
            self._seated(saved.opponents),
            seed=saved.seed,
            on_end=on_end,
            setup=Setup.from_text(saved.setup) if saved.setup else None,
            so_far=saved.actions,
        )
        table.turn = saved.turn
        for post, guess in saved.guesses.items():
            if post.isdecimal():
                table.guess(int(post), guess)
        return table

    def _seated(self, opponents: Sequence[str]) -> list[Opponent]:
        for name in opponents:
            if name not in self.agents:  # Never `load`: no page or file names a path or module.
                raise InputError(unknown("opponent", name, self.agents))
        return [self.agents[name] for name in opponents]

    def _write_record(self, record: GameRecord) -> None:
        try:
            if self._record_file:
                record_files.write(self._record_file, record)
        except (InputError, FaultError, OSError) as error:  # The game is over all the same.
            print(f"Error: the game was not recorded: {error}", file=sys.stderr)

    def warm_up(self) -> None:
        """Compile now what any table may need, so that no move has to wait for it."""
        variants: list[Mapping[str, Any]] = [{}, presenter_of(self.game).other_rules]
        compiled = [each for each in self.agents.values() if each.mode != "own code"]
        for rules, agent in itertools.product(variants, compiled or [_STAND_IN]):
            game = make_game(self.game.name, rules)
            try:
                table = Table(game, seat=1, opponents=[agent] * (game.num_seats - 1), seed=0)
            except InputError:  # A network may be for another board.
                continue
            _rehearse(table)

    # Tables by key.

    def open(
        self,
        rules: Mapping[str, Any],
        seat: int,
        opponents: Sequence[str],
        setup: Setup | None = None,
    ) -> str:
        """Store a new table, and give its key."""
        if len(self.unfinished()) >= MOST_TABLES:
            raise FullError(f"{MOST_TABLES} games are in progress; finish or delete one first")
        key = secrets.token_hex(12)
        self._hold(key, self.new_table(rules, seat, opponents, setup))
        self.save(key)
        return key

    def rematch(self, key: str) -> str:
        """Open the same table with the same set-up and a new deal."""
        table = self.table(key)
        saved = Saved.of(table)
        return self.open(saved.rules, saved.seat, saved.opponents, table.setup)

    def table(self, key: str) -> Table:
        """The table in memory, or else resumed from its file."""
        if key not in self._tables:
            self._hold(key, self._finished(key) or self._claimed(key))
        return self._tables[key]

    def _finished(self, key: str) -> Table | None:
        """A game that ended before this server started. It has been recorded already."""
        folder = self._unfinished.finished
        saved = folder.read(key)
        if saved is None or saved.game != self.game.name:
            return None
        with folder.blaming(key):
            table = self._resume(saved, on_end=lambda record: None)
        if not table.over:  # It was given up, which is no action.
            table.forfeit()
        return table

    def _claimed(self, key: str) -> Table:
        """The game in this file, which no other server may then open."""
        self._read(key)  # So that nothing is claimed for a key that has no game.
        self._unfinished.claim(key)
        try:
            saved = self._read(key)  # Its last writer may have moved meanwhile.
            with self._unfinished.blaming(key):
                return self._resume(saved, on_end=self._write_record)
        except BaseException:
            self._unfinished.release(key)
            raise

    def _read(self, key: str) -> Saved:
        saved = self._unfinished.read(key)
        if saved is None or saved.game != self.game.name:
            raise NotFoundError("there is no such game; it may have ended, or been deleted")
        return saved

    def _hold(self, key: str, table: Table) -> None:
        """A full store forgets its oldest finished game, and never one in progress."""
        finished = [key for key, table in self._tables.items() if table.over]
        if finished and len(self._tables) >= MOST_TABLES:
            del self._tables[finished[0]]
        self._tables[key] = table

    def record(self, key: str) -> GameRecord:
        return self.table(key).record()

    def save(self, key: str) -> bool:
        """False if the game's file could not be written."""
        return self._unfinished.keep(key, self._tables[key])

    def discard(self, key: str) -> None:
        self._unfinished.discard(key)
        self._tables.pop(key, None)

    def close(self) -> None:
        """Leave the games in progress to other servers."""
        self._tables.clear()
        self._unfinished.release_all()

    def is_open_elsewhere(self, key: str) -> bool:
        return self._unfinished.is_claimed_elsewhere(key)

    def unfinished(self) -> dict[str, Saved]:
        """The games in progress, on disk or in memory, the latest first."""
        on_disk = {
            key: saved for key, saved in self._unfinished.all() if saved.game == self.game.name
        }
        tables = reversed(self._tables.copy().items())  # Another thread may add one meanwhile.
        in_memory = {key: Saved.of(table) for key, table in tables if not table.over}
        return on_disk | in_memory

    def last_played(self, key: str) -> float | None:
        """In seconds since 1970, if the game has a file."""
        return self._unfinished.written(key)


def _rehearse(table: Table) -> None:
    """Do once each thing that compiles code: the opponents' moves, a hint and an ending."""
    if table.arranging:
        table.begin()
    else:
        table.play_on()
    if not table.over:
        with contextlib.suppress(InputError, FaultError):  # A game may have no network to ask.
            table.hint(anyway=True)
        table.resign()
