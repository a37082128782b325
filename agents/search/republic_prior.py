"""Republic's plans for search. A plan is a whole turn: appointment, dismissals and ending."""

from hiddenranks.agents.search import halving as racing
from hiddenranks.agents.search import republic_rollout as rollout
from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.vectors import bits_below, count, least_where, lowest, scratch
from hiddenranks.envs.jit.loops import ACTION_LIST
from hiddenranks.envs.jit.structs import NOBODY, Array
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic import outlook as ahead
from hiddenranks.envs.republic.cards import ALL_KINGS, JOKERS, KINGS_FOR, KNIGHT, PAY, ROWS
from hiddenranks.envs.republic.state import (
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    OPPOSE,
    REPAIRING,
    SUPPORT,
    VOTING,
    Seat,
    Table,
)

ROLLOUTS = 4000

_REPAIRS = 3  # tried for each appointment, cheapest first
# A plan's promise is in chips, weighed much as the scripted players weigh them.
_DENIAL = 0.6
_THRIFT = 0.4
_GAMBLE = 125.0  # the cost of ruin by a failed motion, kept low so that rollouts get to judge it
_WORTH_A_VOTE = 10  # chips that impeaching may seem to lose against settling, and still be tried
_TRUST = 0.001  # of a win, for each chip of promise


@kernel
def propose(
    table: Table, me: Seat, legal: Array, dice: int, race: racing.Race, plans: rollout.Plans
) -> None:
    if table.phase == CHALLENGING:  # A false challenge costs nothing (R13).
        racing.enter(race, racing.SLOTS, CHALLENGE, 0.0, 0.0)
        return
    rollout.weigh_models(table, me.number, plans.models)
    if table.phase == VOTING:
        for vote in (SUPPORT, OPPOSE):
            turn = plans.turns[racing.enter(race, racing.SLOTS, vote, 0.0, 0.0)]
            turn.action, turn.dismissals, turn.impeach = vote, 0, False
        return

    plans.carries, plans.dice = _chance_of_carrying(table, plans.models), dice
    board, actions = scratch(ahead.BOARD), scratch(ACTION_LIST).actions
    ahead.read_board(table, board)
    if table.phase != APPOINTING:
        _propose_repairs(table, me, board, NOBODY, race, plans)
        return
    outlook = scratch(ahead.OUTLOOK)
    for action in actions[: bits.list_members(legal, actions)]:
        outlook.board = board
        after = outlook.board
        after.rows[action % ROWS] |= 1 << action // ROWS
        ahead.charge(after, action // ROWS, action % ROWS, PAY[action % ROWS])
        _propose_repairs(table, me, after, action, race, plans)


@kernel
def _propose_repairs(
    table: Table, me: Seat, board: ahead.Board, action: int, race: racing.Race, plans: rollout.Plans
) -> None:
    """The cheapest ways to make `board` consistent, each also with further dismissals.

    `action` is the appointment that `board` shows, or NOBODY if that has been played.
    """
    card = table.new_card if action == NOBODY else action // ROWS
    row = table.new_row if action == NOBODY else action % ROWS
    if action != NOBODY and table.kings & KINGS_FOR[card, row] and not table.rules.challenges:
        _propose_endings(table, me, board, action, 0, race, plans)  # R6
        return
    protected = 0 if table.rules.dismiss_new_card else 1 << card
    kings = ALL_KINGS if table.rules.dismiss_new_card else KINGS_FOR[card, row]
    for _ in range(_REPAIRS):
        if not kings:
            break
        cheapest = kings & bits_below(board.fines, least_where(board.fines, kings) + 1)
        gone = ahead.clashing(board, lowest(cheapest))
        kings &= ~_kings_against_all(board, gone)
        _propose_endings(table, me, board, action, gone, race, plans)
        # Dismissing more can close a row to the next player, or open one to this hand.
        for each in range(ROWS):
            cards, more = board.rows[each] & ~gone & ~protected, 0
            while cards:
                more, cards = more | 1 << lowest(cards), bits.without_lowest(cards)
                _propose_endings(table, me, board, action, gone | more, race, plans)
        rest = court.on_board(board.rows) & ~protected
        if count(rest & ~gone) > 1:
            _propose_endings(table, me, board, action, rest, race, plans)


@kernel
def _kings_against_all(board: ahead.Board, cards: int) -> int:
    """The Kings whose repairs would dismiss all of these cards, and maybe more."""
    kings = ALL_KINGS
    while cards:
        card, cards = lowest(cards), bits.without_lowest(cards)
        kings &= ~KINGS_FOR[card, court.row_of(board.rows, card)]
    return kings


@kernel
def _propose_endings(
    table: Table,
    me: Seat,
    board: ahead.Board,
    action: int,
    gone: int,
    race: racing.Race,
    plans: rollout.Plans,
) -> None:
    """Enter the turn that dismisses `gone` and settles, and the one that impeaches."""
    outlook = scratch(ahead.OUTLOOK)
    outlook.board = board
    fine = table.fine + ahead.remove(outlook.board, gone)
    bonus = PAY[table.new_row if action == NOBODY else action % ROWS]
    hand = me.hand if action == NOBODY else me.hand & ~(1 << action // ROWS)
    prospects, chips = _prospects(table, me, outlook, hand), table.chips[me.number]

    net = -2 * fine if table.phase == REPAIRING else bonus - fine
    settled = net - rollout.RUIN * (chips + net < 0)
    _enter(race, plans, action, gone, False, prospects + settled)
    if fine and table.phase != REPAIRING:
        # A carried motion pays the supporters, which is as bad as losing the bonus.
        failed = -2 * fine - _GAMBLE * (chips < 2 * fine)
        impeached = plans.carries * -bonus + (1 - plans.carries) * failed
        if impeached > settled - _WORTH_A_VOTE:
            _enter(race, plans, action, gone, True, prospects + impeached)


@kernel
def _prospects(table: Table, me: Seat, outlook: ahead.Outlook, hand: int) -> float:
    ahead.assess(outlook, table, me, hand)
    worth, turns = -_DENIAL * outlook.next_best, court.turns_left(table, me.number)
    if turns:
        earnings = 0
        for row in range(KNIGHT):
            earnings = max(earnings, outlook.own_net[row])
        worth += _THRIFT * earnings + rollout.JOKER * min(count(hand & JOKERS), turns)
    return worth


@kernel
def _enter(
    race: racing.Race, plans: rollout.Plans, action: int, gone: int, impeach: bool, promise: float
) -> None:
    for place in range(race.runners):
        turn = plans.turns[race.order[place]]
        if turn.action == action and turn.dismissals == gone and turn.impeach == impeach:
            return
    first = rollout.next_step(gone, impeach) if action == NOBODY else action
    promise += 0.01 * bits.fraction(bits.mix(plans.dice, first))
    slot = racing.enter(race, racing.SLOTS, first, promise, _TRUST * promise)
    if slot != NOBODY:
        turn = plans.turns[slot]
        turn.action, turn.dismissals, turn.impeach = action, gone, impeach


@kernel
def _chance_of_carrying(table: Table, models: rollout.Models) -> float:
    tally = court.NO_VOTERS
    for seat in range(table.rules.num_players):
        if seat != table.mover and bits.has(table.still_in, seat):
            tally = court.add_voter(tally, models.support[seat])
    return tally[court.supporters_needed(table)]
