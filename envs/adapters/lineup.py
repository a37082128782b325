"""Agents seated at many games, playing until the caller's turn or the end."""

from collections.abc import Sequence

import numpy as np

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.adapters.player import GIVE_UP, Player, RealGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.structs import NOBODY

CALLER = -1
_LOGGED_AT_ONCE = 16  # of a compiled player's actions in one game


@entry
def _list_awaited(states: Array, owners: Array, flags: Array) -> None:
    flags[:] = False
    for game in range(len(states)):
        actor = states[game].actor
        if actor != NOBODY and owners[game, actor] != CALLER:
            flags[owners[game, actor]] = True


@entry
def _list_waiting(states: Array, owners: Array, owner: int, out: Array) -> int:
    count = 0
    for game in range(len(states)):
        actor = states[game].actor
        if actor != NOBODY and owners[game, actor] == owner:
            out[count] = game
            count += 1
    return count


class Lineup(Copyable):
    """Games and who plays them: `owners[game, seat]` is an index into `players`, or CALLER."""

    def __init__(
        self,
        game: Game,
        players: Sequence[Player],
        states: Array,
        memories: Memories | None = None,
        *,
        logged: bool = False,
    ) -> None:
        """With `logged` it keeps every game's actions, as it does if a player may ask for them."""
        self.game = game
        self.players = players
        self.states = states
        self.memories = Memories() if memories is None else memories
        self.owners = np.full((len(states), game.num_seats), CALLER, np.int16)
        self.forfeiters = np.full(len(states), NOBODY, np.int8)  # the seat that last gave each up
        self._logged = logged or any(each.takes_envs or each.hears_endings for each in players)
        self._histories: list[History | None] = [None] * len(states) if self._logged else []
        room = _LOGGED_AT_ONCE if self._logged else 0
        self._turn_log = np.empty((len(states), room), np.int16)  # for `play_in_place`

    def begin(self, which: Array) -> None:
        """These games have just been dealt."""
        self.forfeiters[which] = NOBODY
        if self._logged:
            starts = as_bytes(self.states)
            for number in which.tolist():
                self._histories[number] = History(starts[number].tobytes(), whole=True)

    def actions_in(self, number: int) -> list[int]:
        """Of a game that is logged."""
        history = self._histories[number]
        assert history is not None
        return history.actions

    def play(self, which: Array, actions: Array) -> None:
        """One action in each of these games. One that is not legal forfeits."""
        if self._logged:
            self._log_legal(which, actions)
        self.game.loops.play(self.states, which, actions)

    def _log_legal(self, which: Array, actions: Array) -> None:
        illegal = self.game.loops.first_illegal(self.states, which, actions)
        while illegal >= 0:
            which = np.delete(which, illegal)
            actions = np.delete(actions, illegal)
            illegal = self.game.loops.first_illegal(self.states, which, actions)
        self._log(which, actions)

    def _log(self, which: Array, actions: Array) -> None:
        """A game is listed once for each of its actions."""
        histories = self._histories
        for number, action in zip(which.tolist(), actions.tolist(), strict=True):
            history = histories[number]
            if history is not None:  # A world, in a search, has none.
                history.actions.append(action)

    def play_on(self, skip_forced: bool = False) -> None:
        """Play until each game is over or waits for the caller, with a real choice if skipping."""
        awaited = np.empty(len(self.players), np.bool_)
        while True:
            if skip_forced:
                self._play_forced()
            _list_awaited(self.states, self.owners, awaited)
            owners = awaited.nonzero()[0].tolist()
            if not owners:
                return
            for owner in owners:
                self._let_play(owner)

    def _let_play(self, owner: int) -> None:
        """At least one decision in each game that waits for this player."""
        player = self.players[owner]
        if not player.is_compiled:
            self.decide(owner)
            return
        log = self._turn_log
        log.fill(NOBODY)
        player.agent.play_in_place(self.game, self.states, self.owners, owner, log)
        if self._logged:
            which, places = np.nonzero(log != NOBODY)
            self._log(which, log[which, places])

    def decide(self, owner: int) -> None:
        """Exactly one decision in each game that waits for this player."""
        which = self._waiting_for(owner)
        if len(which):
            actions = self.players[owner].choose(self._real_games(), which)
            if self.players[owner].forfeits:
                given_up = which[actions == GIVE_UP]
                self.forfeiters[given_up] = self.states["actor"][given_up]
            self.play(which, actions)

    def _play_forced(self) -> None:
        if not self._logged:
            self.game.loops.play_forced(self.states, self.owners, CALLER)
            return
        while True:
            which = self._waiting_for(CALLER)
            masks = legal_masks(self.game, self.states, which)
            forced = masks.sum(axis=1) == 1
            if not forced.any():
                return
            self.play(which[forced], masks[forced].argmax(axis=1))

    def _waiting_for(self, owner: int) -> Array:
        which = np.empty(len(self.states), np.int64)
        return which[: _list_waiting(self.states, self.owners, owner, which)]

    def finished(self) -> Array:
        return np.flatnonzero(self.states["actor"] == NOBODY)

    def tell_endings(self, which: Array) -> None:
        """Show these finished games to each of their players that wants to see them."""
        for owner, player in enumerate(self.players):
            if player.hears_endings:
                for index, seat in np.argwhere(self.owners[which] == owner).tolist():
                    player.tell_ending(self._real_games(), which[index], seat)

    def _real_games(self) -> RealGames:
        return RealGames(self.states, self.memories, self._histories)
