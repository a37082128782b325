"""What `evaluate` and `compare` return."""

import dataclasses
from typing import Any

from hiddenranks._reports.shown import Shown
from hiddenranks.eval import incidents


@dataclasses.dataclass(frozen=True)
class Evaluation(Shown):
    """What `evaluate` returns: one agent's score against its rivals.

    Attributes:
        score: The agent's share of the wins, with a draw or a shared win split evenly.
        low: The lower end of the score's 95% interval.
        high: The upper end of that interval.
        fair_share: The score of an agent among its equals, which is 1 / seats.
        games: The number of games played.
        deals: The number of independent deals. A start that is used again, or a replay, counts
            once.
        by_seat: The score in each seat.
        endings: The number of games that ended in each way.
        length: The `mean`, `min` and `max` length of a game, in Republic's turns or Junqi's moves.
        sampled: Whether either side is a network that drew its actions from its policy.
        agent: The agent's name.
        agent_mode: How it chose, such as `sampled`, `top action`, `scripted`, `search` or
            `own code`.
        opponent: The opponent's name. If a different agent has the same name, it is `NAME (2)`.
        opponent_mode: How the opponent chose.
        game: The game's name.
        rules: The options of the rulebook.
        seed: The seed that repeats the result.
        decision: With `until_decided`, the `verdict` (better, worse, even or undecided), and the
            test's `error` and `margin`.
        starts: With fixed starts, their number and their checksum.
        forfeits: A row for each `agent` and `cause` of a forfeit, with the number of `games`.
        replies: A row for each `TextAgent`, which counts its replies, bad replies and fallbacks.
        wins: The number of games that the agent won alone.
        draws: The number that it drew, or in which it shared the win.
        losses: The number that it lost.
        series: With `series`, the number of games in each.
        by_game: With `series`, the score in each game of a series.
        by_game_low: The lower ends of those scores' intervals.
        by_game_high: Their upper ends.
        aivat: With `aivat`, the `judge`, the `plain_score` of the same games, and the `gain` in
            games that it was worth.
    """

    score: float
    low: float
    high: float
    fair_share: float
    games: int
    deals: int
    by_seat: list[float]
    endings: dict[str, int]
    length: dict[str, float]
    sampled: bool
    agent: str
    agent_mode: str
    opponent: str
    opponent_mode: str
    game: str
    rules: dict[str, Any]
    seed: int
    decision: dict[str, Any] | None = None
    starts: str | None = None
    forfeits: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    replies: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    wins: int = 0
    draws: int = 0
    losses: int = 0
    series: int | None = None
    by_game: list[float] | None = None
    by_game_low: list[float] | None = None
    by_game_high: list[float] | None = None
    aivat: dict[str, Any] | None = None

    def notes(self) -> list[str]:
        return incidents.notes(vars(self), len(self.by_seat))

    def main_rows(self) -> list[dict[str, Any]]:
        keys = "game", "agent", "opponent", "score", "low", "high", "fair_share", "games", "seed"
        return [{key: getattr(self, key) for key in keys}]

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of every attribute.
        """
        return dataclasses.asdict(self)


@dataclasses.dataclass(frozen=True)
class Comparison(Shown):
    """What `compare` returns: the gap between two agents that met the same rivals.

    Attributes:
        difference: The first agent's score less the other's.
        low: The lower end of the difference's 95% interval.
        high: The upper end of that interval.
        paired: Whether both agents played the same deals. They do not if an object that never
            forgets would have met each deal twice.
        first: The first agent's own evaluation.
        other: The other agent's.
    """

    difference: float
    low: float
    high: float
    paired: bool
    first: Evaluation
    other: Evaluation

    def main_rows(self) -> list[dict[str, Any]]:
        names = {"agent": self.first.agent, "other": self.other.agent}
        figures = {key: getattr(self, key) for key in ("difference", "low", "high")}
        return [names | {"opponent": self.first.opponent} | figures | {"games": self.first.games}]

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.first.notes(), *self.other.notes()]))

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of every attribute.
        """
        return dataclasses.asdict(self)
