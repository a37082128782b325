"""Matches between agents, on deals that no training or tuning used."""

from typing import Any

from benchmarks.results import with_interval
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate

DEALS = 7_000_002
WORKERS = 2  # They change no evaluation, but a training run repeats only with as many.


def score(game: str, agent: Any, opponent: Any, games: int, **options: Any) -> str:
    """With its interval. The options are those of `evaluate`."""
    result = evaluate(game, agent, opponent, games, seed=DEALS, workers=WORKERS, **options)
    return with_interval(result.score, result.low, result.high)


def fair_share(game: str, rules: dict[str, Any]) -> str:
    return f"{100 / make_game(game, rules).num_seats:.1f}"
