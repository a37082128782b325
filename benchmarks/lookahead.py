"""What a search adds to a network, at several budgets, and what `search` does without one."""

import tempfile
from collections.abc import Iterator

from benchmarks.matches import WORKERS, score
from benchmarks.results import Row, parser_for, report
from hiddenranks import agents
from hiddenranks.train import learn_beliefs

_GAMES = {"republic": 1000, "junqi": 80}
_MATCHES = (
    ("pretrained+search", "pretrained"),
    ("master", "expert"),
    ("champion+search", "champion"),
    ("search", "heuristic"),
    ("search:1", "heuristic"),
    ("search", "pretrained"),
)
# A sixteenth of the worlds that `pretrained+search` has by default.
_WORLDS = {"republic": 16, "junqi": 6}
_BELIEFS_GAMES = {"republic": 20_000, "junqi": 4000}
_BELIEFS_PLAYERS = ["varied", "champion", "expert"]


def _searches() -> Iterator[Row]:
    for agent, rival in _MATCHES:
        scores = [score(game, agent, rival, games) for game, games in _GAMES.items()]
        yield [f"`{agent}`", f"`{rival}`", *scores]


def _budgets() -> Iterator[Row]:
    for game, worlds in _WORLDS.items():
        searchers = [agents.Lookahead("pretrained", worlds, beliefs=x) for x in (True, False)]
        scores = [score(game, each, "pretrained", _GAMES[game]) for each in searchers]
        yield [game.title(), worlds, f"{_GAMES[game]:,}", *scores]


def _beliefs() -> Iterator[Row]:
    for game, games in _BELIEFS_GAMES.items():
        with tempfile.TemporaryDirectory() as out:
            found = learn_beliefs(game, _BELIEFS_PLAYERS, games=games, folder=out, workers=WORKERS)
        losses = found.log_loss, found.counting_log_loss
        yield [game.title(), f"{games:,}", *(f"{loss:.3f}" for loss in losses)]


def main() -> None:
    columns = [f"{game.title()}, {games:,} games" for game, games in _GAMES.items()]
    tables = {
        "searches": (["agent", "against", *columns], _searches),
        "worlds": (["game", "worlds", "games", "learned beliefs", "counting"], _budgets),
        "beliefs": (["game", "games learned from", "log-loss", "by counting"], _beliefs),
    }
    parser = parser_for("lookahead", __doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    for name in parser.parse_args().tables:
        header, rows = tables[name]
        report(name, header, rows())


if __name__ == "__main__":
    main()
