"""AIVAT (Burch and others, 2018): each game's luck, in a sum whose expectation is zero.

A *forecast* of a position is the agent's mean share over some rollouts, which a judge's value ends
at a horizon. In a rollout chance draws afresh, the rivals that are quick play for themselves, and
the judge stands in for everyone else. So whatever the judge, the forecast does not change in
expectation when chance or one of those rivals moves. What it does change by then is luck.

The rest of its changes are not luck, and add up to the game's corrected score:

- the first forecast;
- the change whenever the horizon moves on;
- the change whenever a player does otherwise than its stand-in would;
- and the result less the last forecast, which is zero unless the game was forfeited.

The agent that is being rated is asked nothing, so it may be as slow as it likes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.configs import shipped_defaults
from hiddenranks._common.errors import AgentError, InputError, brief
from hiddenranks.agents.loading import build
from hiddenranks.agents.networks.agent import SAMPLED, TOP_ACTION, NetworkAgent
from hiddenranks.agents.search.lookahead import Searcher
from hiddenranks.agents.spec import Spec
from hiddenranks.agents.styles import SCRIPT_TRAITS
from hiddenranks.envs import ids
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.lineup import CALLER, Lineup
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.adapters.player import Player, RealGames, users_code
from hiddenranks.envs.adapters.protocol import has, name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.results import results_of

_QUICK_MODES = (SAMPLED, TOP_ACTION, SCRIPT_TRAITS.mode)
_JUDGE = 0  # among the players of a rollout
_NO_ACTION = -1
_STATE_BYTES_AT_ONCE = 1 << 22


class Forecasting(NamedTuple):
    """How forecasts are made. `configs/defaults/aivat.toml` has the usual values."""

    rollouts: int
    depth: int  # in rounds of turns

    @classmethod
    def usual(cls) -> "Forecasting":
        return cls(**shipped_defaults("aivat"))


class Judge:
    """It is shown each position as a new game, so that nothing it remembers can bias a forecast."""

    def __init__(self, spec: Spec, game: Game) -> None:
        agent = build(spec, seed=0)
        if isinstance(agent, Searcher):
            agent = agent.unaided
        if isinstance(agent, NetworkAgent):
            agent = agent.twin(deterministic=True)  # It then agrees with a player most often.
        self.name = name_of(agent)
        if not has(agent, "value"):
            raise InputError(
                f"aivat needs an agent with value(games), such as expert, and {self.name} has none"
            )
        self.player = Player(agent, game)

    def act_batch(self, games: Batch) -> Array:
        every = np.arange(len(games))
        return self.player.choose(RealGames(games.take(every).raw_states, Memories()), every)

    def shares(self, states: Array) -> Array:
        """(games,): what it expects each actor's share of the win to be."""
        game = self.player.game
        games = Batch.of(game, states, encoder=self.player.encoder).take(np.arange(len(states)))
        value = self.player.agent.value
        with users_code(f"agent {self.name}"):
            if self.player.takes_envs:
                answer: Any = [value(games.env(at)) for at in range(len(games))]
            else:
                answer = value(games)
            rewards = np.asarray(answer, np.float64)
        if rewards.shape != (len(states),) or np.isnan(rewards).any():
            raise AgentError(
                f"agent {self.name}: value must give a number for each game, not {brief(answer)}"
            )
        seats = game.num_seats
        shares: Array = np.clip((rewards * (seats - 1) + 1) / seats, 0, 1)
        return shares


class _Terms(NamedTuple):
    """Forecasts that are still to be made. Each field has a row for each."""

    games: Array
    states: Array
    streams: Array  # Two forecasts with one stream meet the same luck.
    actions: Array  # to begin with, or _NO_ACTION
    horizons: Array  # in turns from the start of the game
    signs: Array


class Aivat:
    """For the games of one match, whose agent is the first of `players`."""

    def __init__(
        self,
        game: Game,
        judge: Judge,
        players: Sequence[Player],
        forecasting: Forecasting,
        starts_are_fixed: bool,
    ) -> None:
        self._rollouts = forecasting.rollouts
        self._depth = forecasting.depth * game.num_seats
        self._game = game
        self._judge = judge
        self._reshuffles = not starts_are_fixed
        stand_in = judge.player if _is_quick(judge.player) else Player(judge, game)
        self._players = [stand_in, *(x if _is_quick(x) else stand_in for x in players[1:])]
        # By player of the match: who has its seats in rollouts, and whether that one draws afresh.
        self._models = np.array([at * (x is not stand_in) for at, x in enumerate(self._players)])
        samples = np.array([x.traits.mode == SAMPLED for x in self._players])
        self._draws = samples & (self._models != _JUDGE)

    def luck(self, starts: Array, lineup: Lineup, shares: Array) -> Array:
        """(games,): how much of the agent's `shares` was luck.

        Args:
            starts: The states with which the games began.
            lineup: The finished games, with their log.
            shares: (games,).
        """
        corrected = np.zeros(len(starts))
        at_once = max(_STATE_BYTES_AT_ONCE // starts.itemsize // self._rollouts, 1)
        replay = _Replay(self._game, starts, self._depth)
        for step in range(lineup.log.lengths.max()):
            which = np.flatnonzero(lineup.log.lengths > step)
            played = lineup.log.actions[which, step].astype(np.int64)
            replay.move_horizons(which)
            self._note_departures(replay, lineup.owners, which, played)
            replay.play(which, played)
            if replay.waiting >= at_once:
                corrected += self._total(replay.take_terms(), lineup.owners, at_once)
        forfeited = replay.close()
        corrected[forfeited] += shares[forfeited]
        if replay.waiting:
            corrected += self._total(replay.take_terms(), lineup.owners, at_once)
        luck: Array = shares - corrected
        return luck

    def _note_departures(
        self, replay: "_Replay", owners: Array, which: Array, played: Array
    ) -> None:
        """Where a player that the judge stands in for has chosen otherwise than the judge."""
        stood_in = self._models[owners[which, replay.states["actor"][which]]] == _JUDGE
        which = which[stood_in]
        played = played[stood_in]
        if len(which):
            own = self._players[_JUDGE].choose(RealGames(replay.states, Memories()), which)
            differs = own != played
            replay.note(which[differs], sign=1, actions=played[differs])
            replay.note(which[differs], sign=-1, actions=own[differs])

    def _total(self, terms: _Terms, owners: Array, at_once: int) -> Array:
        """(games,): the sum of each one's terms."""
        total = np.zeros(len(owners))
        for first in range(0, len(terms.games), at_once):
            some = _Terms(*(column[first : first + at_once] for column in terms))
            np.add.at(total, some.games, some.signs * self._forecasts(some, owners[some.games]))
        return total

    def _forecasts(self, terms: _Terms, owners: Array) -> Array:
        game = self._game
        term = np.arange(len(terms.games)).repeat(self._rollouts)
        owners = owners[term]
        states = self._with_fresh_luck(terms, term, owners)
        begun = np.flatnonzero(terms.actions[term] != _NO_ACTION)
        game.loops.play(states, begun, terms.actions[term][begun])

        lineup = Lineup(game, self._players, states)
        lineup.owners[:] = np.where(owners == 0, CALLER, self._models[owners])
        while True:
            lineup.play_on()
            is_short = _turns(game, states) < terms.horizons[term]
            short = np.flatnonzero(is_short & (states["actor"] != NOBODY))
            if not len(short):
                break
            lineup.play(short, self._players[_JUDGE].choose(RealGames(states, Memories()), short))

        shares = np.zeros(len(states))
        over = lineup.finished()
        shares[over] = results_of(game, states, over).shares[owners[over] == 0]
        going = np.flatnonzero(states["actor"] != NOBODY)
        if len(going):
            shares[going] = self._judge.shares(game.copies(states, going))
        forecasts: Array = shares.reshape(-1, self._rollouts).mean(axis=1)
        return forecasts

    def _with_fresh_luck(self, terms: _Terms, term: Array, owners: Array) -> Array:
        """Copies in which all that has not yet been drawn is drawn anew."""
        game = self._game
        states = game.copies(terms.states, term)
        keys = states["keys"][:, : game.num_seats]
        real_keys = keys.copy()
        streams = terms.streams[term] + np.arange(len(term)) % self._rollouts
        game.loops.seed(states, derive_key(0, "aivat"), streams)
        game.loops.identify(states, ids.new_key())
        # Any other agent may make a choice that lasts by its key, so it keeps that.
        keys[:] = np.where(self._draws[owners], keys, real_keys)
        if self._reshuffles:
            game.reshuffle(states)
        return states


class _Replay:
    """The games played again, with each one's horizon and the terms noted on the way."""

    def __init__(self, game: Game, starts: Array, depth: int) -> None:
        self.states = game.copies(starts, np.arange(len(starts)))
        self.waiting = 0
        self._game = game
        self._depth = depth
        self._steps = 0
        self._terms: list[_Terms] = []
        self._horizons = self._due_horizons()
        self.note(np.arange(len(starts)), sign=1)

    def _due_horizons(self) -> Array:
        """`depth` turns after the end of the round that each game is in."""
        seats = self._game.num_seats
        horizons: Array = (_turns(self._game, self.states) // seats + 1) * seats + self._depth
        return horizons

    def move_horizons(self, which: Array) -> None:
        due = self._due_horizons()
        moved = which[due[which] > self._horizons[which]]
        self.note(moved, sign=-1)
        self._horizons[moved] = due[moved]
        self.note(moved, sign=1)

    def play(self, which: Array, actions: Array) -> None:
        self._game.loops.play(self.states, which, actions)
        self._steps += 1

    def close(self) -> Array:
        """Note the last forecast of the games that were forfeited, and return those."""
        forfeited = np.flatnonzero(self.states["actor"] != NOBODY)
        self.note(forfeited, sign=-1)
        return forfeited

    def note(self, which: Array, sign: int, actions: Array | None = None) -> None:
        if not len(which):
            return
        self.waiting += len(which)
        self._terms.append(
            _Terms(
                games=which,
                states=self._game.copies(self.states, which),
                streams=self.states["stream"][which] + (self._steps << 20),
                actions=np.full(len(which), _NO_ACTION) if actions is None else actions,
                horizons=self._horizons[which],
                signs=np.full(len(which), sign),
            )
        )

    def take_terms(self) -> _Terms:
        # As bytes, since NumPy would copy a record a field at a time, and drop its padding.
        parts = [each._replace(states=each.states.view(np.uint8)) for each in self._terms]
        terms = _Terms(*map(np.concatenate, zip(*parts, strict=True)))
        self._terms = []
        self.waiting = 0
        return terms._replace(states=terms.states.view(self._game.state_dtype))


def _is_quick(player: Player) -> bool:
    """Whether it can play in rollouts, just as it does in a real game."""
    traits = player.traits
    remembers = traits.recurrent or not traits.stateless or player.takes_envs
    return traits.mode in _QUICK_MODES and not remembers and not player.forfeits


def _turns(game: Game, states: Array) -> Array:
    turns = np.empty(len(states), np.int64)
    game.loops.lengths(states, turns)
    return turns
