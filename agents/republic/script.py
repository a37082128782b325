"""Republic's scripted players. All weigh actions in chips; a style says what else counts.

Fixed amounts of chips here are for the usual pay, and are scaled by `court.pay_level`.
"""

from typing import Annotated

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.loops import ACTION_LIST
from hiddenranks.envs.jit.structs import Bool, Float, Int8, Record, dtype_of
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import JOKERS, KINGS_FOR
from hiddenranks.envs.republic.observations import outlook as ahead
from hiddenranks.envs.republic.state import (
    ACTIONS,
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    FIRST_DISMISSAL,
    IMPEACH,
    OPPOSE,
    REPAIRING,
    SETTLE,
    SUPPORT,
    VOTING,
    Public,
    Seat,
)

_ALWAYS_SUPPORT, _BY_STANDINGS, _ALWAYS_OPPOSE = range(3)
_RUIN = 1000.0  # bankruptcy, in chips
_NEVER = -1e9  # less than any action is worth
_WORTH_A_LOOK = 24  # chips that foresight could make up


class Style(Record):
    """What sets one scripted player apart from the others."""

    random: Bool
    votes: Int8
    nerve: Float  # added to the worth of impeaching
    denial: Float  # the cost of each chip that the next player can expect
    thrift: Float  # the worth of each chip that the remaining hand could earn
    joker: Float  # the worth of keeping a joker


class _Worths(Record):
    of_action: Annotated[Array, np.int32, ACTIONS]  # in whole chips


_WORTHS = dtype_of(_Worths)
_SOUND = {"votes": _BY_STANDINGS, "denial": 0.7, "thrift": 0.5, "joker": 24.0}
STYLES: dict[str, dict[str, float]] = {
    "random": {"random": True},
    "greedy": {"votes": _ALWAYS_SUPPORT, "nerve": _NEVER},
    "heuristic": _SOUND,
    "impeacher": {"votes": _ALWAYS_SUPPORT, "nerve": 40.0},
    "opposer": {"votes": _ALWAYS_OPPOSE, "nerve": _NEVER},
}


@kernel
def choose(style: Style, public: Public, me: Seat, legal: Array, key: int) -> int:
    """The legal action that is worth most in this style. `key` breaks ties."""
    if style.random:
        return bits.any_member(legal, key)
    if public.phase == CHALLENGING:
        return CHALLENGE  # A false challenge costs nothing (R13).
    if public.phase == VOTING:
        return SUPPORT if _supports(style, public, me) else OPPOSE

    listed = scratch(ACTION_LIST)
    board = scratch(ahead.BOARD)
    outlook = scratch(ahead.OUTLOOK)
    actions = listed.actions[: bits.list_members(legal, listed.actions)]
    worths = scratch(_WORTHS).of_action
    ahead.read_board(public, board)
    carries = court.chance_of_carrying(public)
    level = court.pay_level(public.rules)
    richest = _NEVER
    for index in range(len(actions)):
        worths[index] = _money(style, public, me, board, actions[index], carries, level)
        if public.rules.free_row and _is_idle(public, board, actions[index]):
            worths[index] -= 1
        richest = max(richest, worths[index])

    best = 0
    best_worth = 2 * _NEVER
    for index in range(len(actions)):
        worth = worths[index] + 0.01 * prng.uniform(prng.fold_in(key, index))
        if style.denial and worth > richest - level * _WORTH_A_LOOK:
            hand = ahead.imagine_action(outlook, board, public, me, actions[index])[2]
            worth += _prospects(style, public, me, outlook, hand, level)
        elif style.denial:
            continue
        if worth > best_worth:
            best = actions[index]
            best_worth = worth
    return best


@kernel
def _is_idle(public: Public, board: ahead.Board, action: int) -> bool:
    """Whether it dismisses a card that could stay, with no fine to count against that (R17)."""
    if not FIRST_DISMISSAL <= action < SETTLE:
        return False
    card = action - FIRST_DISMISSAL
    repair = ahead.cheapest_repair(board, public.rules, public.new_card, public.new_row)
    return not bits.has(repair, card) and not public.rules.pay[court.row_of(board.rows, card)]


@kernel
def _money(
    style: Style,
    public: Public,
    me: Seat,
    board: ahead.Board,
    action: int,
    carries: float,
    level: float,
) -> float:
    """What the turn brings in after this action, the cheapest repair and the better ending."""
    if action >= SETTLE and not public.kings:
        return _NEVER  # Legal under R12, but someone would challenge.
    if public.phase == APPOINTING:
        card, row = court.appointment(action)
        fine = ahead.least_fine(board, public.rules, card, row)
        bonus = public.rules.pay[row]
        may_impeach = not public.kings & KINGS_FOR[card, row]
    else:
        fine, bonus, _ = ahead.imagine_action(scratch(ahead.OUTLOOK), board, public, me, action)
        may_impeach = action != SETTLE
    if public.phase == REPAIRING:
        return -2.0 * fine

    chips = public.chips[me.number]
    ruin = level * _RUIN
    settled = bonus - fine - ruin * (chips + bonus < fine)
    # A carried motion pays the supporters, which costs as much against them as losing the bonus.
    failed = -2 * fine - ruin * (chips < 2 * fine)
    impeached = carries * -bonus + (1 - carries) * failed + level * style.nerve
    impeached = max(impeached, -ruin)  # With ruin certain, a vote is still a chance.
    if action == IMPEACH:
        return float(impeached)
    return float(max(settled, impeached) if may_impeach else settled)


@kernel
def _prospects(
    style: Style, public: Public, me: Seat, outlook: ahead.Outlook, hand: int, level: float
) -> float:
    ahead.assess(outlook, public, me, hand)
    worth = -style.denial * outlook.next_best
    turns = court.turns_left(public, me.number)
    if turns:
        jokers = min(count(hand & JOKERS), turns)
        worth += style.thrift * outlook.earnings + level * style.joker * jokers
    return worth


@kernel
def _supports(style: Style, public: Public, me: Seat) -> bool:
    if style.votes != _BY_STANDINGS:
        return style.votes == _ALWAYS_SUPPORT
    # Oppose when the fine would hurt the main rival more than the bonus would help.
    mover = public.chips[public.mover]
    main_rival = mover >= court.richest_rival(public, me.number) - court.bonus(public)
    return not (main_rival and min(2 * public.fine, mover) > court.bonus(public))
