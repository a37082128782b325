"""Who the learner meets: the recipe's opponents, its current self, and snapshots of its past.

Snapshots are drawn by prioritised fictitious self-play (Vinyals and others, 2019).
"""

import numpy as np

from hiddenranks._common.arrays import Array, Tensors, under
from hiddenranks._common.errors import InputError
from hiddenranks.agents.loading import from_weights, load_opponents
from hiddenranks.agents.networks.weights import AnyWeights, checked
from hiddenranks.envs.adapters.protocols import Agent
from hiddenranks.envs.adapters.single_seat import StepResult
from hiddenranks.train.recipe.settings import LeagueSettings, Recipe

_SPARE = 4  # places for retired snapshots, which stay until their games have ended
_MEMORY = 2000.0  # decisive games: older ones fade
_PRIOR = 10.0  # wins that a new snapshot and the learner each start with

_TAKEN_AT, _THEIR_WINS, _OUR_WINS = range(3)
_RETIRED = -1


def snapshot_places(league: LeagueSettings) -> int:
    return league.size + _SPARE if league.snapshots else 0


def current_place(recipe: Recipe) -> int:
    """The current policy's number among the opponents."""
    return 0 if recipe.only_self_play else len(recipe.opponents)


class League:
    """Opponents are numbered: the recipe's, then the current policy, then the snapshots."""

    def __init__(self, recipe: Recipe, weights: AnyWeights) -> None:
        self._settings = league = recipe.league
        self.active = recipe.has_league
        self.progress = 0.0  # of the run, from 0 to 1
        fixed = [] if recipe.only_self_play else load_opponents(recipe.opponents, recipe.seed)
        self._fixed = np.array([weight for _, weight in fixed])
        self.current = from_weights("the learner", weights, recipe.seed)
        places = snapshot_places(league)
        self._snapshots = [
            from_weights("a snapshot", weights, recipe.seed + 1 + place) for place in range(places)
        ]
        self._standings = np.tile([_RETIRED, _PRIOR, _PRIOR], (places, 1))
        self._standings[:1, _TAKEN_AT] = 0
        self._agents: list[Agent] = [agent for agent, _ in fixed]
        if self.active:
            self._agents += [self.current, *self._snapshots]

    def opponents(self) -> list[tuple[Agent, float]]:
        return list(zip(self._agents, self.odds().tolist(), strict=True))

    def odds(self) -> Array:
        """How often each is drawn. Snapshots share theirs by the square of their win rates."""
        if not self.active:
            return self._fixed
        rates = self._win_rates() ** 2
        shares = rates / max(rates.sum(), 1e-12)
        league = self._settings
        current = league.current
        if league.final_current:  # By a steady factor, since it is odds.
            current *= (league.final_current / current) ** self.progress
        return np.concatenate([self._fixed, [current], league.snapshots * shares])

    def _win_rates(self) -> Array:
        theirs, ours = self._standings[:, _THEIR_WINS], self._standings[:, _OUR_WINS]
        rates: Array = np.maximum(theirs / (theirs + ours), 0.01)
        return rates * self._living

    @property
    def _living(self) -> Array:
        living: Array = self._standings[:, _TAKEN_AT] != _RETIRED
        return living

    def record(self, finished: list[StepResult]) -> None:
        first = len(self._fixed) + 1
        for step in finished:
            games, seats = np.nonzero(step.rivals >= first)
            places = step.rivals[games, seats] - first
            np.add.at(self._standings[:, _THEIR_WINS], places, step.all_shares[games, seats])
            np.add.at(self._standings[:, _OUR_WINS], places, step.shares[games])
        wins = self._standings[:, _THEIR_WINS:]
        wins *= _MEMORY / np.maximum(wins.sum(axis=1, keepdims=True), _MEMORY)

    def add_snapshot(self, steps: int, in_play: set[int]) -> None:
        """Freeze the current policy. In a full league it replaces the least dangerous."""
        first = len(self._fixed) + 1
        free = [place for place in np.flatnonzero(~self._living) if first + place not in in_play]
        if not free:
            return
        if self._living.sum() >= self._settings.size:
            self._standings[np.where(self._living, self._win_rates(), 2).argmin(), _TAKEN_AT] = (
                _RETIRED
            )
        self._snapshots[free[0]]._adopt(self.current._weights)
        self._standings[free[0]] = steps, _PRIOR, _PRIOR

    def members(self) -> list[dict[str, float]]:
        """The snapshots, oldest first, with the share of decisive games that each has won."""
        rates = self._win_rates()
        living = sorted(np.flatnonzero(self._living), key=lambda at: self._standings[at, _TAKEN_AT])
        return [
            {
                "steps": int(self._standings[at, _TAKEN_AT]),
                "beats_learner": round(rates[at].item(), 4),
            }
            for at in living
        ]

    def tensors(self) -> Tensors:
        return {"table": self._standings.copy(), "progress": np.array([self.progress])} | {
            f"{place}.{name}": tensor
            for place in np.flatnonzero(self._living)
            for name, tensor in self._snapshots[place]._weights.tensors.items()
        }

    def restore(self, saved: Tensors) -> None:
        standings = saved["table"].astype(np.float64)
        if (
            standings.shape != self._standings.shape
            or (standings[:, _THEIR_WINS:].sum(axis=1) <= 0).any()
        ):
            raise InputError(f"its league does not fit a size of {self._settings.size}")
        self._standings = standings
        self.progress = float(saved.get("progress", np.zeros(1)).clip(0, 1).sum())
        for place in np.flatnonzero(self._living):
            weights = self.current._weights._replace(tensors=under(str(place), saved))
            self._snapshots[place]._adopt(checked(weights))
