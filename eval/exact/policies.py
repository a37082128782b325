"""Between agents and policies over a tree. Such a policy has a probability for each sequence."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError, InputError, brief
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.networks.weights import ModuleWeights
from hiddenranks.agents.tabular import tabulate
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.user_agent import UserAgent, seated, users_code
from hiddenranks.envs.game import Game
from hiddenranks.envs.trees.tree import Progress, Tree, pieces

_AT_ONCE = 512  # information states
_Ask = Callable[[list[Array]], Iterator[Array]]  # the policies at each group of information states
_SLACK = 1e-4  # in a sum of probabilities, which may have been float32


def has_policy(agent: Any) -> bool:
    return callable(getattr(agent, "policy", None))


def require_policy(agent: Any, game: Game) -> None:
    player = seated(agent)
    if not has_policy(agent):
        raise InputError(
            f"agent {player.name} has no policy(env), and an exact best response needs the "
            "probability of every action"
        )
    player._check(game)


def policy_of(tree: Tree, agent: Any, on_progress: Progress = lambda share: None) -> Array:
    """It is asked only where it has a choice, and its own earlier choices can lead."""
    (player := seated(agent))._check(tree.game)
    ask = (
        _own_code(tree, agent, player) if isinstance(player, UserAgent) else _built_in(tree, agent)
    )
    policy = np.zeros(len(tree.action))
    policy[tree.first[:-1]] = 1
    for places in _reachable_choices(tree, policy):
        groups = [places[part] for part in pieces(len(places), _AT_ONCE)]
        for some, answer in zip(groups, ask(groups), strict=True):
            counts = tree.first[some + 1] - tree.first[some]
            rows, starts = np.arange(len(some)).repeat(counts), counts.cumsum() - counts
            sequences = np.arange(len(rows)) + (tree.first[some] - starts)[rows]
            chances = answer[rows, tree.action[sequences]]
            policy[sequences] = chances / np.add.reduceat(chances, starts)[rows]
            on_progress(some[-1] / len(tree.seat))
    return policy


def table_of(tree: Tree, policy: Array, *, everywhere: bool) -> ModuleWeights:
    """Unless `everywhere`, it leaves out what the policy's own choices never lead to."""
    env, rows = Env(tree.game), {}
    for places in _reachable_choices(tree, np.ones_like(policy) if everywhere else policy):
        for place in tree.visit(env, places):
            options = tree.options(place)
            chances = zip(tree.action[options].tolist(), policy[options].tolist(), strict=True)
            rows[env.information_state(env.agent_selection)] = dict(chances)
    return tabulate(tree.game, rows)


def _reachable_choices(tree: Tree, policy: Array) -> Iterator[Array]:
    """A level at a time. The caller may fill the policy in meanwhile."""
    reached = np.ones(len(policy), np.bool_)
    for level in tree.levels:
        here, choices, part = (
            reached[tree.earlier[level]],
            tree.choices(level),
            tree.sequences(level),
        )
        yield level.start + np.flatnonzero(here)
        reached[part] = here.repeat(choices) & (policy[part] > 0)


def _built_in(tree: Tree, agent: BuiltInAgent) -> _Ask:
    def remind(seats: Array, states: Array, which: Array) -> None:
        if len(own := which[states["actor"][which] == seats[which]]):
            agent._policy(tree.game, states, own)

    def ask(groups: list[Array]) -> Iterator[Array]:
        reminded = (
            tree.replay(tree.example[places], functools.partial(remind, tree.seat[places]))
            for places in groups
        )
        for states in reminded if agent.remembers else tree.replays(groups):
            policies = agent._policy(tree.game, states, np.arange(len(states)))
            agent._forget(states["id"])
            yield policies

    return ask


def _own_code(tree: Tree, agent: Any, player: UserAgent) -> _Ask:
    game, env, name = tree.game, player._env, f"agent {player.name}"

    def checked(games: Env | Batch) -> Array:
        masks = legal_masks(game, games.raw_states, np.arange(len(games.raw_states)))
        with users_code(name):
            answer = agent.policy(games)
        return _probabilities(name, answer, masks[0] if games is env else masks)

    def in_batches(groups: list[Array]) -> Iterator[Array]:
        return (checked(Batch.of(game, each, None, env.encoder)) for each in tree.replays(groups))

    def singly(groups: list[Array]) -> Iterator[Array]:
        for places in groups:
            found = {place: checked(env) for place in tree.visit(env, places)}
            yield np.array([found[place] for place in places.tolist()])

    return singly if callable(getattr(agent, "act", None)) else in_batches


def _probabilities(name: str, answer: Any, masks: Array) -> Array:
    try:
        policy = np.array(answer, np.float64)
    except (TypeError, ValueError, RuntimeError):
        policy = np.empty(0)
    if policy.shape != masks.shape:
        raise AgentError(
            f"{name}: policy must give probabilities of shape {masks.shape}, not {brief(answer)}"
        )
    if not (policy >= 0).all():
        raise AgentError(f"{name}: policy gave a probability that is negative or NaN")
    if (illegal := (policy * (masks == 0)).sum(axis=-1).max()) > _SLACK:
        raise AgentError(f"{name}: policy gave illegal actions a probability of {illegal:.4g}")
    sums = policy.sum(axis=-1).ravel()
    if abs((worst := sums[abs(sums - 1).argmax()]) - 1) > _SLACK:
        raise AgentError(f"{name}: policy gave probabilities that sum to {worst:.4g}, not 1")
    return policy
