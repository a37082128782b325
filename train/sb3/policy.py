"""The action-scoring network as a policy for sb3-contrib's `MaskablePPO`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from hiddenranks._common.errors import InputError
from hiddenranks.train.scorer import ILLEGAL, Choices, Scorer, action_in, chances, sample

_KEYS = ("observation", "summary", "action_mask")
_ALTERED = (
    "ScoringPolicy needs the game's own observations, but {}. Leave out wrappers that change "
    "them, such as VecFrameStack, or give VecNormalize norm_obs=False"
)


class ScoringPolicy(MaskableActorCriticPolicy):
    """Scores the legal actions of a `features` observation, by that observation's own mask.

    An `action_masks` argument can rule out more actions, but cannot allow an illegal one.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        hidden: Sequence[int] = (32, 32),
        value_hidden: Sequence[int] = (64, 64),
        **options: Any,
    ) -> None:
        _check_spaces(observation_space, action_space)
        self._sizes = {"hidden": list(hidden), "value_hidden": list(value_hidden)}
        options.setdefault("features_extractor_class", CombinedExtractor)
        super().__init__(observation_space, action_space, lr_schedule, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        space: Any = self.observation_space
        self.scorer = Scorer(
            space["observation"].shape[-1], space["summary"].shape[-1], **self._sizes
        )
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._sizes

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        self._check(obs)
        log_probs = self.scorer.log_probs(_choices(obs, action_masks))
        if deterministic:
            slots = log_probs.argmax(1)
        else:
            slots = sample(log_probs, torch.rand(len(log_probs)))
        chosen = log_probs.gather(1, slots.unsqueeze(1)).squeeze(1)
        return action_in(obs["action_mask"], slots), self.predict_values(obs), chosen

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        choices, slots = _choices(obs, action_masks), slot_of(obs["action_mask"], actions)
        log_probs = self.scorer.log_probs(choices)
        entropy = -(chances(log_probs) * log_probs).sum(1)
        chosen = log_probs.gather(1, slots.unsqueeze(1)).squeeze(1)
        return self.scorer.values(choices.summaries), chosen, entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.scorer.values(obs["summary"])

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        self._check(obs)
        choices, legal = _choices(obs, action_masks), obs["action_mask"].bool()
        log_probs = self.scorer.log_probs(choices)
        logits = log_probs.new_full(legal.shape, ILLEGAL)
        allowed = legal if action_masks is None else legal & _like(legal, action_masks)
        logits[allowed] = log_probs[choices.decision, choices.slot]
        return self.action_dist.proba_distribution(action_logits=logits)

    def _check(self, obs: Any) -> None:
        """The spaces do not tell all: `VecNormalize` changes observations and leaves them be."""
        space: Any = self.observation_space
        for key in _KEYS:
            dtype, shape = obs[key].dtype, tuple(obs[key].shape[1:])
            if dtype != torch.int8 or shape != space[key].shape:
                found = f"{key!r} is {dtype} of shape {shape}, not int8 of shape {space[key].shape}"
                raise InputError(_ALTERED.format(found))


def _check_spaces(seen: Any, actions: Any) -> None:
    if not isinstance(seen, spaces.Dict) or not seen.spaces.keys() >= set(_KEYS):
        raise InputError('ScoringPolicy needs an environment made with observation="features"')
    shape = seen["action_mask"].shape
    if not isinstance(actions, spaces.Discrete) or shape != (actions.n,):
        raise InputError(_ALTERED.format(f"a mask of shape {shape} does not fit {actions}"))
    for key in _KEYS:
        if seen[key].dtype != np.int8:
            raise InputError(_ALTERED.format(f"{key!r} is {seen[key].dtype}, not int8"))


def _choices(obs: Any, action_masks: Any) -> Choices:
    """The legal actions that `action_masks` allows. They keep their slots, and leave gaps."""
    choices = Choices.of(obs)
    if action_masks is None:
        return choices
    legal = obs["action_mask"].bool()
    allowed = legal & _like(legal, action_masks)
    if torch.equal(allowed, legal):
        return choices
    if (legal.any(1) & ~allowed.any(1)).any():
        raise InputError("action_masks rules out every legal action of a decision")
    kept = allowed[legal]
    return choices._replace(
        rows=choices.rows[kept], decision=choices.decision[kept], slot=choices.slot[kept]
    )


def _like(legal: Tensor, action_masks: Any) -> Tensor:
    masks = torch.as_tensor(action_masks, dtype=torch.bool, device=legal.device)
    if masks.numel() != legal.numel():
        raise InputError(
            f"action_masks must have shape {tuple(legal.shape)}, not {tuple(masks.shape)}"
        )
    return masks.reshape(legal.shape)


def slot_of(masks: Tensor, actions: Tensor) -> Tensor:
    """Each action's place among the legal ones."""
    running = masks.cumsum(1, dtype=torch.int16)
    return running.gather(1, actions.long().view(-1, 1)).squeeze(1).long() - 1
