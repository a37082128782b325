"""The SB3 policy of a training run."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import nn


class NetworkPolicy(MaskableActorCriticPolicy):
    """The run's network, any central critic, and their optimiser, in place of SB3's networks."""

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
