"""64-bit words that several threads share."""

from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.intrinsics.lowering import INT, LANE, ArrayValue, call_for_effect, lowered
from hiddenranks.envs.jit.numba_internals import CPU_FEATURES

_WHOLE_SYSTEM = 15  # the one option of ARM's `isb`


@lowered(lambda builder, words, at: builder.load_atomic(words.element(at), "acquire", 8))
def atomic_load(words: Array, at: int) -> int:
    raise NotImplementedError


@lowered(lambda builder, words, at, n: builder.atomic_rmw("add", words.element(at), n, "acq_rel"))
def atomic_add(words: Array, at: int, amount: int) -> None:
    """`words[at] += amount`, after which other threads see all that this one has written."""


def _swap_if(builder: Any, words: ArrayValue, at: Any, old: Any, new: Any) -> Any:
    result = builder.cmpxchg(words.element(at), old, new, "acq_rel", "acquire")
    return builder.zext(builder.extract_value(result, 1), INT)


@lowered(_swap_if)
def swap_if(words: Array, at: int, old: int, new: int) -> int:
    """Atomically put `new` at `words[at]` if `old` is there. 1 if it was."""
    raise NotImplementedError


def _pause(builder: Any) -> None:
    if "+sse2" in CPU_FEATURES:
        call_for_effect(builder, "llvm.x86.sse2.pause")
    elif builder.module.triple.startswith(("aarch64", "arm64")):
        # ARM's own hint, `yield`, takes no time on most cores. This barrier does.
        call_for_effect(builder, "llvm.aarch64.isb", LANE(_WHOLE_SYSTEM))


@lowered(_pause)
def pause() -> None:
    """Tell the processor that this loop is only waiting."""
