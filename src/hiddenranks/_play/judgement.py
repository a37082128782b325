"""What `champion` makes of a finished game. It is worked out in slices, while the page asks."""

from collections.abc import Mapping
from time import monotonic
from typing import Any

from hiddenranks.agents.registry import CHAMPION
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.eval.analysis import one_game

_SLICE = 0.25  # seconds


class Judgement:
    """Of one seat's play. `clocks` gives a review's time, by the number of decisions played."""

    def __init__(self, record: GameRecord, seat: int, clocks: Mapping[int, int]) -> None:
        judge = one_game.Judge(CHAMPION)
        judge.network.check_game(game_of(record.game, record.rules))
        self._clocks = clocks
        self._decisions = len(record.actions)
        self._to_come = judge.verdicts(record, only=seat)
        self._verdicts: list[one_game.Verdict] = []
        self._progress = 0.0

    def advance(self) -> None:
        deadline = monotonic() + _SLICE
        for verdict in self._to_come:
            if verdict.decision in self._clocks:  # A review passes over the placing of pieces.
                self._verdicts.append(verdict)
            self._progress = verdict.decision / self._decisions
            if monotonic() > deadline:
                return
        self._progress = 1.0

    def so_far(self) -> dict[str, Any]:
        """As it is sent to the page. It is complete once `progress` is 1."""
        mistakes = one_game.mistakes(self._verdicts)
        strokes = one_game.strokes_of_luck(self._verdicts)
        return {
            "agent": CHAMPION,
            "progress": self._progress,
            "values": [[self._clocks[x.decision], round(x.value, 3)] for x in self._verdicts],
            "mistakes": [self._point(verdict) | mistake._asdict() for verdict, mistake in mistakes],
            "luck": [self._point(verdict) | {"luck": verdict.luck} for verdict in strokes],
        }

    def _point(self, verdict: one_game.Verdict) -> dict[str, Any]:
        clock = self._clocks[verdict.decision]
        return {"clock": clock, "value": verdict.value, "played": verdict.played}
