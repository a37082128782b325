"""`MaskablePPO`, one rollout and update at a time, with all that a checkpoint must hold."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from hiddenranks.agents._scorer import Scorer
from hiddenranks.envs._bits import noise_from
from hiddenranks.envs._errors import InputError
from hiddenranks.train._buffer import PackedBuffer
from hiddenranks.train._policy import ScoringPolicy
from hiddenranks.train._recipe import Recipe
from hiddenranks.train._vec_env import ResumableVecEnv

Tensors = dict[str, torch.Tensor]

# Our names for what SB3 logs of an update.
LOGGED = {
    "policy_loss": "train/policy_gradient_loss",
    "value_loss": "train/value_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
    "learning_rate": "train/learning_rate",
}


def pick_device(wanted: str) -> str:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    available = [name for name, found in present.items() if found]
    if wanted == "auto":  # Apple's GPU only on request: this network is too small to pay for it.
        return "cuda" if present["cuda"] else "cpu"
    if wanted not in available:
        raise InputError(
            f"device {wanted!r} is not available here; choose from: auto, {', '.join(available)}"
        )
    return wanted


class Trainer:
    """It reseeds torch's generator, so the caller should fork that first."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, ppo = recipe, recipe.ppo
        self.device = pick_device(recipe.device)
        self.env = ResumableVecEnv(
            recipe.game,
            ppo.envs,
            recipe.opponents,
            seed=recipe.seed,
            observation="features",
            skip_forced=True,
            shaping=ppo.shaping,
            **recipe.rules,
        )
        self._reseed("initial weights")
        self.model = MaskablePPO(
            ScoringPolicy,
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
                **recipe.network.model_dump(),
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            device=self.device,
        )
        self.model.set_logger(Logger(None, []))

    @property
    def scorer(self) -> Scorer:
        assert isinstance(self.model.policy, ScoringPolicy)
        return self.model.policy.scorer

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def begin(self, saved: Tensors | None = None, steps: int = 0) -> None:
        """Deal the games, or take them and the network up where `tensors` left them."""
        self.env.reset()
        self.env.step(self.env.action_masks().argmax(1))  # Compile now, not on the run's clock.
        self.env.take_scores()
        self.env.seed(self.recipe.seed)
        seen = self.env.reset()
        if saved is not None:
            self.scorer.load_state_dict(_under("network", saved))
            self._load_optimizer(saved)
            games = {name: tensor.numpy() for name, tensor in _under("games", saved).items()}
            seen = self.env.restore(**games)
        self.model.num_timesteps = steps
        self.model._last_obs = seen
        self.model._last_episode_starts = np.zeros(self.env.num_envs, np.bool_)

    def iterate(self, progress: float) -> dict[str, float]:
        """Collect one rollout and learn from it. `progress` runs from 0 to 1 over the run."""
        ppo, model = self.recipe.ppo, self.model
        rate = ppo.learning_rate + progress * (ppo.final_learning_rate - ppo.learning_rate)
        model.lr_schedule = lambda _: rate
        model.ent_coef = ppo.entropy + progress * (ppo.final_entropy - ppo.entropy)
        self._reseed(f"rollout at {self.steps}")  # So that a resumed run draws the same numbers.
        # The policy reads each observation's own mask, so SB3 need not fetch and store another.
        model.learn(1, reset_num_timesteps=False, use_masking=False, log_interval=None)  # type: ignore[arg-type]
        if not all(weights.isfinite().all() for weights in self.scorer.parameters()):
            raise InputError("training diverged to NaN; lower ppo.learning_rate or ppo.shaping")
        scores, logged = self.env.take_scores(), model.logger.name_to_value
        return {
            "games": len(scores),
            "wins": sum(scores),
            "entropy": -float(logged["train/entropy_loss"]),
            **{ours: float(logged[theirs]) for ours, theirs in LOGGED.items()},
        }

    def tensors(self) -> Tensors:
        found = {f"network.{name}": value for name, value in self.scorer.state_dict().items()}
        for name, weights in self.scorer.named_parameters():
            for moment, value in self.model.policy.optimizer.state.get(weights, {}).items():
                found[f"adam.{name}.{moment}"] = value
        return found | {
            f"games.{key}": torch.from_numpy(value) for key, value in self.env.games().items()
        }

    def _load_optimizer(self, saved: Tensors) -> None:
        optimizer = self.model.policy.optimizer
        state: dict[int, Any] = {}
        for index, (name, weights) in enumerate(self.scorer.named_parameters()):
            if moments := _under(f"adam.{name}", saved):
                # The fused optimiser trusts these shapes with raw memory.
                wanted = {"step": (), "exp_avg": weights.shape, "exp_avg_sq": weights.shape}
                if {key: value.shape for key, value in moments.items()} != wanted:
                    raise InputError(f"its optimiser state does not fit {name}")
                state[index] = moments
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def _reseed(self, purpose: str) -> None:
        torch.default_generator.manual_seed(noise_from(self.recipe.seed, purpose) % 2**63)


def _under(prefix: str, tensors: Tensors) -> Tensors:
    start = f"{prefix}."
    return {
        name.removeprefix(start): value for name, value in tensors.items() if name.startswith(start)
    }
