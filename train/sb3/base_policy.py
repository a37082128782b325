"""What the trainer's policy and the public one share."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from hiddenranks.agents.networks.scorer import Scorer


class ScorerPolicy(MaskableActorCriticPolicy):
    """A `MaskablePPO` policy in which a `Scorer` takes the place of all of SB3's networks."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.setdefault("features_extractor_class", CombinedExtractor)
        super().__init__(*args, **options)

    def _make_scorer(self) -> Scorer:
        raise NotImplementedError

    def _build(self, lr_schedule: Schedule) -> None:
        self.scorer = self._make_scorer()
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def predict_values(self, obs: Any) -> Tensor:
        return self.scorer.values(obs["summary"])
