"""Choosing the device that a worker learns on."""

import functools
import os
from typing import Any

import torch

from hiddenranks._common.errors import InputError, warn_once
from hiddenranks.train.recipe.settings import Recipe

AUTO_KIND = "cuda"  # Any other accelerator is used only on request.
_KINDS = "cuda", "mps", "xpu"


def module_of(device: str) -> Any:
    """Such as `torch.cuda`."""
    return getattr(torch, torch.device(device).type)


def fuses_adam(device: str | torch.device) -> bool:
    """Torch does so on these in every version that we take, and on others only later."""
    return torch.device(device).type in ("cpu", "cuda")


def pick_device(recipe: Recipe, local_rank: int = 0) -> str:
    """The processor, or a card with its number. The workers on a machine take its cards in turn.

    Args:
        recipe: The run's.
        local_rank: The worker's number among those on this machine.
    """
    if not recipe.wants_card:
        return "cpu"
    is_auto = recipe.device == "auto"
    kind, _, number = (AUTO_KIND if is_auto else recipe.device).partition(":")
    count = getattr(torch, kind).device_count()
    if is_auto and not count:
        return "cpu"
    if int(number or 0) >= count:
        raise InputError(
            f"device {recipe.device!r} is not available here; choose from: {_list_available()}"
        )
    device = f"{kind}:{number or local_rank % count}"
    # Older builds' matrix products are deterministic only with this, and read it at their first.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    fault = _fault_of(device)
    if fault is None:
        return device
    if not is_auto:
        raise InputError(f"device {device} cannot run this build of torch: {fault}")
    warn_once(f"{device} cannot run this build of torch, so the processor is used: {fault}")
    return "cpu"


@functools.cache
def _fault_of(device: str) -> str | None:
    """Torch also counts cards that it has no code for, and those fail at their first operation."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        return str(error).strip().splitlines()[0]
    return None


def _list_available() -> str:
    counts = {kind: getattr(torch, kind).device_count() for kind in _KINDS}
    cards = [f"{kind}:{number}" for kind, count in counts.items() for number in range(count)]
    return ", ".join(["auto", "cpu", *cards])
