"""One learner's seat in each of many games: the core of the Gymnasium and SB3 environments."""

import secrets
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, one_of, whole
from hiddenranks.envs.adapters.batch import MOST_GAMES
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.lineup import CALLER, Agent, Lineup
from hiddenranks.envs.game import OBSERVATIONS, Game, Observation, Start, View, action_array
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY

# One agent, several equally likely, or (agent, weight) pairs.
Opponents: TypeAlias = Agent | Sequence[Agent | tuple[Agent, float]]

_MOST_OPPONENTS = 1000
_MOST_REDEALS = 1000


class StepResult(NamedTuple):
    rewards: Array
    gains: Array  # the change in the learner's lead
    finished: Array  # game numbers; the rest have an entry for each of these
    shares: Array
    last_seen: Observation
    rivals: Array  # (finished, seats): the opponent in each seat, or CALLER
    all_shares: Array  # (finished, seats)


@entry
def _draw_opponents(
    streams: Array, episodes: Array, thresholds: Array, alike: float, out: Array
) -> None:
    for game in range(len(streams)):
        key = prng.fold_in(prng.fold_in(streams[game], -2), episodes[game])
        apart = prng.uniform(prng.fold_in(key, -1)) >= alike
        for seat in range(out.shape[1]):
            drawn, opponent = prng.uniform(prng.fold_in(key, seat * apart)), 0
            while opponent < len(thresholds) - 1 and drawn >= thresholds[opponent]:
                opponent += 1
            out[game, seat] = opponent


def weighted(opponents: Any) -> list[tuple[Any, float]]:
    """Any form of `Opponents`, or a mapping to weights, as (opponent, weight) pairs."""
    if isinstance(opponents, Mapping):
        opponents = list(opponents.items())
    listed = opponents if isinstance(opponents, list | tuple) else [opponents]
    whole("the number of opponents", len(listed), 1, _MOST_OPPONENTS)
    pairs = [each if isinstance(each, tuple) and len(each) == 2 else (each, 1) for each in listed]
    for _, weight in pairs:
        if not (isinstance(weight, int | float | np.number) and 0 <= weight <= sys.float_info.max):
            raise InputError(
                f"an opponent's weight must be finite, and 0 or more, not {brief(weight)}"
            )
    if not any(weight for _, weight in pairs):
        raise InputError("at least one opponent needs a weight above 0")
    return [(opponent, float(weight)) for opponent, weight in pairs]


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
    ) -> None:
        """`alike` is the chance that one draw fills all the other seats."""
        self._alike = alike
        num_games = whole("the number of games", num_games, 1, MOST_GAMES)
        if not isinstance(skip_forced, bool | np.bool_):
            raise InputError(f"skip_forced must be true or false, not {brief(skip_forced)}")
        self.game = game
        self.observation = one_of("observation", observation, OBSERVATIONS)
        self._seat = None if seat is None else whole("seat", seat, 0, game.num_seats - 1)
        self._skip_forced, self._scattered = bool(skip_forced), scattered
        agents, weights = zip(*weighted(opponents), strict=True)
        self.weigh(np.array(weights))
        game.require_room(self.observation, num_games)
        self._lineup = Lineup(game, agents, num_games)
        self._all = np.arange(num_games, dtype=np.int64)
        self.seats = np.zeros(num_games, np.int64)
        self._first_seat: int | None = None

    @property
    def states(self) -> Array:
        return self._lineup.states

    @property
    def opponents_in_play(self) -> Array:
        return np.unique(self._lineup.owners)

    def weigh(self, weights: Array) -> None:
        """Set each opponent's weight, for the games dealt from now on."""
        running = np.cumsum(weights / weights.max())
        self._thresholds = running / running[-1]

    def reset(self, seed: int | None, options: object = None, first_stream: int = 0) -> None:
        start = self.game.start_in(options)
        if seed is not None or self._first_seat is None:
            self._seed(secrets.randbits(64) if seed is None else seed, first_stream)
        self.deal(self._all, start)

    def _seed(self, seed: int, first_stream: int) -> None:
        self.game.loops.seed(self.states, derive_key(seed, "deals"), self._all + first_stream)
        self._salt = derive_key(seed, "opponents")
        self._first_seat = int(seed) % self.game.num_seats

    def deal(self, which: Array, start: Start | None = None) -> None:
        """Start these games, passing over any that ends before the learner's first decision."""
        states = self.states
        for _ in range(_MOST_REDEALS):
            self.game.loops.deal(states, which)
            streams, episodes = states["stream"][which], states["episode"][which]
            if start is not None:
                states["episode"][which] -= 1  # A start that draws anything deals this episode.
                start(states, which)
                states["episode"][which] = episodes
            elif self._scattered:
                self.game.scatter(states, which)
            # Else the opponents would answer a fixed start in one way, whatever the seed.
            self._lineup.salts[which] = self._salt ^ (episodes * MOST_GAMES + which)
            rotating = (which + episodes + self._first_seat) % self.game.num_seats
            self.seats[which] = rotating if self._seat is None else self._seat
            owners = np.empty((len(which), self.game.num_seats), np.int16)
            _draw_opponents(streams, episodes, self._thresholds, self._alike, owners)
            self._lineup.owners[which] = owners
            self._lineup.owners[which, self.seats[which]] = CALLER
            self._lineup.play_on(self._skip_forced)
            which = self._lineup.finished()
            if not len(which):
                return
        raise InputError(f"{_MOST_REDEALS} games in a row ended before the learner had a decision")

    def step(self, actions: Any) -> StepResult:
        """Play each learner's action, then the opponents. Finished games wait for `deal`."""
        self._require_games()
        states = self.states
        actions = action_array(actions, len(states))
        before = self._leads()
        self.game.loops.play(states, self._all, actions)
        self._lineup.play_on(self._skip_forced)
        finished = self._lineup.finished()
        rewards, shares = np.zeros(len(states), np.float32), np.zeros((0, self.game.num_seats))
        seats, rows = self.seats[finished], np.arange(len(finished))
        if len(finished):
            results = self.game.results(states, finished)
            rewards[finished], shares = results.rewards[rows, seats], results.shares
        last_seen = self.game.observe(self.observation, states, finished, seats)
        gains, rivals = self._leads() - before, self._lineup.owners[finished]
        return StepResult(rewards, gains, finished, shares[rows, seats], last_seen, rivals, shares)

    def observe(self) -> Observation:
        return self.game.observe(self.observation, self.states, self._all, self.seats)

    def masks(self) -> Array:
        self._require_turns()
        words = self.states["legal"].astype("<i8").view(np.uint8)
        flags = np.unpackbits(words, axis=1, count=self.game.num_actions, bitorder="little")
        return flags.view(np.bool_)

    def view(self, number: int) -> View:
        self._require_start()
        return self.game.view_from(self.states[number], self.seats[number])

    def replay(self, episodes: Array, actions: Array, lengths: Array) -> bool:
        """Return to where each game's episode stood after its first `lengths` learner actions.

        False, with fresh games dealt, if the actions do not fit these opponents.
        """
        states = self.states
        states["episode"] = episodes - 1
        self.deal(self._all)
        for turn in range(lengths.max()):
            which = np.flatnonzero(lengths > turn)
            self.game.loops.play(states, which, actions[which, turn].astype(np.int64))
            self._lineup.play_on(self._skip_forced)
        if len(self._lineup.finished()):
            self.deal(self._all)
            return False
        return True

    def _leads(self) -> Array:
        leads = np.empty(len(self._all), np.int64)
        self.game.loops.leads(self.states, self.seats, leads)
        return leads

    def _require_start(self) -> None:
        if self._first_seat is None:
            raise InputError("no game has been dealt: call reset() first")

    def _require_turns(self) -> None:
        """An opponent that raised has left its own decision open, and that is not the learner's."""
        self._require_start()
        actors = self.states["actor"]
        if ((actors != self.seats) & (actors != NOBODY)).any():
            raise InputError("an opponent failed in its turn: call reset()")

    def _require_games(self) -> None:
        self._require_turns()
        if (self.states["actor"] == NOBODY).any():
            raise InputError("the game is over: call reset()")


def unstack(seen: Observation, index: int) -> Observation:
    return {key: stacked[index] for key, stacked in seen.items()}
