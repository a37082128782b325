"""The SB3 policy of a training run."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.scorer import SlotDistribution, masked


class NetworkPolicy(MaskableActorCriticPolicy):
    """The run's network, any central critic, and their optimiser, in place of SB3's networks.

    It applies the observation's own `action_mask`, so it never picks an illegal action.
    """

    network: nn.Module
    critic: nn.Module | None

    def __init__(
        self, *args: Any, network: nn.Module, critic: nn.Module | None, **options: Any
    ) -> None:
        self._given = (network, critic)  # In a tuple, since torch is not ready for modules yet.
        options["features_extractor_class"] = CombinedExtractor
        super().__init__(*args, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network, self.critic = self._given
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        modules = {"network": self.network, "critic": self.critic}
        return super()._get_constructor_parameters() | modules

    def set_training_mode(self, mode: bool) -> None:
        """An update must see the very policy that played, so dropout and batch norm stay off."""
        self.eval()
        for module in self.modules():
            if isinstance(module, nn.RNNBase):  # cuDNN gives its gradients only in training mode.
                module.dropout = 0.0
                module.train(mode)

    def predict(  # type: ignore[override]
        self,
        observation: dict[str, Array],
        state: tuple[Array, ...] | None = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
        action_masks: Array | None = None,
    ) -> tuple[Array, tuple[Array, ...] | None]:
        """For one observation or stacked ones. `state` carries a recurrent network's memory."""
        seen = self._stacked(observation)
        count = len(seen["action_mask"])
        memory = np.zeros((count, contract.memory_size(self.network)), np.float32)
        if state is not None:
            memory[:] = state[0]
        if episode_start is not None:
            memory[np.asarray(episode_start, np.bool_).reshape(count)] = 0
        answers = runner.run(self.network, seen, memory, count)
        masks = self._masks(torch.tensor(seen["action_mask"]), action_masks)
        distribution = SlotDistribution.masked(torch.from_numpy(answers.logits), masks)
        actions = (distribution.mode() if deterministic else distribution.sample()).numpy()
        if np.ndim(observation["action_mask"]) == 1:
            actions = actions.squeeze(0)
        return actions, (answers.memory,) if memory.size else None

    def _stacked(self, observation: Any) -> dict[str, Array]:
        spaces = dict(self.observation_space.items())  # type: ignore[attr-defined]
        if not isinstance(observation, dict) or not spaces.keys() <= observation.keys():
            kind = contract.observation_of(self.network)
            raise InputError(
                f"this network reads a dict with {', '.join(spaces)}, from an environment with "
                f'observation="{kind}"'
            )
        return {
            key: np.array(observation[key], box.dtype, ndmin=len(box.shape) + 1)
            for key, box in spaces.items()
        }

    def _masks(self, own: Tensor, given: Any) -> Tensor:
        if given is None:
            return own
        return own * torch.as_tensor(given, device=own.device).view(own.shape)

    def _assess(self, observation: Any, action_masks: Any) -> tuple[MaskableDistribution, Tensor]:
        if contract.memory_size(self.network):
            raise InputError("a recurrent network needs its memory: call predict, with state=")
        spaces = self.observation_space.items()  # type: ignore[attr-defined]
        seen = {key: observation[key].to(getattr(torch, box.dtype.name)) for key, box in spaces}
        masks = self._masks(seen["action_mask"], action_masks)
        outputs = contract.call(self.network, seen, masks.new_zeros(len(masks), 0))
        distribution = self.action_dist.proba_distribution(masked(outputs.logits, masks))
        return distribution, outputs.values.unsqueeze(1)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._assess(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._assess(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Array | None = None) -> MaskableDistribution:
        return self._assess(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._assess(obs, None)[1]
