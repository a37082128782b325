"""The description of a game at a person's table. The terminal and the page know no other."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hiddenranks._common.errors import InputError
from hiddenranks._common.words import Words, joined
from hiddenranks.envs.game import Game
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.parts.base import Event, View

State: TypeAlias = np.record  # one record of `Game.state_dtype`, secrets and all
States: TypeAlias = NDArray[np.record]  # [1]: a batch of one such record, as kernels take it
SeatRecord: TypeAlias = np.record  # the part of a state that only one seat knows
Guess: TypeAlias = dict[str, str | None]  # an enemy piece's "arm" and "kind"
Guesses: TypeAlias = dict[int, Guess]  # by post

_NO_PIECES = "this game has no pieces to guess at"
_WON = Words("{who} won.", "{who}获胜。")
_FORFEIT = Words("{loser} gave the game up.", "{loser}认输了。")


class Forecast(NamedTuple):
    """What hangs on the person's decision."""

    lines: list[Words]
    figures: dict[str, Any]  # for the page to lay out


class Deployment(Protocol):
    """How a person sets an army up, in a game that has one. A module of functions meets it."""

    def has_arms(self, game: Game) -> bool: ...

    def by_players(self, game: Game) -> bool:
        """Whether setting up is part of the game under these rules."""

    def suggested(self, game: Game, key: str, mixed: bool) -> Setup: ...

    def swapped(self, setup: Setup, seat: int, first: int, second: int) -> Setup: ...

    def read(self, game: Game, paths: Sequence[str | Path]) -> Setup: ...

    def uploaded(self, game: Game, contents: list[bytes], arms: list[str] | None) -> Setup: ...

    def posts(self, view: View, words: list[str]) -> list[int]:
        """The posts that a person typed."""

    def reset_options(self, game: Game, seat: int, setup: Setup) -> dict[str, Any]: ...


class Presenter(ABC):
    """Puts one game into words, and says how a person plays it.

    In play it is given only what the person's seat knows, so it cannot tell them anything else.
    """

    reasons: ClassVar[Mapping[str, Words]]  # by ending, but for a forfeit
    shared_win: ClassVar[Words] = Words("{who} shared the win.", "{who}并列获胜。")
    deployment: ClassVar[Deployment | None] = None
    # For the page.
    port: ClassVar[int] = 8700  # the first that its server tries
    names: ClassVar[Mapping[str, Mapping[str, Words]]] = {}  # lists of the game's own terms
    page_rules: ClassVar[Mapping[str, Any]] = {}  # in place of the rulebook's defaults
    other_rules: ClassVar[Mapping[str, Any]] = {}  # under which agents need more code compiled

    @abstractmethod
    def story(self, before: View, after: View, events: list[Event]) -> Iterable[Words]:
        """What happened between two views. `events` are that part of the viewer's history."""

    @abstractmethod
    def reason_parts(self, view: View) -> dict[str, Words | int]:
        """What fills in the reason for an ending: at least `loser`, for a forfeit."""

    @abstractmethod
    def who(self, view: View, seat: int) -> Words:
        """A seat, as the log names it."""

    def is_picking(self, view: View) -> bool:
        """Whether the next decision only picks a piece, so that a move is it and the one after."""
        return False

    def is_halfway(self, state: State, seat: int | None) -> bool:
        """Whether a review, from this seat or the referee's, passes over this moment."""
        return False

    def clock(self, state: State, moments: int) -> int:
        """A count that is the same for every viewer. `moments` came before this one."""
        return moments

    def board(self, view: View) -> dict[str, Any] | None:
        """What the page draws once a game."""
        return None

    def may_hide_a_choice(self, before: View, after: View) -> bool:
        """Whether an opponent may have made a secret choice between two views."""
        return False

    def hint_spoils(self, game: Game) -> bool:
        """Whether a network's advice would do something that these rules leave to the player."""
        return False

    def may_take_back(self, view: View, action: int) -> bool:
        """Whether this decision commits the person to nothing, and shows them nothing new."""
        return False

    def follow(self, guesses: Guesses, before: View, after: View) -> Guesses:
        """The person's guesses at enemy pieces, by post, moved along with those."""
        return guesses

    def checked_guess(self, view: View, post: int, guess: Guess) -> Guess:
        raise InputError(_NO_PIECES)

    def proof(self, me: SeatRecord, view: View, post: int) -> list[str]:
        """The kinds that an enemy piece can be. `me` is the seat's own record."""
        raise InputError(_NO_PIECES)

    def aids(self, game: Game, view: View, legal: list[int]) -> dict[str, Any]:
        """Arithmetic that the page does for the person."""
        return {}

    def forecast(self, game: Game, public: Any, view: View, legal: list[int]) -> Forecast:
        """For a person who has these legal actions. `public` is the state's public record."""
        return Forecast([], {})

    def presets(self) -> dict[str, dict[str, Any]]:
        """The rules that each preset sets, for the lobby."""
        return {}

    def log(self, before: View, after: View, events: list[Event]) -> list[Words]:
        lines = [] if after["ending"] == "forfeit" else list(self.story(before, after, events))
        if after["ending"]:
            lines += [self.reason(after), self.result(after)]
        return lines

    def reason(self, view: View) -> Words:
        words = _FORFEIT if view["ending"] == "forfeit" else self.reasons[view["ending"]]
        return words.sentence(**self.reason_parts(view))

    def result(self, view: View) -> Words:
        winners = [self.who(view, seat) for seat in view["winners"]]
        words = _WON if len(winners) == 1 else self.shared_win
        return words.sentence(who=joined(winners))
