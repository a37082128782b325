"""One worker's part in a training run: a rollout and an update at a time."""

import dataclasses
from typing import NamedTuple

from torch import nn

from hiddenranks._common import files
from hiddenranks._common.arrays import Tensors, first_nan, under
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.code import refusing
from hiddenranks.agents.loading import player_for
from hiddenranks.agents.networks import building, contract, runner, storing
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.scorer import Scorer
from hiddenranks.agents.networks.weights import Weights, require_storable
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.envs.trees.tree import Tree
from hiddenranks.eval.exact.policies import policy_of
from hiddenranks.eval.exact.responses import respond
from hiddenranks.eval.match import Evaluation, evaluate
from hiddenranks.train.algorithms.ppo import checkpoint, footprint
from hiddenranks.train.algorithms.ppo.collector import DIVERGED, Collector
from hiddenranks.train.algorithms.ppo.critic import StateCritic
from hiddenranks.train.algorithms.ppo.learner import LeaguePPO
from hiddenranks.train.algorithms.ppo.network import NetworkCollector
from hiddenranks.train.algorithms.ppo.packed import PackedCollector
from hiddenranks.train.algorithms.ppo.packed_env import PackedEnv
from hiddenranks.train.league import League
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.rollout_env import RolloutEnv
from hiddenranks.train.shard import interleave
from hiddenranks.train.torch_setup import pick_device, seed_torch


class Evaluations(NamedTuple):
    """How the learner stands in the course of a run."""

    anchors: list[Evaluation]  # against each of `evaluation.anchors`
    nash_conv: float | None  # if the recipe asks for it


# The leader's commands, each of which `Trainer.follow` answers with the call that sent it.


class _Begin:
    pass


@dataclasses.dataclass
class _Restore:
    saved: Tensors
    steps: int


@dataclasses.dataclass
class _Iterate:
    progress: float


class _GatherGames:
    pass


class Trainer:
    """The learner, its games and its league, with all that a checkpoint must hold of them.

    Each worker has one. Only the leader's is called from outside, and the others `follow` it.
    It reseeds torch's generator, so the caller should fork that first.
    """

    def __init__(self, plan: RunPlan, group: ProcessGroup | None = None) -> None:
        self.plan = plan
        self.recipe = recipe = plan.recipe
        self.device = pick_device(recipe.device)
        self.group = group or ProcessGroup()
        self._game = make_game(recipe.game, recipe.rules)
        self._prepare_evaluation()

        seed_torch(recipe.seed, "initial weights")
        self._design = plan.design
        is_scorer = self._design.is_scorer
        compiled = is_scorer and not recipe.network.critic
        if is_scorer:
            footprint.require_room_for_scorer(recipe)
        self.network = building.new_network(self._design, plan.start, recipe.init)
        pass_sizes = {} if compiled else self._try_network()

        self.league = League(plan, self.weights(), self.group.rank)
        for agent, _ in self.league.opponents():
            if isinstance(agent, NetworkAgent):
                agent.move_to(self.device)

        critic = self._new_critic() if recipe.network.critic else None
        if compiled:
            collector = self._packed_collector()
        else:
            collector = self._network_collector(critic, pass_sizes)
        self.env = collector.env
        self.model = LeaguePPO(
            recipe.ppo, network=self.network, critic=critic, collector=collector, group=self.group
        )

    def _prepare_evaluation(self) -> None:
        """Now, so that what cannot be evaluated is refused before the training."""
        evaluation = self.recipe.evaluation
        self._anchors = [self.plan.evaluator(name) for name in evaluation.anchors]
        players = [player_for(spec, self._game, self.recipe.seed) for spec in self._anchors]
        self._anchors_forget = all(player.can_restart for player in players)
        if evaluation.games:
            player_for(self.plan.agents[evaluation.opponent], self._game, self.recipe.seed)
        self._tree: Tree | None = None
        if evaluation.nash_conv and self.group.is_leader:
            with files.blaming("evaluation.nash_conv"):
                self._tree = grow(self._game)

    def _try_network(self) -> dict[int, int]:
        """Refuse a network that cannot play, fit in memory or learn, on any board of the recipe.

        Returns how many observations it should take in one pass, by a board's number of actions.
        """
        ppo = self.recipe.ppo
        network = self.network
        observation = contract.observation_of(network)
        games = [each.game for each in self.recipe.allotments()]
        trials = {}
        for game in [self._game, *games]:
            building.require_fit(f"network {self._design.name}", network, game)
            if game.num_actions not in trials:
                trials[game.num_actions] = runner.try_out(network, game, Encoder(game, observation))
        weight_bytes = sum(each.nbytes for each in building.tensors_of(network).values())
        require_storable(weight_bytes)
        sequence = ppo.rollout_steps if contract.memory_size(network) else 1
        activation_bytes = max(
            trial.activations * min(trial.at_once * sequence, ppo.batch_size)
            for trial in trials.values()
        )
        footprint.require_room_for_network(
            self.recipe, observation, weight_bytes=weight_bytes, activation_bytes=activation_bytes
        )
        runner.try_learning(network, games[0], Encoder(games[0], observation))
        return {game.num_actions: trials[game.num_actions].at_once for game in games}

    def _new_critic(self) -> nn.Module:
        with refusing("the critic"):
            make_critic = getattr(self.network, "make_critic", StateCritic)
            critic: nn.Module = make_critic(self._game.state_space())
        return critic

    def _packed_collector(self) -> Collector:
        assert isinstance(self.network, Scorer)
        assert isinstance(self.league.current, ScorerAgent)
        env = PackedEnv(self.recipe, self.league.opponents(), self.group.rank)
        return PackedCollector(
            self.recipe, env, self.device, scorer=self.network, actor=self.league.current
        )

    def _network_collector(self, critic: nn.Module | None, pass_sizes: dict[int, int]) -> Collector:
        observation = contract.observation_of(self.network)
        env = RolloutEnv(self.recipe, self.league.opponents(), observation, self.group.rank)
        return NetworkCollector(
            self.recipe,
            env,
            self.device,
            network=self.network,
            critic=critic,
            pass_sizes=pass_sizes,
            steps_so_far=lambda: self.steps,
        )

    @property
    def steps(self) -> int:
        """The learner's decisions so far, on all the workers."""
        return self.model.num_timesteps

    def passed(self, interval: int, before: int) -> bool:
        """Whether the steps have reached a multiple of `interval` since they stood at `before`."""
        return self.steps // interval > before // interval

    def weights(self) -> Weights:
        """A copy of the policy as it stands."""
        return storing.snapshot(self.network, self._design, self.recipe.ppo.shaping)

    def follow(self) -> None:
        """Make each call that the leader makes. It raises `WorkerError` once the leader is gone."""
        while True:
            match self.group.receive_from_leader():
                case _Begin():
                    self.begin()
                case _Restore(saved, steps):
                    self.restore(saved, steps)
                case _Iterate(progress):
                    self.iterate(progress)
                case _GatherGames():
                    self._gather_games()

    def begin(self) -> None:
        """Deal the games, and start every worker from the leader's network and league."""
        self.model.begin()
        self.group.send_to_followers(_Begin())  # Only now, so that they find everything compiled.
        self._broadcast_modules()
        self._update_current_policy()
        self.model.reset_reference()
        self.league.restore(self.group.broadcast(self.league.tensors()))

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect one rollout and learn from it. `progress` runs from 0 to 1 over the run.

        Returns a row of metrics.
        """
        self.group.send_to_followers(_Iterate(progress))
        steps_before = self.steps
        self.model.anneal(progress)
        self._learn_from_one_rollout()
        finished = self.group.all_gather(self.env.take_finished())
        self.league.record(finished)
        self.league.progress = progress
        self._broadcast_modules()
        self._update_current_policy()
        if self.passed(self.recipe.league.snapshot_every, steps_before):
            in_play = self.group.all_gather(self.env.opponents_in_play())
            self.league.add_snapshot(self.steps, set(in_play))
            self.model.reset_reference()
        self.env.mix_opponents(self.league.opponent_weights())
        return {
            "games": sum(len(step.shares) for step in finished),
            "wins": sum(float(step.shares.sum()) for step in finished),
            "learning_rate": self.model.lr_schedule(progress),
            **self.model.measured,
        }

    def _learn_from_one_rollout(self) -> None:
        purpose = f"rollout at {self.steps}"  # So that a resumed run draws the same.
        if not self.group.is_leader:
            purpose += f" of worker {self.group.rank}"
        seed_torch(self.recipe.seed, purpose)
        try:
            self.model.learn(1, reset_num_timesteps=False, use_masking=False, log_interval=None)  # type: ignore[arg-type]
        except RuntimeError as error:  # Torch has no other class for it on the CPU.
            if "allocate" not in str(error):
                raise
            raise MemoryError from error
        if not all(each.isfinite().all() for each in self.model.policy.parameters()):
            raise DivergenceError(DIVERGED)

    def _broadcast_modules(self) -> None:
        """Gradients do not carry all of a network, such as its running statistics."""
        if self.group.size == 1:
            return
        for module in checkpoint.learning_modules(self.model.policy).values():
            checkpoint.load_module(module, self.group.broadcast(building.tensors_of(module)))

    def _update_current_policy(self) -> None:
        """The league's copy is an opponent, is evaluated, and plays the scorer's rollouts."""
        self.league.current.set_weights(self.weights())

    def evaluate(self) -> Evaluations:
        """On deals that nothing else plays. They are the same each time, if none remembers them."""
        recipe = self.recipe
        learner = self.league.current
        games = recipe.evaluation.anchor_games
        purpose = "anchors" if self._anchors_forget else f"anchors at {self.steps}"
        seed = derive_key(recipe.seed, purpose) % 2**62
        anchors = [
            evaluate(recipe.game, learner, anchor, games, seed=seed, rules=recipe.rules)
            for anchor in self._anchors
        ]
        if self._tree is None:
            return Evaluations(anchors, None)
        exploitability = respond(self._tree, policy_of(self._tree, learner))[0]
        return Evaluations(anchors, exploitability.nash_conv)

    def tensors(self) -> Tensors:
        """All that a checkpoint holds of the training, each named GROUP.NAME."""
        groups = {name: building.tensors_of(module) for name, module in self._modules().items()}
        groups["league"] = self.league.tensors()
        groups |= self._gather_games()
        groups |= checkpoint.optimizer_state(self.model.policy)
        tensors = {
            f"{group}.{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        if first_nan(tensors):  # `restore` would refuse it.
            raise DivergenceError(DIVERGED)
        return tensors

    def restore(self, saved: Tensors, steps: int) -> None:
        """After `begin`, take the network, league and games up where `tensors` left them."""
        if name := first_nan(saved):
            raise InputError(f"{name} holds NaN")
        for name, module in self._modules().items():
            checkpoint.load_module(module, under(name, saved))
        checkpoint.load_optimizer(self.model.policy, saved)
        self._update_current_policy()
        self.league.restore(under("league", saved))
        self.env.mix_opponents(self.league.opponent_weights())
        self.env.restore(**under("games", saved))
        self.model.collector.restore(under("learner", saved))
        self.model.num_timesteps = steps
        self.group.send_to_followers(_Restore(saved, steps))  # Only once it is known to fit.

    def _modules(self) -> dict[str, nn.Module]:
        return checkpoint.learning_modules(self.model.policy) | {"reference": self.model.reference}

    def _gather_games(self) -> dict[str, Tensors]:
        """The games in progress, in an order that does not depend on the number of workers."""
        self.group.send_to_followers(_GatherGames())
        afresh = self.league.active  # Replaying would need the opponents as they were.
        mine = {"learner": self.model.collector.tensors(afresh), "games": self.env.tensors(afresh)}
        shards = self.group.gather(mine)
        return {
            group: {name: interleave([shard[group][name] for shard in shards]) for name in names}
            for group, names in mine.items()
        }
