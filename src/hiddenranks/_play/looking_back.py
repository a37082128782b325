"""Finding a game to review, at a table or in a record file, and the seat to see it from."""

from pathlib import Path
from typing import NamedTuple, TypeAlias

from hiddenranks._common.errors import InputError, folded, unknown
from hiddenranks._play.review import Review
from hiddenranks._play.session_store import NotFoundError, SessionStore
from hiddenranks._play.table import Table
from hiddenranks.envs.game import Game
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.registry import make_game

_MOST_REVIEWS = 8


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
        games = "game" if count == 1 else "games"
        raise NotFoundError(f"{self.path} holds {count} {games}, so no game {key[:20]}")


GameSource: TypeAlias = SessionStore | Shelf


class _CacheKey(NamedTuple):
    game: str
    viewer: str
    progress: tuple[int, int] | None  # of a game still in play: its turn and its decisions


class ReviewCache:
    """The latest few reviews, since each takes a replay to make."""

    def __init__(self, source: GameSource) -> None:
        self._source = source
        self._reviews: dict[_CacheKey, Review] = {}

    def live(self, key: str) -> Table | None:
        """The game's table, if it is still in progress."""
        if isinstance(self._source, Shelf):
            return None
        table = self._source.table(key)
        return None if table.over else table

    def get(self, key: str, viewer: str) -> Review:
        """A game as `viewer` saw it. Of one in progress there is only the person's own view."""
        table = self.live(key)
        progress = (table.turn, len(table.actions)) if table else None
        wanted = _CacheKey(key, viewer, progress)
        if wanted not in self._reviews:
            self._reviews[wanted] = self._make(key, viewer, table)
            if len(self._reviews) > _MOST_REVIEWS:
                oldest = next(iter(self._reviews))
                del self._reviews[oldest]
        return self._reviews[wanted]

    def _make(self, key: str, viewer: str, table: Table | None) -> Review:
        if table and seat_among(viewer, table.game, referee=True) == table.seat:
            record = table.record_so_far()
        else:
            record = self._source.record(key)  # It refuses a game in progress.
        game = make_game(record.game, record.rules)
        return Review(record, seat_among(viewer, game, referee=True))


def seat_among(name: str, game: Game, referee: bool = False) -> int | None:
    """The seat with this number or colour. None is the referee."""
    seats: dict[str, int | None] = {str(seat): seat for seat in range(game.num_seats)}
    seats |= {colour: seat for seat, colour in enumerate(game.seat_names)}
    if referee:
        seats["referee"] = None
    wanted = folded(name).removeprefix("player_")
    if wanted not in seats:
        raise InputError(unknown("seat", name, seats))
    return seats[wanted]
