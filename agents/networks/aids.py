"""Help for a network under rules that it did not learn: it is shown a game that it did.

Weights name their aid, so it goes wherever they go: into play, a copy, a file or further training.
"""

from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import compile_loops
from hiddenranks.agents.networks import inference
from hiddenranks.agents.offer import Aid
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import entry, kernel, named
from hiddenranks.envs.jit.intrinsics.memory import overwrite, scratch
from hiddenranks.envs.jit.structs import ACTION_WORDS, Record, dtype_of


def compile_aid(game: type[Game], name: str, disguise: Callable[[Any, Any, Array], None]) -> Aid:
    """For a network that reads `features`. `disguise(public, me, legal)` changes two of those."""
    fields = {
        "public": get_type_hints(game.state)["public"],
        "legal": Annotated[Array, np.int64, ACTION_WORDS],
    }
    shown_dtype = dtype_of(type("Shown", (Record,), {"__annotations__": fields}))
    ask_network = inference.decider(game, "features")

    @named(f"{game.name}_{name}", kernel)
    def decide(flat_weights: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        shown = scratch(shown_dtype)
        overwrite(shown.public, public)
        for word in range(ACTION_WORDS):
            shown.legal[word] = legal[word]
        disguise(shown.public, me, shown.legal)
        return ask_network(flat_weights, shown.public, me, shown.legal, key)

    @named(f"{game.name}_{name}", entry)
    def disguise_all(states: Array) -> None:
        for number in range(len(states)):
            state = states[number]
            disguise(state.public, state.seats[state.actor], state.legal)

    return Aid(compile_loops(game, name, decide), disguise_all)
