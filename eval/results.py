"""What `evaluate` and `compare` return."""

import dataclasses
from typing import Any

from hiddenranks._reports.shown import Shown
from hiddenranks.eval import incidents


@dataclasses.dataclass(frozen=True)
class Evaluation(Shown):
    """`score` is the agent's share of wins, with a draw or shared win split evenly."""

    score: float
    low: float  # of the 95% interval
    high: float
    fair_share: float
    games: int
    deals: int  # the independent ones: a start that is used again, or a replay, counts once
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
    # Of a sequential test: `verdict` (better, worse, even or undecided), `error` and `margin`.
    decision: dict[str, Any] | None = None
    starts: str | None = None  # how many were fixed, and their checksum
    forfeits: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # by agent and cause
    replies: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # of each `TextAgent`
    wins: int = 0  # games that the agent won alone
    draws: int = 0  # or in which it shared the win
    losses: int = 0
    series: int | None = None  # the games in each
    by_game: list[float] | None = None  # the score in each game of a series
    by_game_low: list[float] | None = None
    by_game_high: list[float] | None = None
    # Its `judge`, the `plain_score` of the same games, and the `gain` in games that it was worth.
    aivat: dict[str, Any] | None = None

    def notes(self) -> list[str]:
        return incidents.notes(vars(self), len(self.by_seat))

    def main_rows(self) -> list[dict[str, Any]]:
        keys = "game", "agent", "opponent", "score", "low", "high", "fair_share", "games", "seed"
        return [{key: getattr(self, key) for key in keys}]

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


@dataclasses.dataclass(frozen=True)
class Comparison(Shown):
    """`difference` is the first agent's score less the other's, against the same rivals."""

    difference: float
    low: float  # of the 95% interval
    high: float
    paired: bool  # False if an object that never forgets would have met each deal twice
    first: Evaluation
    other: Evaluation

    def main_rows(self) -> list[dict[str, Any]]:
        names = {"agent": self.first.agent, "other": self.other.agent}
        figures = {key: getattr(self, key) for key in ("difference", "low", "high")}
        return [names | {"opponent": self.first.opponent} | figures | {"games": self.first.games}]

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.first.notes(), *self.other.notes()]))

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)
