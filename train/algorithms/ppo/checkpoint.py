"""The learner's modules and its optimiser's state, under the names that a checkpoint gives them."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Tensors, under
from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks.building import as_array
from hiddenranks.train.algorithms.ppo.policy import NetworkPolicy
from hiddenranks.train.algorithms.ppo.soap import Soap, side_shapes


def learning_modules(policy: NetworkPolicy) -> dict[str, nn.Module]:
    """The modules that the optimiser has, in its order."""
    if policy.critic is None:
        return {"network": policy.network}
    return {"network": policy.network, "critic": policy.critic}


def load_module(module: nn.Module, saved: Tensors) -> None:
    module.load_state_dict(_as_torch(saved))


def optimizer_state(policy: NetworkPolicy) -> dict[str, Tensors]:
    """A group of tensors for each parameter."""
    groups = {}
    for name, parameter in _named_parameters(policy):
        moments = policy.optimizer.state.get(parameter, {})
        groups[f"adam.{name}"] = {key: as_array(value) for key, value in moments.items()}
    return groups


def load_optimizer(policy: NetworkPolicy, saved: Tensors) -> None:
    optimizer = policy.optimizer
    state = {}
    for index, (name, parameter) in enumerate(_named_parameters(policy)):
        moments = _as_torch(under(f"adam.{name}", saved))
        if not moments:
            continue
        # The fused optimiser trusts these shapes with raw memory.
        wanted = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
        if isinstance(optimizer, Soap):
            wanted |= side_shapes(parameter)
        if {key: value.shape for key, value in moments.items()} != wanted:
            raise InputError(f"its optimiser state does not fit {name}")
        state[index] = moments
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def _named_parameters(policy: NetworkPolicy) -> Iterator[tuple[str, nn.Parameter]]:
    yield from policy.network.named_parameters()
    if policy.critic is not None:
        yield from policy.critic.named_parameters("critic:")


def _as_torch(arrays: Tensors) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
