"""What a contest's games add up to, in memory that does not grow with their number."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from hiddenranks.eval import incidents
from hiddenranks.eval.stats.cycles import cycles, nash
from hiddenranks.eval.stats.intervals import Running
from hiddenranks.eval.stats.ratings import WHOLE, Deals, expected_shares, rate
from hiddenranks.eval.tournaments.contest import Contest, Games


class Tally:
    """Every interval takes a deal, with all its rotations, as one sample."""

    def __init__(self, contest: Contest, results: Iterable[Games]) -> None:
        self._contest, self._game = contest, contest.game
        agents, seats = len(contest.field), self._game.num_seats
        self._deals = Deals(agents, seats)
        self._seats = [Running() for _ in range(seats)]
        self._endings = [Running() for _ in self._game.endings]
        self._draws, self._length = Running(), Running()
        self._shortest, self._longest = 2**31, 0
        self._sat, self._won = np.zeros((2, agents, seats), np.int64)
        self._met = np.zeros((agents, agents), np.int64)
        self._incidents: list[Counter[str]] = [Counter() for _ in contest.field]
        for games in results:
            self._add(games)

    def _add(self, games: Games) -> None:
        for total, counts in zip(self._incidents, games.incidents, strict=False):
            total.update(counts)
        sharing = games.winners.sum(axis=2, keepdims=True)
        parts = games.winners * WHOLE // sharing
        _, rotations, seats = parts.shape
        for seat, running in enumerate(self._seats):
            running.add(parts[:, :, seat].mean(axis=1) / WHOLE)
        for ending, running in enumerate(self._endings):
            running.add((games.endings == ending).mean(axis=1))
        self._draws.add((sharing[:, :, 0] > 1).mean(axis=1))
        self._length.add(games.lengths.mean(axis=1))
        self._shortest = min(self._shortest, int(games.lengths.min()))
        self._longest = max(self._longest, int(games.lengths.max()))

        np.add.at(self._sat, (games.owners, np.arange(seats)), 1)
        np.add.at(self._won, (games.owners, np.arange(seats)), parts)
        tables = games.owners[:, 0]
        wins = sum(np.roll(parts[:, turn], -turn, axis=1) for turn in range(rotations))
        self._deals.add(tables, np.asarray(wins))
        present = np.zeros((len(tables), len(self._met)), np.int64)
        np.put_along_axis(present, tables, 1, axis=1)
        self._met += rotations * (present.T @ present)

    def of_the_game(self) -> dict[str, Any]:
        """Seat effects, endings and length, whoever played."""
        game, games = self._game, int(self._sat[:, 0].sum())
        endings = zip(game.endings, (each.as_share() for each in self._endings), strict=True)
        return {
            "games": games,
            "deals": games // self._contest.schedule.rotations,
            "seats": [
                {"seat": seat, "name": game.seat_name(seat), **running.as_share()}
                for seat, running in enumerate(self._seats)
            ],
            "endings": [{"ending": name, **share} for name, share in endings if share["share"]],
            "draws": self._draws.as_share(),
            "length": self._length.as_mean() | {"min": self._shortest, "max": self._longest},
        }

    def of_the_incidents(self) -> dict[str, Any]:
        return incidents.tables([each.label for each in self._contest.field], self._incidents)

    def of_the_agents(self, anchor: int) -> dict[str, Any]:
        field = self._contest.field
        ratings, shares = rate(self._deals, anchor, self._contest.seed)
        # Two agents with no win to compare are taken to stand as their ratings do.
        unknown = np.isnan(shares.value)
        mixture, averages = nash(np.where(unknown, expected_shares(ratings.value), shares.value))
        order = np.argsort(-ratings.value.round(6), kind="stable").tolist()
        by_nash = sorted(order, key=lambda agent: (-averages[agent].round(5), -mixture[agent]))
        names = [each.label for each in field]
        return {
            "anchor": names[anchor],
            "ratings": [
                {
                    "agent": names[agent],
                    **_rounded(["rating", "low", "high"], ratings, agent, 2),
                    "score": float(self._won[agent].sum() / WHOLE / self._sat[agent].sum()),
                    "games": int(self._met[agent, agent]),
                    "by_seat": (self._won[agent] / WHOLE / self._sat[agent]).tolist(),
                    "mode": field[agent].mode,
                }
                for agent in order
            ],
            "pairs": [
                {
                    "agent": names[agent],
                    "opponent": names[other],
                    **_rounded(["score", "low", "high"], shares, (agent, other), 6),
                    "games": int(self._met[agent, other]),
                }
                for agent in order
                for other in order
                if agent != other
            ],
            "cycles": [[names[agent] for agent in cycle] for cycle in cycles(shares.low > 0.5)],
            "nash": [
                {"agent": names[at], "score": float(averages[at]), "weight": float(mixture[at])}
                for at in by_nash
            ],
        }


def _rounded(keys: list[str], arrays: Iterable[Any], at: Any, digits: int) -> dict[str, Any]:
    """NaN, where two agents have no win to compare, becomes None."""
    values = [round(float(each[at]), digits) + 0.0 for each in arrays]
    return {key: None if np.isnan(each) else each for key, each in zip(keys, values, strict=True)}
