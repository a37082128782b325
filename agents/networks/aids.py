"""Help for a shipped network under rules that it did not learn: it is shown a game that it did."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import Player, compile_player
from hiddenranks.agents.networks import inference
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import entry, kernel, named
from hiddenranks.envs.jit.intrinsics.memory import overwrite, scratch
from hiddenranks.envs.jit.structs import ACTION_WORDS, Record, dtype_of


class Help(NamedTuple):
    player: Player
    disguise_all: Callable[[Array], None]  # states, in place


def compile_help(game: type[Game], disguise: Callable[[Any, Any, Array], None]) -> Help:
    """`disguise(public, me, legal)` changes the first and the last."""
    hints = {"public": get_type_hints(game.state)["public"]}
    hints["legal"] = Annotated[Array, np.int64, ACTION_WORDS]
    shown_dtype = dtype_of(type("Shown", (Record,), {"__annotations__": hints}))
    ask_network, owner = inference.decider(game, "features"), f"{game.loops.name}_help"

    @named(owner, kernel)
    def decide(flat_weights: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        shown = scratch(shown_dtype)
        overwrite(shown.public, public)
        for word in range(ACTION_WORDS):
            shown.legal[word] = legal[word]
        disguise(shown.public, me, shown.legal)
        return ask_network(flat_weights, shown.public, me, shown.legal, key)

    @named(owner, entry)
    def disguise_all(states: Array) -> None:
        for index in range(len(states)):
            state = states[index]
            disguise(state.public, state.seats[state.actor], state.legal)

    return Help(compile_player(game, "helped", decide), disguise_all)
