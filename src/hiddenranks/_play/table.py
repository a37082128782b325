"""One person's game against agents. Whatever it gives out during the game, that seat knows."""

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hiddenranks._common.errors import AgentError, InputError, whole
from hiddenranks._common.words import Words
from hiddenranks._play import advice
from hiddenranks._play.drafts import Drafts
from hiddenranks._play.opponents import Opponent, Opponents
from hiddenranks._play.presenter import Deployment, Forecast, Guess, Guesses, State, States
from hiddenranks._play.registry import presenter_of
from hiddenranks.envs.actions import legal_actions, why_not
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.starts import start_in

PERSON = "human"
_NO_SETUP = "nobody sets up in this game"


class Frame(NamedTuple):
    """One step for the person to watch: their new view, and what the log says of the change."""

    view: View
    lines: list[Words]


class _Checkpoint(NamedTuple):
    """The game just before an action that may be taken back."""

    states: States
    history: History
    lines_logged: int
    events_logged: int


class Table:
    """A game between one person and agents, from arranging an army to the final record.

    `opponents` take the other seats in order. Those who move first wait for `play_on`. With
    `so_far`, the table resumes a game from those actions. `on_end` gets the finished game's record.
    """

    def __init__(
        self,
        game: Game,
        seat: int,
        opponents: Sequence[Opponent],
        *,
        seed: int,
        on_end: Callable[[GameRecord], None] = lambda record: None,
        setup: Setup | None = None,
        so_far: Sequence[int] | None = None,
    ) -> None:
        self.game = game
        self.seat = whole("seat", seat, 0, game.num_seats - 1)
        self.seed = seed
        self.presenter = presenter_of(game)
        self._on_end = on_end

        seats = range(game.num_seats)
        others = [each for each in seats if each != self.seat]
        if len(opponents) != len(others):
            raise InputError(f"this table needs {len(others)} opponents, not {len(opponents)}")
        self.opponents = Opponents(game, dict(zip(others, opponents, strict=True)), seed)
        self.names = [self.opponents.names.get(each, PERSON) for each in seats]

        self.log: list[Words] = []
        self.turn = 0  # Counts the person's own requests, to tell a stale one.
        self.guesses: Guesses = {}
        self._checkpoints: list[_Checkpoint] = []

        deployment = self.presenter.deployment
        self.arranging = deployment is not None and deployment.by_players(game)
        self._drafts = Drafts(setup) if setup else None
        if deployment and self.arranging and not setup:
            self._drafts = Drafts(deployment.suggested(game, f"{seed} 0", mixed=True))

        self._env = Env(game)
        self._deal()
        if so_far is not None:
            self._resume(so_far)

    def _deal(self) -> None:
        options = None
        if self.setup:
            options = self.deployment.reset_options(self.game, self.seat, self.setup)
        self._env.reset(seed=self.seed, options=options)
        self.view = self._current_view()
        self._events_logged = 1  # A history begins with the opening view.

    def _resume(self, actions: Sequence[int]) -> None:
        self.arranging = False
        for played, action in enumerate(actions, 1):
            self._require_in_play()
            if self.thinking:
                self.opponents.replay(self._env, action)
            else:
                self._play_own(action)
            halfway = not self.over and self.presenter.is_halfway(self._state, self.seat)
            if played == len(actions) or not halfway:
                self._update_view(delayed=False)

    # Where the game stands.

    @property
    def over(self) -> bool:
        return not self._env.in_play

    @property
    def thinking(self) -> bool:
        """Whether an opponent is to move. It is never asked in the middle of a secret choice."""
        return not (self.over or self.arranging) and self._env.actor() != self.seat

    @property
    def actions(self) -> list[int]:
        """Everyone's, so they are secret until the end."""
        return self._env.log.actions

    @property
    def _state(self) -> State:
        state: State = self._env.raw_states[0]
        return state

    @property
    def _picking(self) -> bool:
        return self.presenter.is_picking(self.view)

    def legal(self) -> list[int]:
        """The person's legal actions. There are none while they wait or arrange their army."""
        return [] if self.arranging or self.thinking else legal_actions(self._state)

    def moves(self) -> dict[int, list[int]]:
        """Each movable piece's destinations, so that a person can look before picking."""
        if not self._picking:
            return {}
        return {pick: legal_actions(self._after_pick(pick)[0]) for pick in self.legal()}

    def forecast(self) -> Forecast:
        """What hangs on the decision that the person has now, if any."""
        legal = self.legal()
        if not legal:
            return Forecast([], {})
        return self.presenter.forecast(self.game, self._state["public"], self.view, legal)

    def _after_pick(self, pick: int) -> States:
        """A copy of the game with this piece picked. A pick moves nothing, so it shows nothing."""
        states = self._env.raw_states.copy()
        self.game.loops.play_one(states, pick)
        return states

    def _current_view(self) -> View:
        return self.game.view_from(self._state, self.seat)

    # Arranging an army.

    @property
    def deployment(self) -> Deployment:
        if self.presenter.deployment is None or not (self.setup or self.arranging):
            raise InputError(_NO_SETUP)
        return self.presenter.deployment

    @property
    def drafts(self) -> Drafts:
        if self._drafts is None:
            raise InputError(_NO_SETUP)
        return self._drafts

    @property
    def setup(self) -> Setup | None:
        return self._drafts.current if self._drafts else None

    def suggestion(self, mixed: bool = True) -> Setup:
        """Another set-up than the first, and a different one after each change."""
        return self.deployment.suggested(self.game, f"{self.seed} {self.turn + 1}", mixed)

    def swap(self, first: int, second: int) -> None:
        """Exchange the person's pieces on two posts."""
        self.arrange(self.deployment.swapped(self.drafts.current, self.seat, first, second))

    def arrange(self, setup: Setup) -> None:
        self._require_arranging()
        options = self.deployment.reset_options(self.game, self.seat, setup)
        start_in(self.game, options)  # It refuses an illegal set-up before anything has changed.
        self._redraft(lambda: self.drafts.add(setup))

    def undo(self) -> None:
        """Take back the latest change of the set-up."""
        self._redraft(self.drafts.undo)

    def redo(self) -> None:
        self._redraft(self.drafts.redo)

    def _redraft(self, change: Callable[[], None]) -> None:
        self._require_arranging()
        change()
        self.turn += 1
        self._deal()

    def begin(self, stepwise: bool = False) -> list[Frame]:
        """Start the battle with the current set-up."""
        self._require_arranging()
        self.arranging = False
        self.turn += 1
        return [] if stepwise else self.play_on()

    # Playing.

    def act(self, actions: Sequence[int], stepwise: bool = False) -> list[Frame]:
        """Play a decision, or both halves of a move, and then the opponents. Or change nothing.

        If `stepwise`, it stops as soon as there is something to show, and `play_on` goes on.
        """
        self._require_turn()
        self._require_legal(actions)
        for action in actions:
            self._play_own(action)
        self.turn += 1
        frames = self._update_view()
        if frames and stepwise:
            return frames
        return frames + self.play_on(stepwise)

    def _play_own(self, action: int) -> None:
        env = self._env
        if self.presenter.may_take_back(self.view, action):
            checkpoint = _Checkpoint(
                states=env.raw_states.copy(),
                history=env.log.copy(),
                lines_logged=len(self.log),
                events_logged=self._events_logged,
            )
            self._checkpoints.append(checkpoint)
        else:
            self._checkpoints.clear()
        env.step(action)

    def play_on(self, stepwise: bool = False) -> list[Frame]:
        """The opponents' moves up to the person's turn, or if `stepwise` only the next one."""
        frames: list[Frame] = []
        previous_was_seen = False
        while self.thinking and not (stepwise and frames):
            unseen = self.game.unseen(self._state, self.seat)
            # A pick is always followed by its move, so that decision is no secret.
            secret = unseen and not previous_was_seen
            previous_was_seen = not unseen
            try:
                self.opponents.play(self._env, secret=secret)
            except AgentError as error:  # Only to the console: it may name the agent's cards.
                print(f"Error: {error}; it forfeits.", file=sys.stderr)
                return frames + self.forfeit()
            frames += self._update_view()
        return frames

    def resign(self) -> list[Frame]:
        self._require_turn()
        self.turn += 1
        return self.forfeit()

    def forfeit(self) -> list[Frame]:
        """The seat that is to act gives the game up."""
        self._env.resign(self.names)
        return self._update_view()

    @property
    def may_take_back(self) -> bool:
        return bool(self._checkpoints) and not self.over

    def take_back(self) -> None:
        self._require_turn()
        if not self._checkpoints:
            raise InputError("there is nothing to take back")
        checkpoint = self._checkpoints.pop()
        self._env.adopt(checkpoint.states, checkpoint.history, self._env.memories)
        self.view = self._current_view()
        self.log = self.log[: checkpoint.lines_logged]
        self._events_logged = checkpoint.events_logged
        self.turn += 1

    def _update_view(self, delayed: bool = True) -> list[Frame]:
        """Bring the view, the guesses and the log up to date, and give the frame that shows it.

        There is none while the other side decides in secret: their number would betray it (J19).
        """
        if not self.over and self.game.unseen(self._state, self.seat):
            return []
        before = self.view
        self.view = self._current_view()
        if delayed and self.presenter.may_hide_a_choice(before, self.view):
            self.opponents.delay.wait()
        self.guesses = self.presenter.follow(self.guesses, before, self.view)
        lines = self.presenter.log(before, self.view, self._new_events())
        self.log += lines
        if self.over:
            self._on_end(self.record())
            self.opponents.tell_ending(self._env)
        return [Frame(self.view, lines)]

    def _new_events(self) -> list[Event]:
        """The part of the person's history that the log has yet to tell."""
        events = self._env.log.account(self.game, self.seat).events_from(self._events_logged)
        self._events_logged += len(events)
        return events

    # Help for the person.

    def guess(self, post: int, guess: Guess) -> None:
        """Note what the person takes an enemy piece for. An empty guess removes the note."""
        self._require_begun()
        guesses = self.guesses | {post: self.presenter.checked_guess(self.view, post, guess)}
        self.guesses = {post: each for post, each in guesses.items() if each}

    def proof(self, post: int) -> list[str]:
        """The kinds that an enemy piece can be, by the rules alone."""
        return self.presenter.proof(self._state["seats"][self.seat], self.view, post)

    def hint(self, anyway: bool = False) -> advice.Hint:
        """What a network would play in the person's place."""
        self._require_turn()
        if self.presenter.hint_spoils(self.game) and not anyway:
            raise InputError(
                "a hint would work out for you whether the court contradicts itself, which R12 "
                "leaves to the players; `hint anyway` gives one"
            )
        name, adviser = self.opponents.adviser()
        after_pick = self._after_pick if self._picking else None
        return advice.hint(name, adviser, self._env, after_pick)

    # Records.

    def record(self) -> GameRecord:
        if not self.over:
            raise InputError("the game is not over, and its record holds secrets")
        return GameRecord.of(self._env, self.names)

    def record_so_far(self) -> GameRecord:
        """The record of a game in progress. It holds secrets, so show only this seat's views."""
        self._require_begun()
        opening = np.frombuffer(self._env.log.start, self.game.state_dtype)[0]
        return GameRecord(
            game=self.game.name,
            rules=self.game.options.model_dump(),
            start=self.game.start_of(opening),
            agents=self.names,
            actions=self.actions.copy(),
            rewards=[],
        )

    # Refusals.

    def _require_in_play(self) -> None:
        if self.over:
            raise InputError("the game is over")

    def _require_arranging(self) -> None:
        self._require_in_play()
        if not self.arranging:
            raise InputError("the battle has begun")

    def _require_begun(self) -> None:
        self._require_in_play()
        if self.arranging:
            raise InputError("finish setting up first")

    def _require_turn(self) -> None:
        self._require_begun()
        if self.thinking:
            raise InputError("it is not your turn")

    def _require_legal(self, actions: Sequence[int]) -> None:
        """One legal action, or where the person picks a piece, a legal pick and destination."""
        wanted = 2 if self._picking else 1
        for index, action in enumerate(actions[:wanted]):
            state = self._after_pick(actions[0])[0] if index else self._state
            if action not in legal_actions(state):
                raise InputError(why_not(self.game, state, action))
        if len(actions) != wanted:
            form = "a move is a piece and a destination" if self._picking else "give one action"
            raise InputError(form)
