"""Between agents and policies over a tree. Such a policy has a probability for each sequence."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError, InputError, brief
from hiddenranks.agents.networks.weights import Weights
from hiddenranks.agents.tabular import tabulate
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.adapters.player import Player, users_code
from hiddenranks.envs.adapters.protocol import has, name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.trees.tree import Progress, Tree, pieces

_AT_ONCE = 512  # information states
_SLACK = 1e-4  # in a sum of probabilities, which may have been float32


def require_policy(agent: Any, game: Game) -> Player:
    if not has(agent, "policy"):
        raise InputError(
            f"agent {name_of(agent)} has no policy(env), and an exact best response needs the "
            "probability of every action"
        )
    return Player(agent, game)


def policy_of(tree: Tree, agent: Any, on_progress: Progress = lambda share: None) -> Array:
    """It is asked only where it has a choice, and its own earlier choices can lead."""
    player = require_policy(agent, tree.game)
    # With `act` too, its `policy` may expect an environment. One that is stateless takes both.
    batched = not has(agent, "act") or (player.traits.stateless and has(agent, "act_batch"))
    ask = functools.partial(_in_batches if batched else _singly, tree, player)
    policy = np.zeros(len(tree.action))
    policy[tree.first[:-1]] = 1
    for places in _reachable_choices(tree, policy):
        groups = [places[part] for part in pieces(len(places), _AT_ONCE)]
        for some, answer in zip(groups, ask(groups), strict=True):
            counts = tree.first[some + 1] - tree.first[some]
            rows = np.arange(len(some)).repeat(counts)
            starts = counts.cumsum() - counts
            sequences = np.arange(len(rows)) + (tree.first[some] - starts)[rows]
            probabilities = answer[rows, tree.action[sequences]]
            policy[sequences] = probabilities / np.add.reduceat(probabilities, starts)[rows]
            on_progress(some[-1] / len(tree.seat))
    return policy


def table_of(tree: Tree, policy: Array, *, everywhere: bool) -> Weights:
    """Unless `everywhere`, it leaves out what the policy's own choices never lead to."""
    env = Env(tree.game)
    rows = {}
    for places in _reachable_choices(tree, np.ones_like(policy) if everywhere else policy):
        for place in tree.visit(env, places):
            options = tree.options(place)
            probabilities = zip(
                tree.action[options].tolist(), policy[options].tolist(), strict=True
            )
            rows[env.information_state(env.agent_selection)] = dict(probabilities)
    return tabulate(tree.game, rows)


def _reachable_choices(tree: Tree, policy: Array) -> Iterator[Array]:
    """A level at a time. The caller may fill the policy in meanwhile."""
    reached = np.ones(len(policy), np.bool_)
    for level in tree.levels:
        here = reached[tree.earlier[level]]
        part = tree.sequences(level)
        yield level.start + np.flatnonzero(here)
        reached[part] = here.repeat(tree.choices(level)) & (policy[part] > 0)


def _in_batches(tree: Tree, player: Player, groups: list[Array]) -> Iterator[Array]:
    """(places, actions): the policies at each group of information states."""
    if player.traits.recurrent:
        batches = (_remembered(tree, player, places) for places in groups)
    else:
        batches = (Batch.of(tree.game, x, encoder=player.encoder) for x in tree.replays(groups))
    return (_checked_policy(player, games) for games in batches)


def _remembered(tree: Tree, player: Player, places: Array) -> Batch:
    """These information states, with the agent having seen its seat's decisions on the way."""
    memories = Memories()
    seats = tree.seat[places]

    def show(states: Array, moving: Array) -> None:
        own = moving[states["actor"][moving] == seats[moving]]
        if len(own):
            player.agent.policy(Batch.of(tree.game, states, memories, player.encoder).lend(own))

    return Batch.of(tree.game, tree.replay(tree.example[places], show), memories, player.encoder)


def _singly(tree: Tree, player: Player, groups: list[Array]) -> Iterator[Array]:
    env = Env(tree.game, player.encoder.kind, render_mode="ansi")
    for places in groups:
        found = {place: _checked_policy(player, env) for place in tree.visit(env, places)}
        yield np.array([found[place] for place in places.tolist()])


def _checked_policy(player: Player, games: Env | Batch) -> Array:
    name = f"agent {player.name}"
    masks = legal_masks(games.game, games.raw_states, slice(None))
    with users_code(name):
        answer = player.agent.policy(games)
    return _probabilities(name, answer, masks if isinstance(games, Batch) else masks[0])


def _probabilities(name: str, answer: Any, masks: Array) -> Array:
    try:
        policy = np.asarray(answer, np.float64)
    except (TypeError, ValueError, RuntimeError):
        policy = np.empty(0)
    if policy.shape != masks.shape:
        raise AgentError(
            f"{name}: policy must give probabilities of shape {masks.shape}, not {brief(answer)}"
        )
    if not policy.min() >= 0:
        raise AgentError(f"{name}: policy gave a probability that is negative or NaN")
    illegal = policy.sum(axis=-1, where=~masks).max()
    if illegal > _SLACK:
        raise AgentError(f"{name}: policy gave illegal actions a probability of {illegal:.4g}")
    sums = policy.sum(axis=-1).ravel()
    worst = sums[abs(sums - 1).argmax()]
    if abs(worst - 1) > _SLACK:
        raise AgentError(f"{name}: policy gave probabilities that sum to {worst:.4g}, not 1")
    return policy
