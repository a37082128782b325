"""Torch's generators and global settings for a run."""

import contextlib
from collections.abc import Iterator

import torch

from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.train.devices import module_of, pick_device
from hiddenranks.train.recipe.settings import Recipe


def seed_torch(seed: int, purpose: str, device: str) -> None:
    """Give each purpose within a run its own random numbers, on the processor and on the device.

    So a checkpoint's seed and steps give the state of both generators.
    """
    key = derive_key(seed, purpose) % 2**63
    torch.default_generator.manual_seed(key)
    if device != "cpu":
        module_of(device).manual_seed(key)  # `torch.manual_seed` would seed every card.


def forked_generators(device: str | torch.device) -> contextlib.AbstractContextManager[None]:
    """Leave the processor's generator and the device's as they were."""
    device = torch.device(device)
    cards = [] if device.type == "cpu" else [device]
    fork: contextlib.AbstractContextManager[None]
    fork = torch.random.fork_rng(cards, device_type=device.type)
    return fork


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """A network this small gains little from more threads, and crawls if one loses its core."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def own_torch(recipe: Recipe, local_rank: int) -> Iterator[None]:
    """Set torch up for a repeatable run in this worker, and leave it as it was."""
    device = pick_device(recipe, local_rank)
    with contextlib.ExitStack() as undo:
        undo.enter_context(forked_generators(device))
        undo.enter_context(torch_threads(recipe.threads))
        if device != "cpu":
            undo.enter_context(_on_card(device))
        yield


@contextlib.contextmanager
def _on_card(device: str) -> Iterator[None]:
    module = module_of(device)
    with contextlib.ExitStack() as undo:
        if module.device_count() > 1:
            undo.enter_context(module.device(device))  # It becomes the current one.
        if not torch.are_deterministic_algorithms_enabled():
            # A GPU otherwise adds gradients up in any order.
            torch.use_deterministic_algorithms(True, warn_only=True)
            undo.callback(torch.use_deterministic_algorithms, False)
        yield
