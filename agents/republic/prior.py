"""Republic's plans for search, and their priors. A plan is a whole turn, from card to ending."""

from hiddenranks._common.arrays import Array
from hiddenranks.agents.republic import rollout
from hiddenranks.agents.search import halving
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count, lowest
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.loops import ACTION_LIST
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import ALL_KINGS, JOKERS, KINGS_FOR, ROWS
from hiddenranks.envs.republic.observations import outlook as ahead
from hiddenranks.envs.republic.state import (
    APPOINTING,
    CHALLENGE,
    CHALLENGING,
    OPPOSE,
    REPAIRING,
    SUPPORT,
    VOTING,
    Public,
    Seat,
)

_REPAIRS = 3  # tried for each appointment, cheapest first
# A plan's prior is in chips, weighed much as the scripted players weigh them. Fixed amounts
# are for the usual pay, and are scaled by `plans.level`.
_DENIAL = 0.6
_THRIFT = 0.4
_GAMBLE = 125.0  # the cost of ruin by a failed motion, kept low so that rollouts get to judge it
_WORTH_A_VOTE = 10  # chips that impeaching may seem to lose against settling, and still be tried
_TRUST = 0.001  # of a win, for each chip of prior


@kernel
def propose(
    public: Public, me: Seat, legal: Array, key: int, bracket: halving.Bracket, plans: rollout.Plans
) -> None:
    """Enter the most promising plans in `bracket`, and write what each does to `plans`."""
    if public.phase == CHALLENGING:  # A false challenge costs nothing (R13).
        halving.enter(bracket, halving.SLOTS, CHALLENGE, 0.0, 0.0)
        return
    plans.level = court.pay_level(public.rules)
    rollout.weigh_models(public, me.number, plans.models)
    if public.phase == VOTING:
        for vote in (SUPPORT, OPPOSE):
            turn = plans.turns[halving.enter(bracket, halving.SLOTS, vote, 0.0, 0.0)]
            turn.action = vote
            turn.dismissals = 0
            turn.impeach = False
        return

    plans.carries = _probability_of_carrying(public, plans.models)
    plans.key = key
    board = scratch(ahead.BOARD)
    actions = scratch(ACTION_LIST).actions
    ahead.read_board(public, board)
    if public.phase != APPOINTING:
        _propose_repairs(public, me, board, NOBODY, bracket, plans)
        return
    outlook = scratch(ahead.OUTLOOK)
    num_legal = bits.list_members(legal, actions)
    for action in actions[:num_legal]:
        outlook.board = board
        after = outlook.board
        card = action // ROWS
        row = action % ROWS
        after.rows[row] |= 1 << card
        ahead.charge(after, card, row, public.rules.pay[row])
        _propose_repairs(public, me, after, action, bracket, plans)


@kernel
def _propose_repairs(
    public: Public,
    me: Seat,
    board: ahead.Board,
    action: int,
    bracket: halving.Bracket,
    plans: rollout.Plans,
) -> None:
    """The cheapest ways to make `board` consistent, each also with further dismissals.

    `action` is the appointment that `board` shows, or NOBODY if that has been played.
    """
    card = public.new_card if action == NOBODY else action // ROWS
    row = public.new_row if action == NOBODY else action % ROWS
    if action != NOBODY and public.kings & KINGS_FOR[card, row] and not public.rules.challenges:
        _propose_endings(public, me, board, action, 0, bracket, plans)  # R6
        return
    protected = 0 if public.rules.dismiss_new_card else 1 << card
    kings = ALL_KINGS if public.rules.dismiss_new_card else KINGS_FOR[card, row]
    for _ in range(_REPAIRS):
        if not kings:
            break
        cheapest = ahead.cheapest_kings(board, public.rules, kings)
        gone = ahead.clashing(board, lowest(cheapest))
        kings &= ~_kings_against_all(board, gone)
        _propose_endings(public, me, board, action, gone, bracket, plans)
        # Dismissing more can close a row to the next player, or open one to this hand.
        for each in range(ROWS):
            cards = board.rows[each] & ~gone & ~protected
            more = 0
            while cards:
                more = more | 1 << lowest(cards)
                cards = bits.without_lowest(cards)
                _propose_endings(public, me, board, action, gone | more, bracket, plans)
        rest = court.on_board(board.rows) & ~protected
        if count(rest & ~gone) > 1:
            _propose_endings(public, me, board, action, rest, bracket, plans)


@kernel
def _kings_against_all(board: ahead.Board, cards: int) -> int:
    """The Kings whose repairs would dismiss all of these cards, and maybe more."""
    kings = ALL_KINGS
    while cards:
        card = lowest(cards)
        cards = bits.without_lowest(cards)
        kings &= ~KINGS_FOR[card, court.row_of(board.rows, card)]
    return kings


@kernel
def _propose_endings(
    public: Public,
    me: Seat,
    board: ahead.Board,
    action: int,
    gone: int,
    bracket: halving.Bracket,
    plans: rollout.Plans,
) -> None:
    """Enter the turn that dismisses `gone` and settles, and the one that impeaches."""
    outlook = scratch(ahead.OUTLOOK)
    outlook.board = board
    fine = public.fine + ahead.remove(outlook.board, public.rules, gone)
    bonus = public.rules.pay[public.new_row if action == NOBODY else action % ROWS]
    hand = me.hand if action == NOBODY else me.hand & ~(1 << action // ROWS)
    prospects = _prospects(public, me, outlook, hand, plans.level)
    chips = public.chips[me.number]

    net = -2 * fine if public.phase == REPAIRING else bonus - fine
    settled = net - plans.level * rollout.RUIN * (chips + net < 0)
    _enter(bracket, plans, action, gone, False, prospects + settled)
    if fine and public.phase != REPAIRING:
        # A carried motion pays the supporters, which is as bad as losing the bonus.
        failed = -2 * fine - plans.level * _GAMBLE * (chips < 2 * fine)
        impeached = plans.carries * -bonus + (1 - plans.carries) * failed
        if impeached > settled - plans.level * _WORTH_A_VOTE:
            _enter(bracket, plans, action, gone, True, prospects + impeached)


@kernel
def _prospects(public: Public, me: Seat, outlook: ahead.Outlook, hand: int, level: float) -> float:
    ahead.assess(outlook, public, me, hand)
    worth = -_DENIAL * outlook.next_best
    turns = court.turns_left(public, me.number)
    if turns:
        jokers = min(count(hand & JOKERS), turns)
        worth += _THRIFT * outlook.earnings + level * rollout.JOKER * jokers
    return worth


@kernel
def _enter(
    bracket: halving.Bracket,
    plans: rollout.Plans,
    action: int,
    gone: int,
    impeach: bool,
    prior: float,
) -> None:
    """Enter a turn in the bracket, unless it is there already."""
    for place in range(bracket.survivors):
        turn = plans.turns[bracket.order[place]]
        if turn.action == action and turn.dismissals == gone and turn.impeach == impeach:
            return
    first = rollout.next_step(gone, impeach) if action == NOBODY else action
    prior = prior / plans.level + 0.01 * prng.uniform(prng.fold_in(plans.key, first))
    slot = halving.enter(bracket, halving.SLOTS, first, prior, _TRUST * prior)
    if slot != NOBODY:
        turn = plans.turns[slot]
        turn.action = action
        turn.dismissals = gone
        turn.impeach = impeach


@kernel
def _probability_of_carrying(public: Public, models: rollout.Models) -> float:
    tally = court.NO_VOTERS
    for seat in range(public.rules.num_players):
        if seat != public.mover and bits.has(public.still_in, seat):
            tally = court.add_voter(tally, models.support[seat])
    return tally[court.supporters_needed(public)]
