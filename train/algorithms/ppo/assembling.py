"""A run's network, and the games and the collector that suit it and its algorithm."""

from collections.abc import Callable
from typing import NamedTuple

from torch import nn

from hiddenranks.agents.code import refusing
from hiddenranks.agents.networks import building, contract, runner
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.weights import require_storable
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.registry import make_game
from hiddenranks.train.algorithms.ppo import footprint
from hiddenranks.train.algorithms.ppo.batch import Learning
from hiddenranks.train.algorithms.ppo.collector import Collector
from hiddenranks.train.algorithms.ppo.critic import StateCritic
from hiddenranks.train.algorithms.ppo.learner import PPO
from hiddenranks.train.algorithms.ppo.network import NetworkCollector
from hiddenranks.train.algorithms.ppo.packed import PackedCollector
from hiddenranks.train.algorithms.ppo.packed_env import PackedEnv
from hiddenranks.train.algorithms.ppo.secret_store import SecretStore
from hiddenranks.train.league import League
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.rollout_env import RolloutEnv


class TriedNetwork(NamedTuple):
    """A network that can play, fit in memory and learn, on every board of its recipe."""

    network: nn.Module
    # How many observations it should take in one pass, by a board's number of actions. None for a
    # scorer that runs as compiled code.
    pass_sizes: dict[int, int] | None
    has_statistics: bool = False  # as batch norm does


def new_network(plan: RunPlan, algorithm: type[PPO]) -> TriedNetwork:
    recipe = plan.recipe
    if plan.design.is_scorer:
        footprint.require_room_for_scorer(recipe)
    if algorithm.needs_secrets:
        footprint.require_room_for_secrets(recipe)
    network = building.new_network(plan.design, plan.init, recipe.init)
    # The compiled scorer's batches mix the boards, and a state has the shape of its own.
    boards = {each.game.num_actions for each in recipe.allotments()}
    needs_states = recipe.network.critic or (algorithm.needs_secrets and len(boards) > 1)
    if plan.design.is_scorer and not needs_states:
        return TriedNetwork(network, pass_sizes=None)
    return _tried(network, plan)


def _tried(network: nn.Module, plan: RunPlan) -> TriedNetwork:
    recipe = plan.recipe
    observation = contract.observation_of(network)
    games = [each.game for each in recipe.allotments()]
    trials = {}
    for game in [make_game(recipe.game, recipe.rules), *games]:
        building.require_fit(f"network {plan.design.name}", network, game)
        if game.num_actions not in trials:
            trials[game.num_actions] = runner.try_out(network, game, Encoder(game, observation))
    weight_bytes = sum(each.nbytes for each in building.tensors_of(network).values())
    require_storable(weight_bytes)
    sequence = recipe.ppo.rollout_steps if contract.memory_size(network) else 1
    activation_bytes = max(
        trial.activations * min(trial.at_once * sequence, recipe.ppo.batch_size)
        for trial in trials.values()
    )
    footprint.require_room_for_network(
        recipe, observation, weight_bytes=weight_bytes, activation_bytes=activation_bytes
    )
    return TriedNetwork(
        network,
        pass_sizes={game.num_actions: trials[game.num_actions].at_once for game in games},
        has_statistics=runner.try_learning(network, games[0], Encoder(games[0], observation)),
    )


def assemble(
    plan: RunPlan,
    algorithm: type[PPO],
    tried: TriedNetwork,
    league: League,
    rank: int,
    device: str,
    steps_so_far: Callable[[], int],
) -> Collector:
    """One worker's collector, with its games."""
    recipe = plan.recipe
    critic = _new_critic(tried.network, plan)
    # SB3 would move them after it has made the optimiser, and some devices get new parameters.
    learning = Learning(tried.network.to(device), None if critic is None else critic.to(device))
    collector: Collector
    if tried.pass_sizes is None:
        assert isinstance(league.current, ScorerAgent)
        collector = PackedCollector(
            recipe,
            PackedEnv(plan, league.opponents(), rank),
            device,
            learning,
            actor=league.current,
            keeps_all=algorithm is not PPO,
        )
    else:
        collector = NetworkCollector(
            recipe,
            RolloutEnv(plan, league.opponents(), contract.observation_of(tried.network), rank),
            device,
            learning,
            pass_sizes=tried.pass_sizes,
            steps_so_far=steps_so_far,
        )
    if algorithm.needs_secrets:
        learning.secrets = SecretStore(collector.env, recipe.ppo.rollout_steps)
    return collector


def _new_critic(network: nn.Module, plan: RunPlan) -> nn.Module | None:
    recipe = plan.recipe
    if not recipe.network.critic:
        return None
    with refusing("the critic"):
        make_critic = getattr(network, "make_critic", StateCritic)
        critic: nn.Module = make_critic(make_game(recipe.game, recipe.rules).state_space())
    return critic
