"""What settling or a vote would bring, found by having the engine play it out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hiddenranks.envs.game import Game
from hiddenranks.envs.republic.state import (
    FIRST_DISMISSAL,
    IMPEACH,
    OPPOSE,
    SETTLE,
    SUPPORT,
)

_RICH = 30_000  # chips, from which any fine can be paid in full


class Outcome(NamedTuple):
    """What becomes of the mover."""

    change: int  # in chips, whether or not the mover can pay
    chips: int
    bankrupt: bool


class Motion(NamedTuple):
    """How an impeachment can end."""

    supporters_needed: int
    reward: int  # for each supporter, if it carries
    failed: Outcome | None  # With `with_proposer` and two players left, none can fail.


def settlement(game: Game, public: Any) -> Outcome:
    """If the mover settled now. It takes no notice of whether the court allows that yet."""
    return _outcome(game, public, [SETTLE])


def bonus(game: Game, public: Any) -> int:
    """What settling would bring without any fine."""
    unfined = public.copy()
    unfined["fine"] = 0
    return _change(game, unfined, [SETTLE])


def dismissal_costs(game: Game, public: Any, cards: Sequence[int]) -> dict[int, int]:
    """By card, how much dearer it makes settling."""
    now = _change(game, public, [SETTLE])
    return {card: now - _change(game, public, [FIRST_DISMISSAL + card, SETTLE]) for card in cards}


def motion(game: Game, public: Any) -> Motion:
    """The mover's impeachment, whether it is still to be made or is being voted on."""
    mover = int(public["mover"])
    voters = int(public["still_in"]).bit_count() - 1

    def vote(supporters: int) -> list[int]:
        return [IMPEACH] + [SUPPORT] * supporters + [OPPOSE] * (voters - supporters)

    def carries(supporters: int) -> bool:
        after = _after(game, public, vote(supporters))
        return bool(after["carried"][mover] > public["carried"][mover])

    needed = next(filter(carries, range(voters + 1)))
    gains = _after(game, public, vote(voters))["chips"] - public["chips"]
    return Motion(
        supporters_needed=needed,
        reward=int(gains.max()),
        failed=_outcome(game, public, vote(0)) if needed else None,
    )


def _outcome(game: Game, public: Any, actions: list[int]) -> Outcome:
    mover = int(public["mover"])
    after = _after(game, public, actions)
    return Outcome(
        change=_change(game, public, actions),
        chips=int(after["chips"][mover]),
        bankrupt=not int(after["still_in"]) >> mover & 1,
    )


def _change(game: Game, public: Any, actions: list[int]) -> int:
    """In the mover's chips, if it were rich enough to pay in full."""
    mover = int(public["mover"])
    rich = public.copy()
    rich["chips"][mover] = _RICH
    return int(_after(game, rich, actions)["chips"][mover]) - _RICH


def _after(game: Game, public: Any, actions: list[int]) -> Any:
    """They are played in a game without hands or a deck, so no secret can affect the result."""
    states = game.new_states(1)
    states["public"] = public
    for action in actions:
        states["legal"] = -1  # every action
        game.loops.play_one(states, action)
    return states[0]["public"]
