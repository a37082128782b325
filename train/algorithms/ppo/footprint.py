"""Refusing a run that cannot fit in memory. The estimates are low, so that none that fits is."""

import math

from hiddenranks._common import memory
from hiddenranks.agents.networks.architecture import Architecture, feature_widths
from hiddenranks.agents.networks.weights import SCORERS
from hiddenranks.envs.encoder import Encoder
from hiddenranks.train.league import snapshot_places
from hiddenranks.train.recipe.settings import Recipe

_WHAT = (
    "with this ppo.envs, ppo.rollout_steps, ppo.batch_size, network, league and workers, training"
)
_PROCESS_BYTES = 200 << 20  # that a worker needs for torch and Numba alone
_FLOAT_BYTES = 4
_LIKELY_ROWS = 4  # actions of a decision that are not negligible
_NUMBERS_BYTES = 100  # of a decision's advantage, return, log-probability and the like


def require_room_for_scorer(recipe: Recipe) -> None:
    ppo = recipe.ppo
    network = recipe.network
    widths = feature_widths(recipe.game, SCORERS[recipe.design().name])
    layers = Architecture.of(widths, network.hidden, network.value_hidden)
    decisions = ppo.envs * ppo.rollout_steps
    row_bytes = 2 * _LIKELY_ROWS * layers.action.inputs  # Joining the steps copies them.
    rollout = decisions * (row_bytes + layers.summary.inputs + _NUMBERS_BYTES)
    units = _LIKELY_ROWS * sum(network.hidden) + sum(network.value_hidden)
    update = _FLOAT_BYTES * min(ppo.batch_size, decisions) * units
    policy_weights = sum(layer.inputs * layer.outputs for layer in layers.policy)
    snapshots = _FLOAT_BYTES * snapshot_places(recipe.league) * policy_weights
    parameters = sum(math.prod(shape) for shape in layers.shapes().values())
    _require(
        recipe, working_bytes=rollout + update + snapshots, weight_bytes=_FLOAT_BYTES * parameters
    )


def require_room_for_network(
    recipe: Recipe, observation: str, *, weight_bytes: int, activation_bytes: int
) -> None:
    """`activation_bytes` are those of one pass in the update."""
    rollout = 0
    for game, _, envs, _ in recipe.allotments():
        decision_bytes = Encoder(game, observation).size
        if recipe.network.critic:
            decision_bytes += math.prod(game.state_space().shape)
        rollout += (recipe.ppo.rollout_steps + 1) * envs * decision_bytes
    league = (1 + snapshot_places(recipe.league)) * weight_bytes
    _require(recipe, working_bytes=rollout + activation_bytes + league, weight_bytes=weight_bytes)


def _require(recipe: Recipe, *, working_bytes: int, weight_bytes: int) -> None:
    games = sum(envs * game.state_dtype.itemsize for game, _, envs, _ in recipe.allotments())
    # The learner, its reference and Adam's two moments; the snapshots that a checkpoint will hold.
    checkpoint = (4 + _snapshots_to_come(recipe)) * weight_bytes
    leader = 2 * checkpoint  # Saving copies it.
    followers = (recipe.num_workers - 1) * (_PROCESS_BYTES + checkpoint)
    memory.require(working_bytes + games + leader + followers, _WHAT)


def _snapshots_to_come(recipe: Recipe) -> int:
    league = recipe.league
    if not league.snapshots:
        return 0
    if recipe.steps is None:
        return league.size
    every = max(league.snapshot_every, recipe.ppo.envs * recipe.ppo.rollout_steps)
    return min(league.size, 1 + recipe.steps // every)


def require_room_for_secrets(recipe: Recipe) -> None:
    games = sum(envs * game.state_dtype.itemsize for game, _, envs, _ in recipe.allotments())
    memory.require(recipe.ppo.rollout_steps * games, "keeping the secrets of a rollout this long")
