"""Agents seated at many games, playing until the caller's turn or the end."""

from collections.abc import Sequence

import numpy as np

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks.envs.adapters.action_log import ActionLog
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.adapters.player import GIVE_UP, Player, RealGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.structs import NOBODY

CALLER = -1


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


@entry
def _list_finished(states: Array, out: Array) -> int:
    count = 0
    for game in range(len(states)):
        out[count] = game
        count += states[game].actor == NOBODY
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
        histories: bool = False,
    ) -> None:
        """With `logged` it keeps every game's actions, and with `histories` each one's `History`.

        It keeps both if a player may ask for them.
        """
        self.game = game
        self.players = players
        self.states = states
        self.memories = Memories() if memories is None else memories
        self.owners = np.full((len(states), game.num_seats), CALLER, np.int16)
        self.forfeiters = np.full(len(states), NOBODY, np.int8)  # the seat that last gave each up
        has_histories = histories or any(each.takes_envs or each.hears_endings for each in players)
        self._histories: list[History | None] = [None] * len(states) if has_histories else []
        self.log = ActionLog(len(states), kept=logged or has_histories)

    def begin(self, which: Array) -> None:
        """These games have just been dealt."""
        self.forfeiters[which] = NOBODY
        self.log.lengths[which] = 0
        if self._histories:
            starts = as_bytes(self.states)
            for number in which.tolist():
                self._histories[number] = History(starts[number].tobytes(), whole=True)

    def play(self, which: Array, actions: Array) -> None:
        """One action in each of these games. One that is not legal forfeits."""
        if self.log.kept:
            self._log_legal(which, actions)
        self.game.loops.play(self.states, which, actions)

    def _log_legal(self, which: Array, actions: Array) -> None:
        illegal = self.game.loops.first_illegal(self.states, which, actions)
        while illegal >= 0:
            which = np.delete(which, illegal)
            actions = np.delete(actions, illegal)
            illegal = self.game.loops.first_illegal(self.states, which, actions)
        self.log.add(which, actions)

    def play_on(self, skip_forced: bool = False) -> None:
        """Play until each game is over or waits for the caller, with a real choice if skipping."""
        while True:
            if skip_forced:
                self._play_forced()
            owners = self.awaited()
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
        player.agent.play_in_place(self.game, self.states, self.owners, owner, self.log)
        self.log.make_room()

    def decide(self, owner: int) -> None:
        """Exactly one decision in each game that waits for this player."""
        which = self.waiting_for(owner)
        if len(which):
            actions = self.players[owner].choose(self._real_games(which), which)
            if self.players[owner].forfeits:
                given_up = which[actions == GIVE_UP]
                self.forfeiters[given_up] = self.states["actor"][given_up]
            self.play(which, actions)

    def _play_forced(self) -> None:
        log = self.log
        while True:
            self.game.loops.play_forced(self.states, self.owners, CALLER, log.actions, log.lengths)
            if not log.make_room():
                return

    def waiting_for(self, owner: int) -> Array:
        which = np.empty(len(self.states), np.int64)
        return which[: _list_waiting(self.states, self.owners, owner, which)]

    def finished(self) -> Array:
        which = np.empty(len(self.states), np.int64)
        return which[: _list_finished(self.states, which)].copy()

    def awaited(self) -> list[int]:
        """The players that some game waits for."""
        flags = np.empty(len(self.players), np.bool_)
        _list_awaited(self.states, self.owners, flags)
        players: list[int] = flags.nonzero()[0].tolist()
        return players

    def tell_endings(self, which: Array) -> None:
        """Show these finished games to each of their players that wants to see them."""
        for owner, player in enumerate(self.players):
            if player.hears_endings:
                for index, seat in np.argwhere(self.owners[which] == owner).tolist():
                    game = which[index : index + 1]
                    player.tell_ending(self._real_games(game), which[index], seat)

    def history_of(self, number: int) -> History | None:
        """One game's, up to date."""
        history = self._histories[number]
        if history is not None:  # A world, in a search, has none.
            history.actions.extend(self.log.of(number, len(history.actions)))
        return history

    def _real_games(self, which: Array) -> RealGames:
        """In which the histories of these games are up to date."""
        for number in which.tolist() if self._histories else ():
            self.history_of(number)
        return RealGames(self.states, self.memories, self._histories)
