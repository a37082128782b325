"""What a network must take and return, and calling one so that any breach is named."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hiddenranks._common.errors import AgentError, brief, one_of, whole
from hiddenranks.envs.adapters.player import users_code
from hiddenranks.envs.registry import observation_names

_MOST_MEMORY = 1 << 16
_MOST_IN_A_PASS = 1 << 16


class Outputs(NamedTuple):
    logits: Tensor
    values: Tensor
    memory: Tensor  # with no columns, if the network has none
    extras: dict[str, Tensor]  # each (n, ...) or a scalar; for a loss to read


def observation_of(network: object) -> str:
    return one_of("observation", getattr(network, "observation", "planes"), observation_names())


def memory_size(network: nn.Module) -> int:
    return whole("memory_size", getattr(network, "memory_size", None) or 0, 0, _MOST_MEMORY)


def pass_size(network: nn.Module) -> int | None:
    """How many observations it asks to be given at once on a processor, if it does."""
    asked = getattr(network, "pass_size", None)
    return None if asked is None else whole("pass_size", asked, 1, _MOST_IN_A_PASS)


def device_of(network: nn.Module) -> torch.device:
    first = next(network.parameters(), None)
    return (next(network.buffers(), torch.empty(0)) if first is None else first).device


def call(network: nn.Module, seen: Mapping[str, Tensor], memory: Tensor) -> Outputs:
    name = f"network {type(network).__name__}"
    count, remembered = memory.shape
    # Copies, since it may change them in place, and they may be a rollout's own.
    given = {key: each.clone() for key, each in seen.items()}
    with users_code(name):
        try:
            answer: Any = network(given, memory.clone()) if remembered else network(given)
        except RuntimeError as error:  # Torch has no other class for it on the CPU.
            raise MemoryError if "allocate" in str(error) else error from None
    wanted = {"logits": tuple(seen["action_mask"].shape), "values": (count,)}
    wanted |= {"memory": (count, remembered)} if remembered else {}
    extras = {}
    if isinstance(answer, tuple | list) and answer and isinstance(answer[-1], Mapping):
        extras = _checked_extras(name, answer[-1], count)
        answer = answer[:-1]
    if not isinstance(answer, tuple | list) or len(answer) != len(wanted):
        found = (
            f"{len(answer)} values" if isinstance(answer, tuple | list) else type(answer).__name__
        )
        raise AgentError(f"{name} must return ({', '.join(wanted)}), not {found}")
    for (what, shape), tensor in zip(wanted.items(), answer, strict=True):
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            found = str(tensor.dtype) if isinstance(tensor, Tensor) else brief(tensor)
            raise AgentError(f"{name} must return {what} as a tensor of floats, not {found}")
        if tensor.shape != shape:
            raise AgentError(
                f"{name} must return {what} of shape {shape} for {count} observations, not "
                f"{tuple(tensor.shape)}"
            )
    return Outputs(answer[0], answer[1], answer[2] if remembered else memory, extras)


def _checked_extras(name: str, extras: Mapping[str, object], count: int) -> dict[str, Tensor]:
    checked = {}
    for key, tensor in extras.items():
        if not isinstance(tensor, Tensor) or tensor.shape[:1] not in ((), (count,)):
            found = (
                f"of shape {tuple(tensor.shape)}" if isinstance(tensor, Tensor) else brief(tensor)
            )
            raise AgentError(
                f"{name} must return the extra {key!r} as a scalar tensor, or with a row for each "
                f"of {count} observations, not {found}"
            )
        checked[key] = tensor
    return checked


def joined_extras(extras: Sequence[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Those of several calls: rows end to end, and the mean of scalars."""
    joined = {}
    for key, first in extras[0].items():
        tensors = [each[key] for each in extras]
        joined[key] = torch.cat(tensors) if first.ndim else torch.stack(tensors).mean()
    return joined


def call_in_sequence(
    network: nn.Module,
    seen: Mapping[str, Tensor],
    memory: Tensor,
    starts: Tensor,
    acting: Tensor | None = None,
) -> Outputs:
    """Over `starts.shape` = (steps, games) decisions, flattened. Memory is wiped at each start.

    With `acting`, a game has a memory for each seat, and that says whose each decision is.
    """
    if not memory.shape[-1]:
        return call(network, seen, memory.new_zeros(starts.numel(), 0))
    steps = []
    count = starts.shape[1]
    games = torch.arange(count, device=memory.device)
    by_seat = memory.view(count, -1, memory.shape[-1])
    for step, starting in enumerate(starts):
        now = {key: each[step * count : (step + 1) * count] for key, each in seen.items()}
        at = games, torch.zeros_like(games) if acting is None else acting[step]
        by_seat = torch.where(starting[:, None, None], 0, by_seat)
        steps.append(call(network, now, by_seat[at]))
        by_seat = by_seat.index_put(at, steps[-1].memory.to(by_seat))
    logits, values, _, extras = zip(*steps, strict=True)
    return Outputs(
        logits=torch.cat(logits),
        values=torch.cat(values),
        memory=by_seat.view(memory.shape),
        extras=joined_extras(extras),
    )
