"""Which games are small enough."""

import numpy as np

from hiddenranks._common.errors import InputError
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.game import Game

MOST_NODES = 150_000_000
_MOST_DEALS = 100_000
_PROBES = 2048


def require_small(game: Game) -> float:
    """An estimate of its nodes, from a sample of each level. Too large a game is refused."""
    drawn: list[int] = []
    size = 1.0
    while outcomes := game.chance_outcomes(drawn):
        drawn.append(outcomes[0])
        size *= len(outcomes)
        if size > _MOST_DEALS:
            raise too_large(game)
    states = game.new_states(_PROBES)
    every = np.arange(_PROBES)
    game.loops.seed(states, 0, every)
    game.loops.deal(states, every)
    width = size
    generator = np.random.default_rng(0)
    while True:
        parents, actions = legal_masks(game, states, every).nonzero()
        if not len(parents):
            return size
        width *= len(parents) / _PROBES
        size += width
        if size > 1.3 * MOST_NODES:  # The count itself has the last word.
            raise too_large(game)
        children = generator.integers(len(parents), size=_PROBES)
        states = game.copies(states, parents[children])
        game.loops.play(states, every, actions[children])


def fits(game: Game) -> bool:
    try:
        return require_small(game) <= MOST_NODES
    except InputError:
        return False


def too_large(game: Game) -> InputError:
    presets = " or ".join(f"preset={name}" for name in game.small_presets)
    return InputError(
        f"under these rules {game.name} is too large to solve exactly: the limits are "
        f"{_MOST_DEALS:,} deals and {MOST_NODES:,} positions; {presets or 'no preset'} fits"
    )
