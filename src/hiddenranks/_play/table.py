"""One person's game against agents. Whatever it gives out during the game, that seat knows."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, whole
from hiddenranks._play import advice
from hiddenranks._play.cover import Cover
from hiddenranks._play.presenter import Deployment, Guess, Guesses
from hiddenranks._play.registry import presenter_of
from hiddenranks._play.words import Words
from hiddenranks.agents.loading import load
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.registry import PRETRAINED
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.envs.actions import legal_actions, why_not
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.starts import start_in
from hiddenranks.eval.tournaments.entrants import Entrant, build

PERSON = "human"
_NO_SETUP = "nobody sets up in this game"
_UNTIMED = contextlib.nullcontext()


class Frame(NamedTuple):
    view: View
    lines: list[Words]


class Table:
    """`opponents` take the other seats in order. `on_end` gets the finished game's record.

    With `so_far` it carries on a game from those actions. Opponents who move first wait for
    `play_on`.
    """

    def __init__(
        self,
        game: Game,
        seat: int,
        opponents: Sequence[Entrant],
        seed: int,
        on_end: Callable[[GameRecord], None],
        setup: Setup | None = None,
        so_far: Sequence[int] | None = None,
    ) -> None:
        self.game, self.seat = game, whole("seat", seat, 0, game.num_seats - 1)
        self.presenter = presenter_of(game)
        others = [each for each in range(game.num_seats) if each != self.seat]
        if len(opponents) != len(others):
            raise InputError(f"this table needs {len(others)} opponents, not {len(opponents)}")
        seated = dict(zip(others, opponents, strict=True))
        self._agents = {at: build(each, 8 * seed + at, False) for at, each in seated.items()}
        for agent in self._agents.values():
            agent._check(game)
        self.names = [seated[at].label if at in seated else PERSON for at in range(game.num_seats)]
        self._env, self.seed, self._on_end = Env(game), seed, on_end
        self.log: list[Words] = []
        self.turn = 0  # Counts the person's own requests, to tell a stale one.
        self.guesses: Guesses = {}
        self._earlier: list[tuple[Array, History, int]] = []  # before each action to take back
        deployment = self.presenter.deployment
        self.arranging = deployment is not None and deployment.by_players(game)
        self.setup = setup
        if self.arranging and not setup:
            self.setup = self.suggestion()
        self._deal()
        self._cover = Cover()
        if so_far is not None:
            self._carry_on(so_far)

    def _carry_on(self, actions: Sequence[int]) -> None:
        self.arranging = False
        for done, action in enumerate(actions, 1):
            if self.over:
                raise InputError("the game is over")
            if not self.thinking:
                self._play(action)
            else:
                if (agent := self._agents[self._env.actor()]).remembers:
                    unaided(agent)._policy(self.game, self._env.raw_states, FIRST_GAME)
                self._env.step(action)
            halfway = not self.over and self.presenter.is_halfway(
                self._env.raw_states[0], self.seat
            )
            if done == len(actions) or not halfway:
                self._frame(live=False)

    @property
    def actions(self) -> list[int]:
        """Everyone's, so they are secret until the end."""
        return self._env.log.actions

    @property
    def thinking(self) -> bool:
        """Whether an opponent is to move. It is never asked in the middle of a secret choice."""
        return not (self.over or self.arranging) and self._env.actor() != self.seat

    def _deal(self) -> None:
        setup = self.setup
        fixed = self.deployment.reset_options(self.game, self.seat, setup) if setup else None
        self._env.reset(seed=self.seed, options=fixed)
        self.view = self._look()

    def _look(self) -> View:
        return self.game.view_from(self._env.raw_states[0], self.seat)

    @property
    def over(self) -> bool:
        return not self._env.in_play

    @property
    def deployment(self) -> Deployment:
        if self.presenter.deployment is None or not (self.setup or self.arranging):
            raise InputError(_NO_SETUP)
        return self.presenter.deployment

    def suggestion(self, mixed: bool = True) -> Setup:
        return self.deployment.suggested(self.game, f"{self.seed} {self.turn}", mixed)

    def swap(self, first: int, second: int) -> None:
        self.arrange(self.deployment.swapped(self.current_setup(), self.seat, first, second))

    def current_setup(self) -> Setup:
        if self.setup is None:
            raise InputError(_NO_SETUP)
        return self.setup

    def arrange(self, setup: Setup) -> None:
        self._require(arranging=True)
        start_in(self.game, self.deployment.reset_options(self.game, self.seat, setup))
        self.setup, self.turn = setup, self.turn + 1
        self._deal()

    def begin(self, stepwise: bool = False) -> list[Frame]:
        self._require(arranging=True)
        self.arranging, self.turn = False, self.turn + 1
        return [] if stepwise else self.play_on()

    def legal(self) -> list[int]:
        return [] if self.arranging or self.thinking else legal_actions(self._env.raw_states[0])

    def moves(self) -> dict[int, list[int]]:
        """Each movable piece's destinations, so that a person can look before picking."""
        if not self._picking():
            return {}
        return {pick: legal_actions(self._after(pick)[0]) for pick in self.legal()}

    def _picking(self) -> bool:
        return self.presenter.is_picking(self.view)

    def _after(self, pick: int) -> Array:
        """A pick moves nothing, so it shows nothing."""
        states = self._env.raw_states.copy()
        self.game.loops.play_one(states, pick)
        return states

    def act(self, actions: Sequence[int], stepwise: bool = False) -> list[Frame]:
        """Play a decision, or both halves of a move, and then the opponents. Or change nothing.

        If `stepwise`, it stops as soon as there is something to show, and `play_on` goes on.
        """
        self._require_turn()
        wanted, states = 2 if self._picking() else 1, self._env.raw_states
        for index, action in enumerate(actions[:wanted]):
            states = self._after(actions[0]) if index else states
            if action not in legal_actions(states[0]):
                raise InputError(why_not(self.game, states[0], action))
        if len(actions) != wanted:
            raise InputError(
                "a move is a piece and a destination" if wanted == 2 else "give one action"
            )
        for action in actions:
            self._play(action)
        self.turn += 1
        frames = self._frame()
        return frames if frames and stepwise else frames + self.play_on(stepwise)

    def _play(self, action: int) -> None:
        env = self._env
        if self.presenter.may_take_back(self.view, action):
            self._earlier.append((env.raw_states.copy(), env.log.copy(), len(self.log)))
        else:
            self._earlier = []
        env.step(action)

    @property
    def may_take_back(self) -> bool:
        return bool(self._earlier) and not self.over

    def take_back(self) -> None:
        self._require_turn()
        if not self._earlier:
            raise InputError("there is nothing to take back")
        states, history, lines = self._earlier.pop()
        self._env.adopt(states, history)
        self.view, self.log, self.turn = self._look(), self.log[:lines], self.turn + 1

    def guess(self, post: int, guess: Guess) -> None:
        self._require(arranging=False)
        found = self.guesses | {post: self.presenter.checked_guess(self.view, post, guess)}
        self.guesses = {post: each for post, each in found.items() if each}

    def proof(self, post: int) -> list[str]:
        return self.presenter.proof(self._env.raw_states[0]["seats"][self.seat], self.view, post)

    def resign(self) -> list[Frame]:
        self._require_turn()
        self._env.resign(self.names)
        self.turn += 1
        return self._frame()

    def play_on(self, stepwise: bool = False) -> list[Frame]:
        """The opponents' moves up to the person's turn, or if `stepwise` only the next one."""
        frames: list[Frame] = []
        env, move_begun = self._env, False
        while self.thinking and not (stepwise and frames):
            agent, unseen = (
                self._agents[env.actor()],
                self.game.unseen(env.raw_states[0], self.seat),
            )
            secret, move_begun = unseen and not move_begun, not unseen
            if secret:  # Without its search, so that a short pause can cover it.
                agent = unaided(agent)
            if agent.wants_history:
                agent._histories = {env.game_id: env.log}
            try:
                with self._cover.timing(secret) if agent is unaided(agent) else _UNTIMED:
                    env.step(agent._choose(self.game, env.raw_states, FIRST_GAME, FIRST_GAME)[0])
            except InputError as error:  # Only to the console: it may name the agent's cards.
                print(f"Error: {error}; it forfeits.", file=sys.stderr)
                env.resign(self.names)
            frames += self._frame()
        return frames

    def _frame(self, live: bool = True) -> list[Frame]:
        """None while the other side is deciding in secret: their number would betray it (J19)."""
        if not self.over and self.game.unseen(self._env.raw_states[0], self.seat):
            return []
        before, self.view = self.view, self._look()
        if live and self.presenter.may_hide_a_choice(before, self.view):
            self._cover.wait()
        self.guesses = self.presenter.follow(self.guesses, before, self.view)
        self.log += (lines := self.presenter.log(before, self.view))
        if self.over:
            self._on_end(self.record())
        return [Frame(self.view, lines)]

    def record(self) -> GameRecord:
        if not self.over:
            raise InputError("the game is not over, and its record holds secrets")
        return GameRecord.of(self._env, self.names)

    def record_so_far(self) -> GameRecord:
        """It holds secrets too, so show only this seat's views of it."""
        self._require(arranging=False)
        opening = np.frombuffer(self._env.log.start, self.game.state_dtype)[0]
        start, rules = self.game.start_of(opening), self.game.options.model_dump()
        return GameRecord(self.game.name, rules, start, self.names, self.actions.copy(), [])

    def hint(self, anyway: bool = False) -> dict[str, Any]:
        """From the first opponent that has a network, or else from `pretrained`.

        A recurrent one has no memory of this seat's game.
        """
        self._require_turn()
        if self.presenter.hint_spoils(self.game) and not anyway:
            raise InputError(
                "a hint would work out for you whether the court contradicts itself, which R12 "
                "leaves to the players; `hint anyway` gives one"
            )
        networks = [
            at
            for at, each in self._agents.items()
            if isinstance(unaided(each), NeuralAgent) and not each.remembers
        ]
        adviser: Any = unaided(self._agents[networks[0]]) if networks else load(PRETRAINED)
        name = self.names[networks[0]] if networks else PRETRAINED
        after = self._after if self._picking() else None
        return {"agent": name} | advice.hint(adviser, self._env, after)

    def _require_turn(self) -> None:
        self._require(arranging=False)
        if self.thinking:
            raise InputError("it is not your turn")

    def _require(self, arranging: bool) -> None:
        if self.over:
            raise InputError("the game is over")
        if self.arranging != arranging:
            raise InputError("the battle has begun" if arranging else "finish setting up first")
