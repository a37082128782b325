"""One decision's search: the network's likeliest choices, weighed by their rollouts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search.beliefs import Beliefs, world_sampler
from hiddenranks.agents.search.rollouts import Rollouts
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY

_ROUNDS = 4  # of equal shares of the worlds
_FEWEST_WORLDS = 4  # in a round
_TEMPERATURES = 3  # A candidate that is within so many of the leader never drops out.


class Candidates(NamedTuple):
    """The choices that a search tries."""

    actions: Array  # (candidates, 1), or (candidates, 2) where two actions make one move
    probabilities: Array  # (candidates,), by the network


class Weighed(NamedTuple):
    """What a search has found of its candidates. The best comes last."""

    actions: Array  # as in `Candidates`
    weights: Array  # (candidates,): how often to play each; 0 for one that dropped out
    values: Array  # (candidates,): the mean returns of their rollouts; NaN if there were none

    def policy(self, num_actions: int) -> Array:
        """(actions,), for the next decision."""
        return np.bincount(self.actions[:, 0], self.weights / self.weights.sum(), num_actions)

    def action_values(self, num_actions: int) -> Array:
        """(actions,). Each action has the value of its best candidate, or NaN."""
        values = np.full(num_actions, np.nan)
        for action, value in zip(self.actions[:, 0], self.values, strict=True):
            values[action] = value
        return values

    def after(self, action: int) -> "Weighed":
        """The second halves of the moves that begin with this action."""
        begun = self.actions[:, 0] == action
        return Weighed(self.actions[begun, 1:], self.weights[begun], self.values[begun])


def weigh(rollouts: Rollouts, policy: Array, beliefs: Beliefs | None, seed: int) -> Weighed:
    """Each round draws more worlds, and drops the candidates that are far behind."""
    tuning = rollouts.tuning
    sample = world_sampler(rollouts.root, beliefs)
    sure = _sure_choice(rollouts, sample, seed)
    if sure != NOBODY:
        return Weighed(np.array([[sure]]), weights=np.ones(1), values=np.full(1, np.nan))

    actions, probabilities = _candidates(rollouts, policy, sample)
    bonuses = tuning.pull * np.log(probabilities)
    scores = bonuses.copy()
    totals = np.zeros(len(actions))  # of the values of each one's rollouts
    tries = np.zeros(len(actions))
    running = np.arange(len(actions))
    returns = np.empty((len(running), 0))
    at_once = min(max(tuning.worlds // _ROUNDS, _FEWEST_WORLDS), tuning.worlds_at_once)

    for left in range(tuning.worlds, 0, -at_once):
        if len(running) == 1:
            break
        worlds = sample(min(at_once, left), derive_key(seed, f"{left} worlds left") % 2**62)
        played = rollouts.returns(worlds, actions[running])
        returns = np.hstack([returns, played.scores])
        totals[running] += played.values.sum(axis=1)
        tries[running] += len(worlds)
        scores[running] = now = returns.mean(axis=1) + bonuses[running]
        # All met the same worlds, so their differences from the leader vary the least.
        errors = (returns - returns[now.argmax()]).std(axis=1) / returns.shape[1] ** 0.5
        kept = now + tuning.errors * errors + _TEMPERATURES * tuning.temperature >= now.max()
        running = running[kept]
        returns = returns[kept]

    weights = np.zeros(len(actions))
    weights[running] = np.exp((scores[running] - scores[running].max()) / tuning.temperature)
    values = np.divide(totals, tries, out=np.full(len(actions), np.nan), where=tries > 0)
    order = np.lexsort([scores, tries])
    return Weighed(actions[order], weights[order], values[order])


def try_all(rollouts: Rollouts, actions: Array, beliefs: Beliefs | None, seed: int) -> Array:
    """(candidates, worlds): the score of every candidate in all of the worlds."""
    sample = world_sampler(rollouts.root, beliefs)
    at_once = rollouts.tuning.worlds_at_once
    scores = []
    for left in range(rollouts.tuning.worlds, 0, -at_once):
        worlds = sample(min(at_once, left), derive_key(seed, f"{left} worlds left") % 2**62)
        scores.append(rollouts.returns(worlds, actions).scores)
    return np.hstack(scores)


def _sure_choice(rollouts: Rollouts, sample: Callable[[int, int], Array], seed: int) -> int:
    def outcomes_of(action: int) -> Array:
        count = min(rollouts.tuning.worlds, rollouts.tuning.worlds_at_once)
        return rollouts.outcomes(sample(count, derive_key(seed, "outcomes") % 2**62), action)

    return rollouts.root.game.sure_choice(rollouts.root.raw_states[0], outcomes_of)


def _candidates(
    rollouts: Rollouts, policy: Array, sample: Callable[[int, int], Array]
) -> Candidates:
    """The network's likeliest actions, or its likeliest whole moves where one takes two."""
    game = rollouts.root.game
    most = rollouts.tuning.candidates
    firsts = _likeliest(policy, most)
    if not game.begins_move(rollouts.root.raw_states[0]):
        return Candidates(firsts[:, None], policy[firsts])
    joint = (policy[firsts, None] * rollouts.policies_after(sample(1, 0), firsts)).ravel()
    pairs = _likeliest(joint, most)
    rows, seconds = np.divmod(pairs, game.num_actions)
    return Candidates(np.column_stack([firsts[rows], seconds]), joint[pairs])


def _likeliest(probabilities: Array, most: int) -> Array:
    return np.argsort(-probabilities, kind="stable")[: min(most, np.count_nonzero(probabilities))]
