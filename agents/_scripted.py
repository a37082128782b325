"""The scripted baselines: each is a style, played by its game's compiled `choose`."""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from hiddenranks.agents._base import BuiltInAgent
from hiddenranks.envs import _bits as bits
from hiddenranks.envs._errors import InputError
from hiddenranks.envs._game import GAMES, Game
from hiddenranks.envs._kernel import entry, named
from hiddenranks.envs._records import NOBODY, Array


class _Script(NamedTuple):
    styles: dict[str, Array]  # each holds one record
    choose: Callable[..., None]
    play_on: Callable[..., int]


@functools.cache
def _script(game: str) -> _Script:
    """Build the loops that hand a game's player the public record and its own, and no more."""
    player: Any = import_module(f"hiddenranks.agents._{game}")
    rules: Any = import_module(f"hiddenranks.envs.{game}._rules")

    @named(game, entry)
    def choose(states: Array, which: Array, style: Array, noise: int, out: Array) -> None:
        for index in range(len(which)):
            state = states[which[index]]
            public, me = state.public, state.seats[state.actor]
            dice = bits.mix(noise, rules.fingerprint(public, me))
            out[index] = player.choose(style[0], public, me, state.legal, dice)

    @named(game, entry)
    def play_on(states: Array, owners: Array, owner: int, style: Array, noise: int) -> int:
        played = 0
        for game in range(len(states)):
            state = states[game]
            while state.actor != NOBODY and owners[game, state.actor] == owner:
                public, me = state.public, state.seats[state.actor]
                dice = bits.mix(noise, rules.fingerprint(public, me))
                rules.play(state, player.choose(style[0], public, me, state.legal, dice))
                played += 1
        return played

    styles = {}
    for name, values in player.STYLES.items():
        styles[name] = np.zeros(1, player.STYLE)
        for field, value in values.items():
            styles[name][field] = value
    return _Script(styles, choose, play_on)


def styles_of(game: str) -> list[str]:
    return list(_script(game).styles)


class ScriptedAgent(BuiltInAgent):
    mode = "scripted"

    def _check(self, game: Game) -> None:
        if self.name not in _script(game.name).styles:
            plays = " and ".join(other for other in GAMES if self.name in styles_of(other))
            raise InputError(
                f"{self.name!r} plays only {plays}; "
                f"for {game.name} choose from: {', '.join(styles_of(game.name))}"
            )

    def _choose(self, game: Game, states: Array, which: Array) -> Array:
        script, actions = _script(game.name), np.empty(len(which), np.int64)
        script.choose(states, which, script.styles[self.name], self._noise, actions)
        return actions

    def _play_on(self, game: Game, states: Array, owners: Array, owner: int) -> int:
        script = _script(game.name)
        return script.play_on(states, owners, owner, script.styles[self.name], self._noise)
