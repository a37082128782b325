"""Who the learner meets: the recipe's opponents, its current self, and snapshots of its past.

Snapshots are drawn by prioritised fictitious self-play (Vinyals and others, 2019).
"""

from collections.abc import Collection

import numpy as np

from hiddenranks._common.arrays import Array, Tensors, under
from hiddenranks._common.errors import InputError
from hiddenranks.agents.loading import from_weights
from hiddenranks.agents.networks.weights import Weights, checked
from hiddenranks.envs.adapters.opponents import weighted
from hiddenranks.envs.adapters.protocol import Agent
from hiddenranks.envs.adapters.single_seat import StepResult
from hiddenranks.envs.registry import make_game
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.settings import LeagueSettings, Recipe

_SPARE_PLACES = 4  # for retired snapshots, which stay until their games have ended
_REMEMBERED_GAMES = 2000.0  # decisive ones; older games fade
_PRIOR_WINS = 10.0  # that a new snapshot and the learner each start with
_LOWEST_WIN_RATE = 0.01  # so that every snapshot is still met now and then

# The standings have a row for each place, and these columns.
_TAKEN_AT, _THEIR_WINS, _OUR_WINS = range(3)
_RETIRED = -1  # as `_TAKEN_AT`, also of a place that was never used


def snapshot_places(league: LeagueSettings) -> int:
    return league.size + _SPARE_PLACES if league.snapshots else 0


def current_place(recipe: Recipe) -> int:
    """The current policy's number among the opponents."""
    return 0 if recipe.only_self_play else len(recipe.opponents)


class League:
    """The opponent pool, and how each snapshot in it has fared against the learner.

    Opponents are numbered: the recipe's, then the current policy, then the snapshots' places.
    Without a league in the recipe it is not `active`, and has only the recipe's.
    """

    def __init__(self, plan: RunPlan, weights: Weights, rank: int = 0) -> None:
        recipe = plan.recipe
        self._game = make_game(recipe.game, recipe.rules)
        self._settings = recipe.league
        self.active = recipe.has_league
        self.progress = 0.0  # of the run, from 0 to 1
        named = [] if recipe.only_self_play else weighted(recipe.opponents)
        fixed = [(plan.opponent(name, rank), weight) for name, weight in named]
        self._fixed_weights = np.array([weight for _, weight in fixed])
        self._first_snapshot = len(fixed) + 1
        self.current = from_weights("the learner", weights, recipe.seed)
        places = snapshot_places(recipe.league)
        self._snapshots = [
            from_weights("a snapshot", weights, recipe.seed + 1 + place) for place in range(places)
        ]
        self._standings = np.tile([_RETIRED, _PRIOR_WINS, _PRIOR_WINS], (places, 1))
        self._standings[:1, _TAKEN_AT] = 0  # The initial weights are the first snapshot.
        self._agents: list[Agent] = [agent for agent, _ in fixed]
        if self.active:
            self._agents += [self.current, *self._snapshots]

    def opponents(self) -> list[tuple[Agent, float]]:
        return list(zip(self._agents, self.opponent_weights().tolist(), strict=True))

    def opponent_weights(self) -> Array:
        """(opponents,): how often each is drawn, relative to the others.

        The snapshots share their weight by the square of their win rates.
        """
        if not self.active:
            return self._fixed_weights
        settings = self._settings
        priorities = self._win_rates() ** 2
        shares = priorities / max(priorities.sum(), 1e-12)
        current = settings.current
        if settings.final_current:  # By a steady factor, since only the weights' ratios matter.
            current *= (settings.final_current / current) ** self.progress
        return np.concatenate([self._fixed_weights, [current], settings.snapshots * shares])

    def _win_rates(self) -> Array:
        """(places,): each snapshot's share of the decisive games, or 0 if it is retired."""
        theirs = self._standings[:, _THEIR_WINS]
        ours = self._standings[:, _OUR_WINS]
        rates = np.maximum(theirs / (theirs + ours), _LOWEST_WIN_RATE)
        return np.where(self._living, rates, 0)

    @property
    def _living(self) -> Array:
        living: Array = self._standings[:, _TAKEN_AT] != _RETIRED
        return living

    def tally(self, finished: list[StepResult]) -> Array:
        """(places, 2): each snapshot's wins in these games, and the learner's against it."""
        wins = np.zeros((len(self._snapshots), 2))
        for step in finished if self._snapshots else ():
            games, seats = np.nonzero(step.rivals >= self._first_snapshot)
            places = step.rivals[games, seats] - self._first_snapshot
            np.add.at(wins[:, 0], places, step.all_shares[games, seats])
            np.add.at(wins[:, 1], places, step.shares[games])
        return wins

    def record(self, tally: Array) -> None:
        """Add a `tally` to the standings."""
        wins = self._standings[:, _THEIR_WINS:]
        wins += tally
        decisive = wins.sum(axis=1, keepdims=True)
        wins *= _REMEMBERED_GAMES / np.maximum(decisive, _REMEMBERED_GAMES)

    def add_snapshot(self, steps: int, in_play: set[int]) -> None:
        """Freeze the current policy. In a full league the least dangerous snapshot retires.

        `in_play` are the opponents that have a seat in some game, whose places cannot be reused.
        """
        retired = np.flatnonzero(~self._living)
        free = [place for place in retired if self._first_snapshot + place not in in_play]
        if not free:
            return
        if self._living.sum() >= self._settings.size:
            weakest = np.where(self._living, self._win_rates(), np.inf).argmin()
            self._standings[weakest, _TAKEN_AT] = _RETIRED
        self._snapshots[free[0]].set_weights(self.current.weights_for(self._game))
        self._standings[free[0]] = (steps, _PRIOR_WINS, _PRIOR_WINS)

    def members(self) -> list[dict[str, float]]:
        """The snapshots, oldest first, with the share of decisive games that each has won."""
        rates = self._win_rates()
        taken_at = self._standings[:, _TAKEN_AT]
        places = sorted(np.flatnonzero(self._living), key=lambda place: taken_at[place])
        return [
            {"steps": int(taken_at[place]), "beats_learner": round(rates[place].item(), 4)}
            for place in places
        ]

    def tensors(self, in_play: Collection[int] = ()) -> Tensors:
        """With any retired snapshot that is still `in_play`, as for `add_snapshot`."""
        tensors = {"table": self._standings.copy(), "progress": np.array([self.progress])}
        seated = np.isin(self._first_snapshot + np.arange(len(self._snapshots)), list(in_play))
        for place in np.flatnonzero(self._living | seated):
            for name, tensor in self._snapshots[place].weights_for(self._game).tensors.items():
                tensors[f"{place}.{name}"] = tensor
        return tensors

    def restore(self, saved: Tensors) -> None:
        standings = saved["table"].astype(np.float64)
        same_shape = standings.shape == self._standings.shape
        if not same_shape or (standings[:, _THEIR_WINS:].sum(axis=1) <= 0).any():
            raise InputError(f"its league does not fit a size of {self._settings.size}")
        self._standings = standings
        progress = saved.get("progress", np.zeros(1))
        self.progress = float(progress.clip(0, 1).sum())
        for place, snapshot in enumerate(self._snapshots):
            tensors = under(str(place), saved)
            if tensors or self._living[place]:
                weights = self.current.weights_for(self._game)._replace(tensors=tensors)
                snapshot.set_weights(checked(weights))
