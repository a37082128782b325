"""One learner's seat in each of many games: the core of the Gymnasium and SB3 environments."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, true_or_false, whole
from hiddenranks.envs.actions import action_array, legal_masks
from hiddenranks.envs.adapters.batch import MOST_GAMES
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.lineup import CALLER, Lineup
from hiddenranks.envs.adapters.opponents import Opponents, draw_opponents, thresholds_for, weighted
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game, Start
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.results import results_of

_MOST_REDEALS = 1000


class StepResult(NamedTuple):
    rewards: Array
    gains: Array  # the change in the learner's lead
    finished: Array  # game numbers; the rest have an entry for each of these
    shares: Array
    rivals: Array  # (finished, seats): the opponent in each seat, or CALLER
    all_shares: Array  # (finished, seats)


class Seating(Copyable):
    """Each other seat's opponent is drawn for a whole game. Illegal actions forfeit."""

    def __init__(
        self,
        game: Game,
        opponents: Opponents,
        num_games: int,
        observation: str,
        seat: int | None,
        skip_forced: bool,
        scattered: bool = False,
        alike: float = 0.0,
        numbers: Sequence[int] | None = None,
        start: Start | None = None,
        logged: bool = False,
        histories: bool = False,
    ) -> None:
        """`alike` is the chance that one draw fills all the other seats.

        With `numbers`, these games are the ones that have those numbers in a larger seating.
        Games begin from `start`, unless `deal` is given another. `logged` and `histories` are as
        for a `Lineup`.
        """
        self._alike = alike
        num_games = whole("the number of games", num_games, 1, MOST_GAMES)
        self.game = game
        self.encoder = Encoder(game, observation)
        self._seat = None if seat is None else whole("seat", seat, 0, game.num_seats - 1)
        self._skip_forced = true_or_false("skip_forced", skip_forced)
        self._scattered = scattered
        self._start = start
        agents, weights = zip(*weighted(opponents), strict=True)
        players = [Player(agent, game) for agent in agents]
        self.mix_opponents(np.array(weights))
        self.encoder.require_room(num_games)
        states = game.new_states(num_games)
        self.lineup = Lineup(game, players, states, logged=logged, histories=histories)
        self._all = np.arange(num_games, dtype=np.int64)
        self._numbers = self._all if numbers is None else np.array(numbers, np.int64)
        self.seats = np.zeros(num_games, np.int64)
        self._first_seat: int | None = None

    @property
    def states(self) -> Array:
        return self.lineup.states

    @property
    def opponents_in_play(self) -> Array:
        return np.unique(self.lineup.owners)

    def mix_opponents(self, weights: Array) -> None:
        """Set how often each opponent is drawn, relative to the others, from the next deals on."""
        self._thresholds = thresholds_for(weights)

    def reset(self, seed: int | None, start: Start | None = None, first_stream: int = 0) -> None:
        if seed is not None or self._first_seat is None:
            self._seed(secrets.randbits(64) if seed is None else seed, first_stream)
        self.deal(self._all, start)

    def _seed(self, seed: int, first_stream: int) -> None:
        self.game.loops.seed(self.states, derive_key(seed, "deals"), self._numbers + first_stream)
        self._first_seat = int(seed) % self.game.num_seats

    def deal(self, which: Array, start: Start | None = None) -> None:
        """Start these games, passing over any that ends before the learner's first decision."""
        for _ in range(_MOST_REDEALS):
            self._begin(which, start or self._start)
            self.lineup.play_on(self._skip_forced)
            which = self.lineup.finished()
            self.lineup.tell_endings(which)
            if not len(which):
                return
        raise InputError(f"{_MOST_REDEALS} games in a row ended before the learner had a decision")

    def _begin(self, which: Array, start: Start | None) -> None:
        """Deal the next episode of these games, and seat their players."""
        states = self.states
        self.game.loops.deal(states, which)
        streams = states["stream"][which]
        episodes = states["episode"][which]
        if start is not None:
            states["episode"][which] -= 1  # A start that draws anything deals this episode.
            start(states, which)
            states["episode"][which] = episodes
        elif self._scattered:
            self.game.scatter(states, which)
        rotating = (self._numbers[which] + episodes + self._first_seat) % self.game.num_seats
        self.seats[which] = rotating if self._seat is None else self._seat
        owners = np.empty((len(which), self.game.num_seats), np.int16)
        draw_opponents(streams, episodes, self._thresholds, self._alike, owners)
        self._seat_learner(owners, self.seats[which])
        self.lineup.owners[which] = owners
        self.lineup.begin(which)

    def _seat_learner(self, owners: Array, seats: Array) -> None:
        owners[np.arange(len(seats)), seats] = CALLER

    def step(self, actions: Any) -> StepResult:
        """Play each learner's action, then the opponents. Finished games wait for `deal`."""
        self.require_games()
        states = self.states
        actions = action_array(actions, len(states))
        before = self._leads()
        self.lineup.play(self._all, actions)
        self.lineup.play_on(self._skip_forced)
        finished = self.lineup.finished()
        rewards = np.zeros(before.shape, np.float32)
        shares = np.zeros((0, self.game.num_seats))
        seats = self.seats[finished]
        rows = np.arange(len(finished))
        if len(finished):
            self.lineup.tell_endings(finished)
            results = results_of(self.game, states, finished)
            rewards[finished] = self.of_learners(results.rewards, seats)
            shares = results.shares
        gains = self._leads() - before
        rivals = self.lineup.owners[finished]
        return StepResult(rewards, gains, finished, shares[rows, seats], rivals, shares)

    def of_learners(self, by_seat: Array, seats: Array) -> Array:
        found: Array = by_seat[np.arange(len(seats)), seats]
        return found

    def observe(self, which: Array | None = None) -> Observation:
        """These games, by default all, as their learners see them."""
        which = self._all if which is None else which
        return self.encoder.observe(self.states, which, self.seats[which])

    def masks(self) -> Array:
        self._require_turns()
        return legal_masks(self.game, self.states, slice(None))

    def view(self, number: int) -> View:
        self._require_start()
        return self.game.view_from(self.states[number], self.seats[number])

    def replay(self, episodes: Array, owners: Array, actions: Array, lengths: Array) -> Array:
        """Return to where each game stood, by playing its logged actions again. No agent is asked.

        A game that they do not bring to a decision of the learner's gives way to the next deal.

        Args:
            episodes: (games,).
            owners: (games, seats): as the lineup had them.
            actions: (games, the longest of `lengths`): of all seats.
            lengths: (games,).

        Returns:
            The games that have been dealt afresh.
        """
        states = self.states
        states["episode"] = episodes - 1
        self._begin(self._all, self._start)
        self.lineup.owners[:] = owners
        for turn in range(lengths.max()):
            which = np.flatnonzero(lengths > turn)
            self.lineup.play(which, actions[which, turn].astype(np.int64))
        actors = states["actor"]
        lost = np.flatnonzero((actors == NOBODY) | (owners[self._all, actors] != CALLER))
        self.deal(lost)
        return lost

    def _leads(self) -> Array:
        return self.game.leads(self.states, self.seats)

    def _require_start(self) -> None:
        if self._first_seat is None:
            raise InputError("no game has been dealt: call reset() first")

    def _require_turns(self) -> None:
        """An opponent that raised has left its own decision open, and that is not the learner's."""
        self._require_start()
        if self.lineup.awaited():
            raise InputError("an opponent failed in its turn: call reset()")

    def require_games(self) -> None:
        """Raise unless every game waits for its learner."""
        self._require_turns()
        if len(self.lineup.finished()):
            raise InputError("the game is over: call reset()")
