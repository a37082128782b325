"""A pretend accelerator, `pretend`, with two cards. Importing this registers it with torch.

Its tensors keep their numbers on the processor. It refuses what a real card would: an operand from
the processor or from the other card, NumPy's view of a tensor, float64 as MPS does, and layers
that are not deterministic on CUDA. It has a random generator of its own.
"""

import contextlib
import types

import torch
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
KIND = "pretend"
COPIES = {aten._to_copy.default, aten.copy_.default}
INDEXING = {aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default}
NOT_DETERMINISTIC = {"_adaptive_avg_pool2d", "adaptive_max_pool2d", "upsample_bilinear2d"}

cards = types.ModuleType(KIND)
cards.current = 0
cards.generators = [torch.Generator(), torch.Generator()]
cards.is_available = cards.is_initialized = lambda: True
cards._is_in_bad_fork = lambda: False
cards.device_count = lambda: len(cards.generators)
cards.current_device = lambda: cards.current
cards.manual_seed = lambda seed: cards.generators[cards.current].manual_seed(seed)
cards.manual_seed_all = lambda seed: [each.manual_seed(seed) for each in cards.generators]
cards.get_rng_state = lambda device: cards.generators[number_of(device)].get_state()
cards.set_rng_state = lambda state, device: cards.generators[number_of(device)].set_state(state)


@contextlib.contextmanager
def making_current(device):
    before = cards.current
    cards.current = number_of(device)
    try:
        yield
    finally:
        cards.current = before


cards.device = making_current
_setup_privateuseone_for_python_backend(KIND, cards)
torch.autograd.set_multithreading_enabled(False)  # Autograd would have a thread for one card only.


def number_of(device):
    index = device if isinstance(device, int) else torch.device(device).index
    return cards.current if index is None else index


class OnCard(torch.Tensor):
    @staticmethod
    def __new__(cls, numbers, card):
        if numbers.dtype == torch.float64:
            raise TypeError("the pretend accelerator has no float64")
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            numbers.shape,
            strides=numbers.stride(),
            storage_offset=numbers.storage_offset(),
            dtype=numbers.dtype,
            device=torch.device(KIND, card),
        )
        tensor.numbers = numbers
        return tensor

    def __repr__(self):
        return f"OnCard({self.numbers})"

    def tolist(self):
        return self.cpu().tolist()

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, _, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


def run(operation, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    ours = [each for each in tensors if isinstance(each, OnCard)]
    refuse_as_a_card_would(operation, args, tensors, ours)
    target = kwargs.get("device") or ours[0].device
    if kwargs.get("device"):
        kwargs = kwargs | {"device": torch.device("cpu")}
    card = number_of(target) if target.type == KIND else None

    given = tree_map(
        lambda each: each.numbers if isinstance(each, OnCard) else each, (args, kwargs)
    )
    is_random = torch.Tag.nondeterministic_seeded in operation.tags
    with drawing_on(card) if is_random else contextlib.nullcontext():
        result = operation(*given[0], **given[1])

    def wrapped(each):
        if not isinstance(each, torch.Tensor) or card is None:
            return each
        if operation._schema.is_mutable:
            for tensor in tensors:
                if getattr(tensor, "numbers", tensor) is each:
                    return tensor if tensor.shape == each.shape else OnCard(each, card)
        return OnCard(each, card)

    return tree_map(wrapped, result)


def refuse_as_a_card_would(operation, args, tensors, ours):
    if operation.overloadpacket.__name__ in NOT_DETERMINISTIC:
        raise RuntimeError(f"{operation} has no deterministic backward pass")
    if operation in COPIES:
        return
    if operation in INDEXING and isinstance(args[0], OnCard):  # Indices may be the processor's.
        tensors = [each for each in tensors if not any(each is index for index in args[1])]
    devices = {each.device for each in tensors if each.ndim or isinstance(each, OnCard)}
    if len(devices) > 1:
        raise RuntimeError(f"{operation} expected all tensors on one device, but found {devices}")


@contextlib.contextmanager
def drawing_on(card):
    generator = cards.generators[card]
    before = torch.get_rng_state()
    torch.set_rng_state(generator.get_state())
    try:
        yield
    finally:
        generator.set_state(torch.get_rng_state())
        torch.set_rng_state(before)


# What makes a tensor has no operand to dispatch on.
library = torch.library.Library("aten", "IMPL")
for factory in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
):
    library.impl(
        factory,
        lambda *args, factory=factory, **kwargs: run(factory, args, kwargs),
        "PrivateUse1",
    )
# `torch.tensor(..., device=...)` copies with Python's dispatch switched off.
library.impl(
    "_copy_from",
    lambda source, target, non_blocking=False: run(aten.copy_.default, (target, source), {}),
    "PrivateUse1",
)


def gru_cell(inputs, hidden, input_weights, hidden_weights, input_bias=None, hidden_bias=None):
    """Off the processor, torch would ask for a fused one."""
    seen = torch.nn.functional.linear(inputs, input_weights, input_bias).chunk(3, 1)
    recalled = torch.nn.functional.linear(hidden, hidden_weights, hidden_bias).chunk(3, 1)
    reset = (seen[0] + recalled[0]).sigmoid()
    update = (seen[1] + recalled[1]).sigmoid()
    return (seen[2] + reset * recalled[2]).tanh().lerp(hidden, update)


library.impl("gru_cell", gru_cell, "AutogradPrivateUse1")
