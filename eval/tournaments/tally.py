"""What a round_robin's games add up to, in memory that does not grow with their number."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.player import FORFEIT
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.eval import incidents
from hiddenranks.eval.stats.cycles import clear_wins, cycles, nash
from hiddenranks.eval.stats.intervals import Running
from hiddenranks.eval.stats.ratings import ALONE, WHOLE, Deals, expected_shares, rate
from hiddenranks.eval.stats.replays import NO_TRACE, Replays
from hiddenranks.eval.tournaments.round_robin import Games, RoundRobin


class Tally:
    """The sums from which a tournament's tables are made.

    Every interval takes a deal, with all its rotations and all its repeats, as one sample.
    `results` gives the games anew each time that it is called.
    """

    def __init__(self, round_robin: RoundRobin, results: Callable[[], Iterable[Games]]) -> None:
        self._round_robin = round_robin
        self._game = round_robin.game
        agents = len(round_robin.field)
        seats = self._game.num_seats
        self._replayed = _replayed_tables(results()) if round_robin.dealer.may_replay else {}
        self._deals = Deals(agents, seats)
        self._seats = [Running() for _ in range(seats)]
        self._endings = [Running() for _ in self._game.endings]
        self._draws = Running()
        self._length = Running()
        self._means = [*self._seats, *self._endings, self._draws, self._length]
        # For each deal that may be repeated: how often it was played, and each mean's total.
        repeatable = len(round_robin.starts or self._replayed)
        self._repeats = np.zeros(repeatable, np.int64)
        self._repeated_totals = np.zeros((repeatable, len(self._means)))
        self._shortest = 2**31
        self._longest = 0
        self._sat, self._won = np.zeros((2, agents, seats), np.int64)
        self._games = np.zeros(agents, np.int64)  # that its score is from, so without a rematch
        self._met = np.zeros((agents, agents), np.int64)
        self._incidents: list[Counter[str]] = [Counter() for _ in round_robin.field]
        for games in results():
            self._add(games)
        played = self._repeats > 0
        for running, totals in zip(self._means, self._repeated_totals[played].T, strict=True):
            running.add(totals, self._repeats[played])

    def _samples(self, games: Games) -> Array:
        """For each deal, a number that it shares with its repeats, or ALONE."""
        if self._round_robin.starts:
            return self._round_robin.starts.first_uses(games.deals)
        if not self._replayed:
            return np.full(len(games.deals), ALONE)
        return np.array([self._replayed.get(_table(each), ALONE) for each in games.owners[:, 0]])

    def _add(self, games: Games) -> None:
        for total, counts in zip(self._incidents, games.incidents, strict=False):
            total.update(counts)
        samples = self._samples(games)
        parts = _parts(games)
        self._add_to_the_means(games, parts, samples)
        self._shortest = min(self._shortest, int(games.lengths.min()))
        self._longest = max(self._longest, int(games.lengths.max()))

        seats = parts.shape[2]
        np.add.at(self._sat, (games.owners, np.arange(seats)), 1)
        np.add.at(self._won, (games.owners, np.arange(seats)), parts)
        self._games += (games.owners[..., None] == np.arange(len(self._games))).any(2).sum((0, 1))
        self._add_to_the_ratings(games, samples)

    def _add_to_the_ratings(self, games: Games, samples: Array) -> None:
        (_, rotations, seats) = games.owners.shape
        tables = games.owners[:, 0]
        earned = _parts(games) * (games.forfeiters == NOBODY)[:, :, None]
        given_up = games.forfeiters[:, :, None] == np.arange(seats)
        self._deals.add(tables, _by_place(earned), _by_place(given_up), samples)
        present = np.zeros((len(tables), len(self._met)), np.int64)
        np.put_along_axis(present, tables, 1, axis=1)
        self._met += rotations * (present.T @ present)

    def _add_to_the_means(self, games: Games, parts: Array, samples: Array) -> None:
        by_deal = np.column_stack(  # (deals, means)
            [
                parts.mean(axis=1) / WHOLE,
                (games.endings[:, :, None] == np.arange(len(self._endings))).mean(axis=1),
                (games.winners.sum(axis=2) > 1).mean(axis=1),
                games.lengths.mean(axis=1),
            ]
        )
        alone = samples == ALONE
        for running, values in zip(self._means, by_deal[alone].T, strict=True):
            running.add(values)
        np.add.at(self._repeats, samples[~alone], 1)
        np.add.at(self._repeated_totals, samples[~alone], by_deal[~alone])

    def never_compared(self) -> list[int]:
        """If every game was forfeited, the agents that forfeited none."""
        forfeited = self._endings[self._game.endings.index("forfeit")].as_share()["share"]
        causes = ([key for key in each if key.startswith(FORFEIT)] for each in self._incidents)
        return [agent for agent, own in enumerate(causes) if not own] if forfeited == 1 else []

    def add_rematch(self, entrants: Sequence[int], results: Iterable[Games]) -> None:
        """Games among only these of the field. They count toward the ratings and pairs alone."""
        for games in results:
            in_the_field = games._replace(owners=np.array(entrants)[games.owners])
            self._add_to_the_ratings(in_the_field, self._samples(in_the_field))

    def of_the_game(self) -> dict[str, Any]:
        """Seat effects, endings and length, whoever played."""
        game = self._game
        games = int(self._sat[:, 0].sum())
        endings = zip(game.endings, (each.as_share() for each in self._endings), strict=True)
        return {
            "games": games,
            "deals": self._round_robin.dealer.count_deals(self._length.samples),
            "seats": [
                {"seat": seat, "name": game.seat_name(seat), **running.as_share()}
                for seat, running in enumerate(self._seats)
            ],
            "endings": [{"ending": name, **share} for name, share in endings if share["share"]],
            "draws": self._draws.as_share(),
            "length": self._length.as_mean() | {"min": self._shortest, "max": self._longest},
        }

    def of_the_incidents(self) -> dict[str, Any]:
        return incidents.tables([each.label for each in self._round_robin.field], self._incidents)

    def of_the_agents(self, anchor: int) -> dict[str, Any]:
        field = self._round_robin.field
        ratings, shares = rate(self._deals, anchor, self._round_robin.seed)
        # Two agents with no win to compare are taken to stand as their ratings do.
        unknown = np.isnan(shares.value)
        mixture, averages = nash(np.where(unknown, expected_shares(ratings.value), shares.value))
        beats = clear_wins(shares.value, shares.low)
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
                    "games": int(self._games[agent]),
                    "by_seat": (self._won[agent] / WHOLE / self._sat[agent]).tolist(),
                    "mode": field[agent].traits.mode,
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
            "cycles": [[names[agent] for agent in cycle] for cycle in cycles(beats)],
            "nash": [
                {"agent": names[at], "score": float(averages[at]), "weight": float(mixture[at])}
                for at in by_nash
            ],
        }


def _parts(games: Games) -> Array:
    """(deals, rotations, seats): each seat's share of the win, out of WHOLE."""
    parts: Array = games.winners * WHOLE // games.winners.sum(axis=2, keepdims=True)
    return parts


def _by_place(by_seat: Array) -> Array:
    """From (deals, rotations, seats) to (deals, seats): totals for each place at the table."""
    turns = range(by_seat.shape[1])
    totals: Array = np.sum([np.roll(by_seat[:, turn], -turn, axis=1) for turn in turns], axis=0)
    return totals


def _table(owners: Array) -> tuple[int, ...]:
    return tuple(sorted(owners.tolist()))


def _replayed_tables(results: Iterable[Games]) -> dict[Hashable, int]:
    """With a number for each."""
    replays = Replays()
    for games in results:
        seats = games.owners.shape[2]
        outcomes = np.dstack([games.winners, games.endings, games.lengths]).reshape(-1, seats + 2)
        seatings = games.owners.reshape(-1, seats)
        traces = games.traces.ravel().tolist()
        for owners, outcome, trace in zip(seatings, outcomes, traces, strict=True):
            replays.add(_table(owners), (owners.tobytes(), "outcome"), outcome.tobytes())
            if trace != NO_TRACE:  # A job's file need not have them.
                replays.add(_table(owners), (owners.tobytes(), "trace"), trace)
    return {table: number for number, table in enumerate(replays.tables())}


def _rounded(keys: list[str], arrays: Iterable[Any], at: Any, digits: int) -> dict[str, Any]:
    """NaN, where two agents have no win to compare, becomes None."""
    values = [round(float(each[at]), digits) + 0.0 for each in arrays]
    return {key: None if np.isnan(each) else each for key, each in zip(keys, values, strict=True)}
