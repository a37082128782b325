"""Republic's scripted players. All weigh actions in chips; a style says what else counts."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.loops import ACTION_LIST
from hiddenranks.envs.jit.structs import Bool, Float, Int8, Record
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import JOKERS, KNIGHT, PAY, ROWS
from hiddenranks.envs.republic.observations import outlook as ahead
from hiddenranks.envs.republic.state import (
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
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
_NEVER = -4 * _RUIN
_WORTH_A_LOOK = 24  # chips that foresight could make up


class Style(Record):
    """What sets one scripted player apart from the others."""

    random: Bool
    votes: Int8
    nerve: Float  # added to the worth of impeaching
    denial: Float  # the cost of each chip that the next player can expect
    thrift: Float  # the worth of each chip that the remaining hand could earn
    joker: Float  # the worth of keeping a joker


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
    worths = scratch(ACTION_LIST).actions
    ahead.read_board(public, board)
    carries = court.chance_of_carrying(public)
    richest = _NEVER
    for index in range(len(actions)):
        worths[index] = _money(style, public, me, board, actions[index], carries)
        richest = max(richest, worths[index])

    best = 0
    best_worth = 2 * _NEVER
    for index in range(len(actions)):
        worth = worths[index] + 0.01 * prng.uniform(prng.fold_in(key, index))
        if style.denial and worth > richest - _WORTH_A_LOOK:
            hand = ahead.imagine_action(outlook, board, public, me, actions[index])[2]
            worth += _prospects(style, public, me, outlook, hand)
        elif style.denial:
            continue
        if worth > best_worth:
            best = actions[index]
            best_worth = worth
    return best


@kernel
def _money(
    style: Style, public: Public, me: Seat, board: ahead.Board, action: int, carries: float
) -> float:
    """What the turn brings in after this action, the cheapest repair and the better ending."""
    if action >= SETTLE and not public.kings:
        return _NEVER  # Legal under R12, but someone would challenge.
    if public.phase == APPOINTING:
        fine = ahead.cheapest_repair(board, public, action // ROWS, action % ROWS)[0]
        bonus = PAY[action % ROWS]
    else:
        fine, bonus, _ = ahead.imagine_action(scratch(ahead.OUTLOOK), board, public, me, action)
    if public.phase == REPAIRING:
        return -2.0 * fine

    chips = public.chips[me.number]
    settled = bonus - fine - _RUIN * (chips + bonus < fine)
    # A carried motion pays the supporters, which costs as much against them as losing the bonus.
    failed = -2 * fine - _RUIN * (chips < 2 * fine)
    impeached = carries * -bonus + (1 - carries) * failed + style.nerve
    impeached = max(impeached, -_RUIN)  # With ruin certain, a vote is still a chance.
    if action == IMPEACH:
        return float(impeached)
    return float(settled if action == SETTLE or fine == 0 else max(settled, impeached))


@kernel
def _prospects(style: Style, public: Public, me: Seat, outlook: ahead.Outlook, hand: int) -> float:
    ahead.assess(outlook, public, me, hand)
    worth = -style.denial * outlook.next_best
    turns = court.turns_left(public, me.number)
    if turns:
        earnings = 0
        for row in range(KNIGHT):
            earnings = max(earnings, outlook.own_net[row])
        worth += style.thrift * earnings + style.joker * min(count(hand & JOKERS), turns)
    return worth


@kernel
def _supports(style: Style, public: Public, me: Seat) -> bool:
    if style.votes != _BY_STANDINGS:
        return style.votes == _ALWAYS_SUPPORT
    # Oppose when the fine would hurt the main rival more than the bonus would help.
    mover = public.chips[public.mover]
    main_rival = mover >= court.richest_rival(public, me.number) - PAY[public.new_row]
    return not (main_rival and min(2 * public.fine, mover) > PAY[public.new_row])
