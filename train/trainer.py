"""`MaskablePPO`, one rollout and update at a time, with all that a checkpoint must hold."""

import copy
import math
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from hiddenranks._common import memory
from hiddenranks._common.arrays import Tensors, first_not_finite, under
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks.agents.loading import load
from hiddenranks.agents.neural.architecture import Architecture, feature_widths
from hiddenranks.agents.neural.weights import Weights
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.match import Evaluation, evaluate
from hiddenranks.train.league import League, snapshot_places
from hiddenranks.train.ppo import DIVERGED, PackedBuffer, PackedPolicy, PackedPPO
from hiddenranks.train.recipe import Recipe
from hiddenranks.train.rollout_env import RolloutEnv
from hiddenranks.train.scorer import Scorer
from hiddenranks.train.torch_setup import pick_device


def _require_room(recipe: Recipe, layers: Architecture) -> None:
    """A low estimate, so that nothing that fits is refused."""
    ppo, network, rows = recipe.ppo, recipe.network, 4  # likely actions in a decision
    row_width, summary_width = layers.action.inputs, layers.summary.inputs
    samples = ppo.envs * ppo.rollout_steps
    rollout = samples * (2 * rows * row_width + summary_width + 100)
    update = (
        4 * min(ppo.batch_size, samples) * (rows * sum(network.hidden) + sum(network.value_hidden))
    )
    games = sum(count * game.state_dtype.itemsize for game, _, count in recipe.allotments())
    parameters = sum(math.prod(shape) for shape in layers.shapes().values())
    # The learner, its reference and Adam's two moments; the snapshots that a checkpoint will hold.
    saved = 4 + _snapshots_to_come(recipe)
    compiled = snapshot_places(recipe.league) * sum(x.inputs * x.outputs for x in layers.policy)
    networks = 4 * (2 * saved * parameters + compiled)  # Saving makes a copy.
    what = "with this ppo.envs, ppo.rollout_steps, ppo.batch_size, network and league, training"
    memory.require(rollout + update + games + networks, what)


def _snapshots_to_come(recipe: Recipe) -> int:
    league = recipe.league
    if not league.snapshots:
        return 0
    if recipe.steps is None:
        return league.size
    every = max(league.snapshot_every, recipe.ppo.envs * recipe.ppo.rollout_steps)
    return min(league.size, 1 + recipe.steps // every)


class Trainer:
    """It reseeds torch's generator, so the caller should fork that first."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, ppo = recipe, recipe.ppo
        self.device = pick_device(recipe.device)
        game = make_game(recipe.game, recipe.rules)
        self._eval_opponents = [load(name, recipe.seed) for name in recipe.evaluation.anchors]
        final = [load(recipe.evaluation.opponent)] if recipe.evaluation.games else []
        Lineup(
            game, [*self._eval_opponents, *final], 1
        )  # Refuse a bad one now, not after the training.
        self._reseed("initial weights")
        layers = Architecture.of(feature_widths(game.name), **recipe.network.model_dump())
        _require_room(recipe, layers)
        self.scorer = Scorer(layers)
        self.league = League(recipe, self.weights())
        self.env = RolloutEnv(recipe, self.league.opponents())
        self.model = PackedPPO(
            PackedPolicy,
            self.env,
            n_steps=ppo.rollout_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            vf_coef=ppo.value_weight,
            max_grad_norm=ppo.max_grad_norm,
            rollout_buffer_class=PackedBuffer,
            policy_kwargs={
                "scorer": self.scorer,
                "actor": self.league.current,
                "negligible": ppo.negligible,
                # Torch fuses Adam on these in every version that we take, and on others only later.
                "optimizer_kwargs": {"eps": 1e-5, "fused": self.device in ("cpu", "cuda")},
            },
            device=self.device,
        )
        self.model.kl_coef = ppo.kl
        self.model.reference = copy.deepcopy(self.scorer)
        self.model.set_logger(Logger(None, []))

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def weights(self) -> Weights:
        """A copy of the policy as it stands."""
        sizes = self.recipe.network
        return Weights(self.recipe.game, sizes.hidden, sizes.value_hidden, _arrays(self.scorer))

    def begin(self) -> None:
        """Deal the games. Playing a step first compiles now, and not on the run's clock."""
        self.env.reset()
        self.env.step(np.zeros(self.env.num_envs, np.int64))
        self.model._last_obs = seen = self.env.reset()
        self.model.policy.sample({name: torch.from_numpy(each) for name, each in seen.items()})
        self.model.policy.played.clear()
        self.model._last_episode_starts = np.zeros(self.env.num_envs, np.bool_)

    def restore(self, saved: Tensors, steps: int) -> None:
        """After `begin`, take the network, league and games up where `tensors` left them."""
        if name := first_not_finite(saved):
            raise InputError(f"{name} holds NaN or infinite values")
        self.scorer.load_state_dict(_tensors(under("network", saved)))
        self.model.reference.load_state_dict(_tensors(under("reference", saved)))
        self._load_optimizer(saved)
        self.league.current._adopt(self.weights())
        self.league.restore(under("league", saved))
        self.env.mix_opponents(self.league.odds())
        self.model._last_obs = self.env.restore(**under("games", saved))
        self.model.num_timesteps = steps

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect one rollout and learn from it. `progress` runs from 0 to 1 over the run."""
        ppo, model, before = self.recipe.ppo, self.model, self.steps
        rate = ppo.learning_rate + progress * (ppo.final_learning_rate - ppo.learning_rate)
        model.lr_schedule = lambda _: rate
        model.ent_coef = ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
        self._reseed(f"rollout at {self.steps}")  # So that a resumed run draws the same numbers.
        try:
            model.learn(1, reset_num_timesteps=False, use_masking=False, log_interval=None)  # type: ignore[arg-type]
        except RuntimeError as error:  # Torch has no other class for it on the CPU.
            if "allocate" not in str(error):
                raise
            raise MemoryError from error
        if not all(each.isfinite().all() for each in self.scorer.parameters()):
            raise DivergenceError(DIVERGED)
        finished = self.env.take_finished()
        self.league.record(finished)
        self.league.current._adopt(self.weights())
        if self.passed(self.recipe.league.snapshot_every, before):
            self.league.add_snapshot(self.steps, self.env.opponents_in_play())
            model.reference.load_state_dict(self.scorer.state_dict())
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

    def evaluate(self) -> list[Evaluation]:
        """Against the recipe's `evaluation.anchors`, always on deals that nothing else plays."""
        recipe, learner = self.recipe, self.league.current
        games, seed = recipe.evaluation.anchor_games, derive_key(recipe.seed, "anchors") % 2**62
        return [
            evaluate(recipe.game, learner, opponent, games, seed=seed, rules=recipe.rules)
            for opponent in self._eval_opponents
        ]

    def tensors(self) -> Tensors:
        groups = {
            "network": _arrays(self.scorer),
            "reference": _arrays(self.model.reference),
            "league": self.league.tensors(),
            # Replaying needs the opponents as they were, and a league's change as it goes.
            "games": self.env.games(afresh=self.league.active),
        }
        for name, parameter in self.scorer.named_parameters():
            moments = self.model.policy.optimizer.state.get(parameter, {})
            groups[f"adam.{name}"] = {key: value.cpu().numpy() for key, value in moments.items()}
        tensors = {f"{group}.{name}": each[name] for group, each in groups.items() for name in each}
        if first_not_finite(tensors):  # `restore` would refuse it.
            raise DivergenceError(DIVERGED)
        return tensors

    def _load_optimizer(self, saved: Tensors) -> None:
        optimizer = self.model.policy.optimizer
        state: dict[int, Any] = {}
        for index, (name, parameter) in enumerate(self.scorer.named_parameters()):
            if moments := _tensors(under(f"adam.{name}", saved)):
                # The fused optimiser trusts these shapes with raw memory.
                wanted = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
                if {key: value.shape for key, value in moments.items()} != wanted:
                    raise InputError(f"its optimiser state does not fit {name}")
                state[index] = moments
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def _reseed(self, purpose: str) -> None:
        torch.default_generator.manual_seed(derive_key(self.recipe.seed, purpose) % 2**63)


def _arrays(scorer: Scorer) -> Tensors:
    return {name: tensor.cpu().numpy().copy() for name, tensor in scorer.state_dict().items()}


def _tensors(arrays: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
