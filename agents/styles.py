"""What all scripts share: one kernel plays many agents, and a style is what tells them apart."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import AgentLoops, compile_loops
from hiddenranks.envs.adapters.protocol import Traits
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import kernel, named
from hiddenranks.envs.jit.structs import Record, dtype_of

SCRIPT_TRAITS = Traits("scripted", stateless=True, games_at_once=1 << 13, decisions_per_job=1 << 18)


@functools.cache
def loops_of(game: type[Game], kind: str, choose: Callable[..., int]) -> AgentLoops:
    """For a kernel like `Script.choose`. `kind` tells it from the game's other scripts."""

    @named(f"{game.name}_{kind}", kernel)
    def decide(style: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        return int(choose(style[0], public, me, legal, key))

    return compile_loops(game, kind, decide)


def style_record(record: type[Record], fields: Mapping[str, Any]) -> Array:
    """(1,). A record within it is given as a mapping, and what is not given is zero."""
    style = np.zeros(1, _dtype_of(record))
    _fill(style, fields)
    return style


_dtype_of: Callable[..., np.dtype[Any]] = functools.cache(dtype_of)


def _fill(record: Array, fields: Mapping[str, Any]) -> None:
    for field, value in fields.items():
        if isinstance(value, Mapping):
            _fill(record[field], value)
        else:
            record[field] = value
