"""A Stable-Baselines3 model or policy in the shape of our networks."""

from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks.architecture import features_with
from hiddenranks.agents.networks.building import origin_of
from hiddenranks.agents.networks.scorer import Scorer


def network_in(model: Any) -> nn.Module:
    """Of an algorithm, or of its policy."""
    policy = getattr(model, "policy", model)
    wrapper = model.get_vec_normalize_env() if policy is not model else None
    if wrapper is not None and wrapper.norm_obs:
        raise InputError("a model that needs VecNormalize's observations cannot be an agent")
    if hasattr(policy, "lstm_actor") or not isinstance(policy.action_space, spaces.Discrete):
        raise InputError(f"{type(policy).__name__} is recurrent, or its actions are not discrete")
    network = getattr(policy, "network", None)
    if isinstance(network, nn.Module) and origin_of(network):  # That of a training run.
        return network
    scorer = getattr(policy, "scorer", None)
    return scorer if isinstance(scorer, Scorer) else SB3Network(policy)


class SB3Network(nn.Module):
    """The policy may have been trained on the whole observation, or on some of its arrays."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy: Any = policy
        space = policy.observation_space
        main = space.spaces.get("observation", space) if isinstance(space, spaces.Dict) else space
        summary = space.spaces.get("summary") if isinstance(space, spaces.Dict) else None
        self.observation = "planes"
        if summary is not None or main.dtype == "int8":
            shapes = [None if each is None else each.shape for each in (main, summary)]
            self.observation = features_with(*(shape[-1] if shape else None for shape in shapes))

    def forward(self, observation: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        policy = self.policy
        space = self.policy.observation_space
        legal = observation["action_mask"]
        if isinstance(space, spaces.Dict):
            seen: Any = {key: _shaped(observation[key], space[key]) for key in space.spaces}
        else:
            seen = _shaped(observation["observation"], space)
        if hasattr(policy, "q_net"):  # It has no policy but to take the best.
            values, best = policy.q_net(seen).masked_fill(legal == 0, -torch.inf).max(1)
            return torch.full(legal.shape, -torch.inf, device=legal.device).scatter(
                1, best[:, None], 0.0
            ), values
        logits = policy.get_distribution(seen).distribution.logits
        return logits, policy.predict_values(seen).flatten()


def _shaped(array: Tensor, space: Any) -> Tensor:
    if array.shape[1:].numel() != torch.Size(space.shape).numel():
        raise ValueError(
            f"it was trained on observations of shape {space.shape}, not {tuple(array.shape[1:])}"
        )
    return array.reshape(-1, *space.shape)
