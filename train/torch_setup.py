"""Torch's device and global settings for a run."""

import contextlib
from collections.abc import Iterator

import torch

from hiddenranks._common.errors import InputError
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.train.recipe.settings import Recipe


def pick_device(wanted: str) -> str:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    available = [name for name, found in present.items() if found]
    if wanted == "auto":  # Apple's GPU only on request: this network is too small to pay for it.
        return "cuda" if present["cuda"] else "cpu"
    if wanted not in available:
        raise InputError(
            f"device {wanted!r} is not available here; choose from: auto, {', '.join(available)}"
        )
    return wanted


def seed_torch(seed: int, purpose: str) -> None:
    """Give each purpose within a run its own stream of torch's random numbers."""
    torch.default_generator.manual_seed(derive_key(seed, purpose) % 2**63)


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
def own_torch(recipe: Recipe) -> Iterator[None]:
    """Set torch up for a repeatable run, and leave it as it was."""
    on_gpu = recipe.device in ("auto", "cuda") and torch.cuda.is_available()
    # A GPU otherwise adds gradients up in any order.
    make_deterministic = on_gpu and not torch.are_deterministic_algorithms_enabled()
    with torch.random.fork_rng(devices=[]), torch_threads(recipe.threads):
        if make_deterministic:
            torch.use_deterministic_algorithms(True, warn_only=True)
        try:
            yield
        finally:
            if make_deterministic:
                torch.use_deterministic_algorithms(False)
