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
# Fewer worlds than `pretrained+search` has by default.
_WORLDS = {"republic": (16, 64), "junqi": (6, 24)}
_BELIEFS_GAMES = {"republic": 20_000, "junqi": 4000}
_BELIEFS_PLAYERS = ["varied", "champion", "expert"]


def _searches() -> Iterator[Row]:
    for agent, rival in _MATCHES:
        scores = [score(game, agent, rival, games) for game, games in _GAMES.items()]
        yield [f"`{agent}`", f"`{rival}`", *scores]


def _budgets() -> Iterator[Row]:
    for game, budgets in _WORLDS.items():
        for worlds in budgets:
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
    parser_for("lookahead", __doc__).parse_args()
    columns = [f"{game.title()}, {games:,} games" for game, games in _GAMES.items()]
    report("searches", ["agent", "against", *columns], _searches())
    report("worlds", ["game", "worlds", "games", "learned beliefs", "counting"], _budgets())
    report("beliefs", ["game", "games learned from", "log-loss", "by counting"], _beliefs())


if __name__ == "__main__":
    main()
