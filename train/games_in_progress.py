"""The games of a checkpoint, as their deals, players and actions.

Playing those again restores a game exactly, so a checkpoint holds no engine state. It asks no
opponent, since the league's have changed since the game began.
"""

from collections.abc import Iterator

import numpy as np

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks.torch_agent import TorchAgent
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.envs.adapters.lineup import CALLER, Lineup
from hiddenranks.envs.adapters.single_seat import Seating


def tensors_of(seating: Seating) -> Tensors:
    """Each has a row for every game. `memories` are those of recurrent opponents."""
    lineup = seating.lineup
    log = lineup.log
    longest = log.lengths.max()
    is_played = np.arange(longest) < log.lengths[:, None]
    recalled = {
        (game, seat): network.recall(lineup.memories.of(lineup.states, game), seat)
        for game, seat, network in _recurrent_seats(lineup)
    }
    width = max(map(len, recalled.values()), default=0)
    memories = np.zeros((*lineup.owners.shape, width), np.float32)
    for place, memory in recalled.items():
        memories[place][: len(memory)] = memory
    return {
        "episodes": seating.states["episode"].copy(),
        "owners": lineup.owners.copy(),
        "lengths": log.lengths.copy(),
        "actions": log.actions[:, :longest] * is_played,
        "memories": memories,
    }


def restore(
    seating: Seating,
    *,
    episodes: Array,
    owners: Array,
    lengths: Array,
    actions: Array,
    memories: Array,
) -> Array:
    """Returns the games that gave way to new deals, since they no longer fit the recipe."""
    lineup = seating.lineup
    dimensions = [each.ndim for each in (episodes, owners, lengths, actions, memories)]
    if dimensions != [1, 2, 1, 2, 3] or lengths.min() < 0 or lengths.max() > actions.shape[1]:
        raise InputError("its games are damaged")
    seated = np.zeros_like(lineup.owners)
    if owners.shape[1] >= seated.shape[1]:
        seated[:] = owners[:, : seated.shape[1]]
    seated[((seated < CALLER) | (seated >= len(lineup.players))).any(axis=1)] = 0
    lost = seating.replay(episodes.astype(np.int64), seated, actions, lengths)
    for game, seat, network in _recurrent_seats(lineup):
        remembered = lineup.memories.of(lineup.states, game)
        size = len(network.recall(remembered, seat))
        if game not in lost and size <= memories.shape[2]:
            network.remember(remembered, seat, memories[game, seat, :size].astype(np.float32))
    return lost


def _recurrent_seats(lineup: Lineup) -> Iterator[tuple[int, int, TorchAgent]]:
    for owner, player in enumerate(lineup.players):
        network = unaided(player.agent)
        if isinstance(network, TorchAgent) and network.traits.recurrent:
            for game, seat in np.argwhere(lineup.owners == owner).tolist():
                yield game, seat, network
