"""`MaskablePPO`, one rollout and update at a time, with all that a checkpoint must hold."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from hiddenranks._common import files
from hiddenranks._common.arrays import Tensors, first_nan, under
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks._jobs.team import Team
from hiddenranks.agents.importing import loading
from hiddenranks.agents.loading import load
from hiddenranks.agents.networks import building, contract, runner
from hiddenranks.agents.networks.agent import NeuralAgent, ScorerAgent
from hiddenranks.agents.networks.weights import SCORERS, AnyWeights, require_storable
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.envs.trees.tree import Tree
from hiddenranks.eval.exact.policies import policy_of
from hiddenranks.eval.exact.responses import respond
from hiddenranks.eval.match import Evaluation, evaluate
from hiddenranks.train.algorithms.ppo import footprint
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.algorithms.ppo.critic import StateCritic
from hiddenranks.train.algorithms.ppo.loss import DIVERGED, LeaguePPO
from hiddenranks.train.algorithms.ppo.network import NetworkPolicy, NetworkPPO
from hiddenranks.train.algorithms.ppo.packed import PackedPolicy, PackedPPO
from hiddenranks.train.algorithms.ppo.soap import Soap, side_shapes
from hiddenranks.train.league import League
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.rollout_env import PackedEnv, RolloutEnv, interleaved
from hiddenranks.train.torch_setup import pick_device


class Trainer:
    """It reseeds torch's generator, so the caller should fork that first.

    Each worker has one. The leader's orders the others through every call that they share.
    """

    def __init__(
        self, recipe: Recipe, start: AnyWeights | None = None, team: Team | None = None
    ) -> None:
        self.recipe, self.device, self.team = recipe, pick_device(recipe.device), team or Team()
        game = make_game(recipe.game, recipe.rules)
        self._eval_opponents = [load(name, recipe.seed) for name in recipe.evaluation.anchors]
        final = [load(recipe.evaluation.opponent)] if recipe.evaluation.games else []
        Lineup(game, [*self._eval_opponents, *final], 1)  # Refuse a bad one before the training.
        self._tree: Tree | None = None
        if recipe.evaluation.nash_conv and not self.team.rank:
            with files.blaming("evaluation.nash_conv"):
                self._tree = grow(game)
        self._reseed("initial weights")
        self._design = recipe.design()
        compiled = self._design.name in SCORERS and not recipe.network.critic
        if self._design.name in SCORERS:
            footprint.require_room_for_scorer(recipe)
        self.network = building.new_network(self._design, start, recipe.init)
        at_once = {} if compiled else self._try_network()
        self.league = League(recipe, self.weights())
        for agent, _ in self.league.opponents():
            if isinstance(agent, NeuralAgent):
                agent._move_to(self.device)
        self.env, self.model = self._packed_learner() if compiled else self._learner(at_once)
        self.model.team, self.model.total_envs = self.team, recipe.ppo.envs
        self.model.kl_coef, given = recipe.ppo.kl, recipe.ppo.value_lambda
        self.model.value_lambda = recipe.ppo.gae_lambda if given is None else given
        self.model.advantage_filter = recipe.ppo.advantage_filter or 1
        self.model.reference = copy.deepcopy(self.network).eval()
        self.model.set_logger(Logger(None, []))

    def _try_network(self) -> dict[int, int]:
        """On every board of the recipe. Returns the size of a pass for each."""
        recipe, network, trials = self.recipe, self.network, {}
        kind, games = contract.observation_of(network), [each.game for each in recipe.allotments()]
        for game in [make_game(recipe.game, recipe.rules), *games]:
            building.require_fit(f"network {self._design.name}", network, game)
            if game.num_actions not in trials:
                trials[game.num_actions] = runner.try_out(network, game, Encoder(game, kind))
        size = sum(each.nbytes for each in building.tensors_of(network).values())
        require_storable(size)
        steps = recipe.ppo.rollout_steps if contract.memory_size(network) else 1
        one_pass = max(
            x.activations * min(x.at_once * steps, recipe.ppo.batch_size) for x in trials.values()
        )
        footprint.require_room_for_network(recipe, kind, size, one_pass)
        runner.try_learning(network, games[0], Encoder(games[0], kind))
        return {game.num_actions: trials[game.num_actions].at_once for game in games}

    def _packed_learner(self) -> tuple[RolloutEnv, LeaguePPO]:
        env = PackedEnv(self.recipe, self.league.opponents(), self.team.rank)
        model = PackedPPO(PackedPolicy, env, **self._options(env, scorer=self.network))
        assert isinstance(self.league.current, ScorerAgent)
        model.prepare(self.league.current, self.recipe.ppo.negligible)
        return env, model

    def _learner(self, at_once: dict[int, int]) -> tuple[RolloutEnv, LeaguePPO]:
        recipe, network = self.recipe, self.network
        env = RolloutEnv(
            recipe, self.league.opponents(), contract.observation_of(network), self.team.rank
        )
        critic = None
        if recipe.network.critic:
            with loading("the critic"):
                make = getattr(network, "make_critic", StateCritic)
                critic = make(make_game(recipe.game, recipe.rules).state_space())
        options = self._options(env, network=network, critic=critic)
        model = NetworkPPO(NetworkPolicy, env, **options)
        model.prepare(at_once)
        return env, model

    def _options(self, env: RolloutEnv, **for_policy: Any) -> dict[str, Any]:
        ppo = self.recipe.ppo
        # Torch fuses Adam on these in every version that we take, and on others only later.
        adam: dict[str, Any] = {"fused": self.device in ("cpu", "cuda")}
        optimizer: dict[str, Any] = {"optimizer_kwargs": adam | {"eps": 1e-5}}
        if ppo.optimizer == "soap":
            optimizer = {"optimizer_class": Soap, "optimizer_kwargs": adam}
        return {
            "n_steps": ppo.rollout_steps,
            "batch_size": ppo.batch_size,
            "n_epochs": ppo.epochs,
            "gamma": ppo.gamma,
            "gae_lambda": ppo.gae_lambda,
            "clip_range": ppo.clip,
            "vf_coef": ppo.value_weight,
            "max_grad_norm": ppo.max_grad_norm,
            "policy_kwargs": for_policy | optimizer,
            "rollout_buffer_class": SeatBuffer,
            "rollout_buffer_kwargs": {"trajectories": env.trajectories},
            "device": self.device,
        }

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def weights(self) -> AnyWeights:
        """A copy of the policy as it stands."""
        weights = building.weights_of(self.network, self._design)
        return weights._replace(shaping=self.recipe.ppo.shaping)

    def _learning(self) -> dict[str, torch.nn.Module]:
        """The modules that the optimiser has, in its order."""
        critic = getattr(self.model.policy, "critic", None)
        return {"network": self.network} | ({} if critic is None else {"critic": critic})

    def _parameters(self) -> Iterator[tuple[str, torch.nn.Parameter]]:
        for group, module in self._learning().items():
            yield from module.named_parameters("" if group == "network" else "critic:")

    def begin(self) -> None:
        """Deal the games. Playing a step first compiles now, and not on the run's clock."""
        self.env.reset()
        self.env.step(self.env.first_actions())
        self.model._last_obs = self.env.reset()
        self.model.warm_up()
        self.model._last_episode_starts = np.zeros(self.env.num_envs, np.bool_)
        self.team.order("begin")  # Only now, so that the others find everything compiled.
        self._follow_leader()
        self.model.reference.load_state_dict(self.network.state_dict())
        self.league.restore(self.team.leaders(self.league.tensors()))

    def _follow_leader(self) -> None:
        """Gradients do not carry all of a network, such as its running statistics."""
        for module in self._learning().values() if self.team.size > 1 else ():
            module.load_state_dict(_tensors(self.team.leaders(building.tensors_of(module))))
        self.league.current._adopt(self.weights())

    def restore(self, saved: Tensors, steps: int) -> None:
        """After `begin`, take the network, league and games up where `tensors` left them."""
        if name := first_nan(saved):
            raise InputError(f"{name} holds NaN")
        for group, module in self._learning().items():
            module.load_state_dict(_tensors(under(group, saved)))
        self.model.reference.load_state_dict(_tensors(under("reference", saved)))
        self._load_optimizer(saved)
        self.league.current._adopt(self.weights())
        self.league.restore(under("league", saved))
        self.env.mix_opponents(self.league.odds())
        self.model._last_obs = self.env.restore(**under("games", saved))
        self.model.restore(under("learner", saved))
        self.model.num_timesteps = steps
        self.team.order("restore", saved, steps)

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect one rollout and learn from it. `progress` runs from 0 to 1 over the run."""
        self.team.order("iterate", progress)
        ppo, model, before = self.recipe.ppo, self.model, self.steps
        rate = ppo.learning_rate + progress * (ppo.final_learning_rate - ppo.learning_rate)
        model.lr_schedule = lambda _: rate
        model.ent_coef = ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
        whose = f" of worker {self.team.rank}" if self.team.rank else ""
        self._reseed(f"rollout at {self.steps}{whose}")  # So that a resumed run draws the same.
        try:
            model.learn(1, reset_num_timesteps=False, use_masking=False, log_interval=None)  # type: ignore[arg-type]
        except RuntimeError as error:  # Torch has no other class for it on the CPU.
            if "allocate" not in str(error):
                raise
            raise MemoryError from error
        if not all(each.isfinite().all() for each in model.policy.parameters()):
            raise DivergenceError(DIVERGED)
        finished = self.team.joined(self.env.take_finished())
        self.league.record(finished)
        self.league.progress = progress
        self._follow_leader()
        if self.passed(self.recipe.league.snapshot_every, before):
            in_play = self.team.joined(self.env.opponents_in_play())
            self.league.add_snapshot(self.steps, set(in_play))
            model.reference.load_state_dict(self.network.state_dict())
        self.env.mix_opponents(self.league.odds())
        return {
            "games": sum(len(step.shares) for step in finished),
            "wins": sum(float(step.shares.sum()) for step in finished),
            "learning_rate": rate,
            **model.measured,
        }

    def passed(self, interval: int, before: int) -> bool:
        """Whether the steps have reached a multiple of `interval` since they stood at `before`."""
        return self.steps // interval > before // interval

    def evaluate(self) -> tuple[list[Evaluation], float | None]:
        """Against the anchors, always on deals that nothing else plays; and any `nash_conv`."""
        recipe, learner, tree = self.recipe, self.league.current, self._tree
        games, seed = recipe.evaluation.anchor_games, derive_key(recipe.seed, "anchors") % 2**62
        return [
            evaluate(recipe.game, learner, opponent, games, seed=seed, rules=recipe.rules)
            for opponent in self._eval_opponents
        ], respond(tree, policy_of(tree, learner))[0].nash_conv if tree else None

    def tensors(self) -> Tensors:
        self.team.order("_games_in_progress")
        groups = {
            **{group: building.tensors_of(module) for group, module in self._learning().items()},
            "reference": building.tensors_of(self.model.reference),
            "league": self.league.tensors(),
            **self._games_in_progress(),
        }
        for name, parameter in self._parameters():
            moments = self.model.policy.optimizer.state.get(parameter, {})
            groups[f"adam.{name}"] = {key: value.cpu().numpy() for key, value in moments.items()}
        tensors = {f"{group}.{name}": each[name] for group, each in groups.items() for name in each}
        if first_nan(tensors):  # `restore` would refuse it.
            raise DivergenceError(DIVERGED)
        return tensors

    def _games_in_progress(self) -> dict[str, Tensors]:
        """Of all the workers, in an order that does not depend on how many those are."""
        afresh = self.league.active  # Replaying needs the opponents as they were.
        mine = {"learner": self.model.tensors(afresh), "games": self.env.games(afresh)}
        shares = self.team.collect(mine)
        return {
            group: {name: interleaved([each[group][name] for each in shares]) for name in names}
            for group, names in mine.items()
        }

    def _load_optimizer(self, saved: Tensors) -> None:
        optimizer = self.model.policy.optimizer
        state: dict[int, Any] = {}
        for index, (name, parameter) in enumerate(self._parameters()):
            if moments := _tensors(under(f"adam.{name}", saved)):
                # The fused optimiser trusts these shapes with raw memory.
                wanted = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
                if isinstance(optimizer, Soap):
                    wanted |= side_shapes(parameter)
                if {key: value.shape for key, value in moments.items()} != wanted:
                    raise InputError(f"its optimiser state does not fit {name}")
                state[index] = moments
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def _reseed(self, purpose: str) -> None:
        torch.default_generator.manual_seed(derive_key(self.recipe.seed, purpose) % 2**63)


def _tensors(arrays: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
