"""One agent against another, with every deal played in every seat."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hiddenranks.agents._loading import as_agent
from hiddenranks.envs._bits import noise_from
from hiddenranks.envs._errors import whole
from hiddenranks.envs._game import Game, Results, make_game
from hiddenranks.envs._lineup import Agent, BatchedAgent, Lineup
from hiddenranks.eval._stats import interval

MOST_GAMES = 10_000_000
_AT_ONCE = 1024

AgentLike = Agent | str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """`score` is the agent's share of wins, with a draw or shared win split evenly."""

    score: float
    low: float  # of the 95% interval
    high: float
    fair_share: float
    games: int
    deals: int
    by_seat: list[float]
    endings: dict[str, int]
    length: dict[str, float]  # mean, min and max, in turns
    sampled: bool  # whether a network drew its actions from its policy
    agent: str
    agent_mode: str
    opponent: str
    opponent_mode: str
    game: str
    rules: dict[str, Any]
    seed: int

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def evaluate(
    game: str,
    agent: AgentLike,
    opponent: AgentLike,
    games: int = 1000,
    *,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    deterministic: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Play `agent` with `opponent` in every other seat.

    `games` is rounded up to whole deals. `deterministic` makes networks given by path take their
    top action. `on_progress` is told the games played and the games in all.
    """
    made = make_game(game, rules)
    seats = made.num_seats
    deals = -(-whole("games", games, 1, MOST_GAMES) // seats)
    noise = noise_from(seed, "evaluation")  # Never the deals of training with the same seed.
    # With one seed for both, a mirror match would be the same game in every rotation.
    players = [
        as_agent(each, 2 * int(seed) + role, deterministic)
        for role, each in enumerate((agent, opponent))
    ]
    # A user's agent may remember things, so it sees one whole game after another.
    at_once = _AT_ONCE if all(isinstance(each, BatchedAgent) for each in players) else 1
    lineup = Lineup(made, players, min(at_once, deals * seats))

    shares = np.empty(deals * seats)
    endings = np.zeros(len(made.endings), np.int64)
    turns, shortest, longest = 0, MOST_GAMES, 0
    for first in range(0, len(shares), at_once):
        numbers = np.arange(first, min(first + at_once, len(shares)), dtype=np.int64)
        results = _play(made, lineup, noise, numbers)
        shares[numbers] = results.shares[numbers - first, numbers % seats]
        endings += np.bincount(results.endings, minlength=len(endings))
        turns += int(results.lengths.sum())
        shortest = min(shortest, int(results.lengths.min()))
        longest = max(longest, int(results.lengths.max()))
        if on_progress:
            on_progress(first + len(numbers), len(shares))

    by_deal = shares.reshape(deals, seats)
    scores = by_deal.mean(axis=1)
    low, high = interval(scores)
    modes = [
        getattr(each, "mode", "") if isinstance(each, BatchedAgent) else "own code"
        for each in players
    ]
    return Evaluation(
        score=float(scores.mean()),
        low=low,
        high=high,
        fair_share=1 / seats,
        games=len(shares),
        deals=deals,
        by_seat=by_deal.mean(axis=0).tolist(),
        endings={name: n for name, n in zip(made.endings, endings.tolist(), strict=True) if n},
        length={"mean": turns / len(shares), "min": shortest, "max": longest},
        sampled="sampled" in modes,
        agent=_name(agent),
        agent_mode=modes[0],
        opponent=_name(opponent),
        opponent_mode=modes[1],
        game=made.name,
        rules=made.options.model_dump(),
        seed=int(seed),
    )


def _play(game: Game, lineup: Lineup, noise: int, numbers: Any) -> Results:
    """Game n is deal n // seats, with the agent in seat n % seats."""
    which = np.arange(len(numbers), dtype=np.int64)
    deals, seats = np.divmod(numbers, game.num_seats)
    game.loops.seed(lineup.states[: len(numbers)], noise, deals)
    game.loops.deal(lineup.states, which)
    lineup.owners[:] = 1
    lineup.owners[which, seats] = 0
    lineup.play_on()
    return game.results(lineup.states, which)


def _name(agent: AgentLike) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "name", type(agent).__name__))
