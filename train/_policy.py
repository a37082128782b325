"""The action-scoring network as a policy for sb3-contrib's `MaskablePPO`."""

from collections.abc import Sequence
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from hiddenranks.agents._scorer import ILLEGAL, Choices, Scorer, action_in, chances, sample
from hiddenranks.envs._errors import InputError


class ScoringPolicy(MaskableActorCriticPolicy):
    """Scores the legal actions of a `features` observation, by that observation's own mask."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        hidden: Sequence[int] = (32, 32),
        value_hidden: Sequence[int] = (64, 64),
        **options: Any,
    ) -> None:
        if (
            not isinstance(observation_space, spaces.Dict)
            or "summary" not in observation_space.spaces
        ):
            raise InputError('ScoringPolicy needs an environment made with observation="features"')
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
        log_chances = self.scorer.log_chances(Choices.of(obs))
        if deterministic:
            slots = log_chances.argmax(1)
        else:
            slots = sample(log_chances, torch.rand(len(log_chances)))
        chosen = log_chances.gather(1, slots.unsqueeze(1)).squeeze(1)
        return action_in(obs["action_mask"], slots), self.predict_values(obs), chosen

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`obs` may be `Choices`, and then `actions` are slots."""
        if isinstance(obs, Choices):
            choices, slots = obs, actions
        else:
            choices, slots = Choices.of(obs), slot_of(obs["action_mask"], actions)
        log_chances = self.scorer.log_chances(choices)
        entropy = -(chances(log_chances) * log_chances).sum(1)
        chosen = log_chances.gather(1, slots.unsqueeze(1)).squeeze(1)
        return self.scorer.values(choices.summaries), chosen, entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.scorer.values(obs["summary"])

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        choices, legal = Choices.of(obs), obs["action_mask"].bool()
        log_chances = self.scorer.log_chances(choices)
        logits = log_chances.new_full(legal.shape, ILLEGAL)
        logits[legal] = log_chances[choices.decision, choices.slot]
        return self.action_dist.proba_distribution(action_logits=logits)


def slot_of(masks: Tensor, actions: Tensor) -> Tensor:
    """Each action's place among the legal ones."""
    running = masks.cumsum(1, dtype=torch.int16)
    return running.gather(1, actions.long().view(-1, 1)).squeeze(1).long() - 1
