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
_PROCESS = 200 << 20  # bytes that a worker needs for torch and Numba alone


def require_room_for_scorer(recipe: Recipe) -> None:
    ppo, network, rows = recipe.ppo, recipe.network, 4  # likely actions in a decision
    widths = feature_widths(recipe.game, SCORERS[recipe.design().name])
    layers = Architecture.of(widths, network.hidden, network.value_hidden)
    samples = ppo.envs * ppo.rollout_steps
    rollout = samples * (2 * rows * layers.action.inputs + layers.summary.inputs + 100)
    units = rows * sum(network.hidden) + sum(network.value_hidden)
    parameters = sum(math.prod(shape) for shape in layers.shapes().values())
    compiled = snapshot_places(recipe.league) * sum(x.inputs * x.outputs for x in layers.policy)
    update = 4 * min(ppo.batch_size, samples) * units
    _require(recipe, rollout + update + 4 * compiled, 4 * parameters)


def require_room_for_network(recipe: Recipe, observation: str, weights: int, one_pass: int) -> None:
    """The last two are in bytes: the network's weights, and its activations in the update."""
    rollout = 0
    for game, _, envs in recipe.allotments():
        state = math.prod(game.state_space().shape) if recipe.network.critic else 0
        rollout += (recipe.ppo.rollout_steps + 1) * envs * (Encoder(game, observation).size + state)
    _require(recipe, rollout + one_pass + (1 + snapshot_places(recipe.league)) * weights, weights)


def _require(recipe: Recipe, working: int, weights: int) -> None:
    games = sum(count * game.state_dtype.itemsize for game, _, count in recipe.allotments())
    # The learner, its reference and Adam's two moments; the snapshots that a checkpoint will hold.
    saved = 4 + _snapshots_to_come(recipe)
    followers = (recipe.num_workers - 1) * (_PROCESS + saved * weights)
    memory.require(working + games + 2 * saved * weights + followers, _WHAT)  # Saving copies.


def _snapshots_to_come(recipe: Recipe) -> int:
    league = recipe.league
    if not league.snapshots:
        return 0
    if recipe.steps is None:
        return league.size
    every = max(league.snapshot_every, recipe.ppo.envs * recipe.ppo.rollout_steps)
    return min(league.size, 1 + recipe.steps // every)
