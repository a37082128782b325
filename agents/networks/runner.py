"""Running a network on NumPy arrays, wherever it lives."""

import contextlib
import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError, InputError
from hiddenranks.agents.networks import contract
from hiddenranks.envs.adapters.player import users_code
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game

_CACHE_BYTES = 3 << 19  # A processor is fastest while a layer's output stays about this small.
_FEWEST = 16  # observations in one pass on a processor
_MOST = 2048


class Answers(NamedTuple):
    logits: Array
    values: Array
    memory: Array


def is_host(device: torch.device) -> bool:
    return device.type == "cpu"


def to_device(arrays: Mapping[str, Array], device: torch.device) -> dict[str, Tensor]:
    """In one transfer, and in their own types."""
    tensors = {key: torch.from_numpy(np.ascontiguousarray(each)) for key, each in arrays.items()}
    if is_host(device):
        return tensors
    order = sorted(tensors, key=lambda key: -arrays[key].itemsize)  # So that each stays aligned.
    flat = [np.ravel(arrays[key]).view(np.uint8) for key in order]
    parts = torch.split(torch.from_numpy(np.concatenate(flat)).to(device), list(map(len, flat)))
    return {
        key: part.view(tensors[key].dtype).view(tensors[key].shape)
        for key, part in zip(order, parts, strict=True)
    }


def run(network: nn.Module, seen: Observation, memory: Array, at_once: int) -> Answers:
    """Without gradients. On a GPU there is one transfer each way."""
    device = contract.device_of(network)
    count, actions = seen["action_mask"].shape
    shapes = (count, actions), (count,), memory.shape
    answers = Answers(*(np.empty(shape, np.float32) for shape in shapes))
    at_once = at_once if is_host(device) else max(count, 1)
    with torch.no_grad(), evaluating(network):
        for first in range(0, count, at_once):
            part = slice(first, first + at_once)
            tensors = to_device(
                {key: each[part] for key, each in seen.items()} | {"": memory[part]}, device
            )
            remembered = tensors.pop("")
            logits, values, remembered, _ = contract.call(network, tensors, remembered)
            outputs = [logits.float(), values.float(), remembered.float()]
            if not is_host(device):
                whole = torch.cat([each.flatten() for each in outputs]).cpu()
                outputs = list(torch.split(whole, [each.numel() for each in outputs]))
            for array, tensor in zip(answers, outputs, strict=True):
                array[part] = tensor.detach().numpy().reshape(array[part].shape)
    return answers


@contextlib.contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Its owner may be training it, with some of its parts frozen."""
    training = [each for each in network.modules() if each.training] if network.training else []
    if training:
        with contextlib.suppress(NotImplementedError):  # An exported network has only one mode.
            network.eval()
    try:
        yield
    finally:
        for each in training:
            each.training = True


def opening_observations(game: Game, encoder: Encoder, count: int) -> Observation:
    states = game.new_states(count)
    which = np.arange(count)
    game.loops.seed(states, 0, which)
    game.loops.deal(states, which)
    return encoder.observe(states, which, states["actor"].astype(np.int64))


class Trial(NamedTuple):
    at_once: int  # how many observations to give it in one pass on a processor
    activations: int  # bytes for each observation, at least


def try_out(network: nn.Module, game: Game, encoder: Encoder) -> Trial:
    """Refuse a network that breaks the contract, before anything depends on it.

    It is sized by its layers and not by a clock, since results depend a little on the size.
    """
    sizes = [encoder.size * 4]

    def measure(layer: nn.Module, inputs: Any, output: Any) -> None:
        sizes.extend([output.nbytes] if isinstance(output, Tensor) else [])

    with contextlib.ExitStack() as hooks:
        for count in (3, 1):  # A careless `squeeze()` fails only on one.
            if count == 1:
                hooks.callback(nn.modules.module.register_module_forward_hook(measure).remove)
            seen = opening_observations(game, encoder, count)
            memory = np.zeros((count, contract.memory_size(network)), np.float32)
            try:
                require_finite(network, run(network, seen, memory, count), seen["action_mask"])
            except AgentError as error:
                raise InputError(f"in {game.name}, {error}") from error.__cause__
    weights = sum(each.nbytes for each in network.parameters())  # Each pass reads them all.
    at_once = 2 ** round(math.log2((_CACHE_BYTES + weights) / max(sizes)))
    at_once = int(np.clip(at_once, _FEWEST, _MOST))
    return Trial(contract.pass_size(network) or at_once, sum(sizes) // 2)


def try_learning(network: nn.Module, game: Game, encoder: Encoder) -> bool:
    """Refuse a network that cannot be trained. It is tried on a copy.

    Returns whether it keeps running statistics, as batch norm does.
    """
    twin = copy.deepcopy(network).train()
    seen = opening_observations(game, encoder, 4)
    device = contract.device_of(twin)
    memory = torch.zeros(2, contract.memory_size(twin), device=device)
    try:
        with torch.random.fork_rng(devices=[]):
            starts = torch.zeros(2, 2, dtype=torch.bool, device=device)
            logits, values, _, _ = contract.call_in_sequence(
                twin, to_device(seen, device), memory, starts
            )
        if not logits.requires_grad:
            raise InputError(
                f"network {type(twin).__name__}'s logits depend on no parameter that can learn"
            )
        with users_code(f"the backward pass of network {type(twin).__name__}"):
            (logits.sum() + values.sum()).backward()  # type: ignore[no-untyped-call, unused-ignore]
    except AgentError as error:
        raise InputError(str(error)) from error.__cause__
    return not all(map(torch.equal, network.buffers(), twin.buffers()))


def require_finite(network: nn.Module, answers: Answers, masks: Array) -> None:
    """A logit may be -inf, and an illegal action's may be anything."""
    best = np.where(masks, answers.logits, -np.inf).max(axis=1)
    for what, numbers in zip(Answers._fields, (best, *answers[1:]), strict=True):
        if not np.isfinite(numbers).all():
            raise AgentError(f"network {type(network).__name__} returned NaN or infinite {what}")
