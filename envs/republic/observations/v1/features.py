"""Republic's `features_v1`: each row and the summary of `features`, and then more.

All of it is a player's own arithmetic on the public board, so `challenges` blanks nothing.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.lanes import load, packed, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record
from hiddenranks.envs.layout import ONE, Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import JOKERS, ROWS
from hiddenranks.envs.republic.observations import features as first
from hiddenranks.envs.republic.observations.features import MOST_LEGAL, PADDED_ROWS
from hiddenranks.envs.republic.observations.foresight import money, repairs
from hiddenranks.envs.republic.observations.foresight.money import Tariff
from hiddenranks.envs.republic.observations.v1 import prospects, replies, standings
from hiddenranks.envs.republic.observations.v1.prospects import Board, Holding, Prospect
from hiddenranks.envs.republic.observations.v1.standings import Race
from hiddenranks.envs.republic.state import (
    APPOINTING,
    CHALLENGING,
    IMPEACH,
    REPAIRING,
    SETTLE,
    SUPPORT,
    VOTING,
    Public,
    Seat,
)

_FORESEEN = 8  # actions
_AT_ONCE = 8  # merits in one comparison
_RUIN, _JOKER = 100, 20  # in an action's merit, as chips at the usual pay


class Feature(Layout):
    PROSPECT = Prospect.width(), "the prospect after this action and the cheapest repair"
    REPLY = replies.WIDTH, "the mean reply to that"
    FORESEEN = 1, "it is among the eight of most `merit`; to any other the board is taken to stay"
    MERIT = 1, "a rough sum of `net` and the prospect, less the highest among the actions, / 32"
    UNSOUND = 1, "it settles or impeaches on an inconsistent board"
    CHANCES = (
        3,
        "the observer's chance after settling; after a motion that all others support; after one "
        "that fails. The last two are zero with no fine",
    )
    CARRIES = 1, "the chance that the motion carries with this ballot, at the voters' rates so far"


class Summary(Layout):
    PROSPECT = (
        Prospect.width() + replies.WIDTH,
        "the `prospect` and `reply` of the action of most `merit`; for a seat that is neither "
        "appointing nor dismissing, those of the board after its cheapest repair",
    )
    NET = 1, "that action's `net` / 32"
    CHANCE = 1, "its chance after settling"
    STANDING = standings.Standing.width(), "the standings"
    JOKER_CHANCE = 1, "the chance that a given rival holds a joker, if players keep them"
    CONSISTENT = 1, "the board is consistent"
    PURGED = 1, "a card has been dismissed since the latest appointment"


class Options(Record):
    """What each legal action would leave."""

    unseen: Holding
    boards: Annotated[Sequence[Board], Board, MOST_LEGAL]
    holdings: Annotated[Sequence[Holding], Holding, MOST_LEGAL]
    hands: Annotated[Array, np.int64, MOST_LEGAL]
    nets: Annotated[Array, np.int64, MOST_LEGAL]  # the change in chips on settling
    rivals: Annotated[Array, np.float64, MOST_LEGAL]  # `prospects.rivals_best`
    merits: Annotated[Array, np.float64, MOST_LEGAL + _AT_ONCE]
    alike: Annotated[Array, np.int64, MOST_LEGAL]  # the first action that leaves the same


OPTIONS = money.dtypes_of(Options)
_PROSPECT_WIDTH = Prospect.width()
_REPLY_WIDTH = replies.WIDTH
_FIRST_WIDTH, _FIRST_SUMMARY_WIDTH = first.Feature.width(), first.Summary.width()
_AHEAD = Summary.PROSPECT.size


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    return {
        "observation": Feature.features_space(PADDED_ROWS, first=_FIRST_WIDTH),
        "summary": Summary.features_space(first=_FIRST_SUMMARY_WIDTH),
    }


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    race = scratch(standings.RACE)
    write_without_fines(public, me, race, actions, rows, summary)
    if not public.rules.usual_pay:
        tariff = Tariff(public.rules, money.IN_CHIPS)
        options = scratch(money.sized(tariff, OPTIONS))
        look_ahead(tariff, public, me, race, options, actions, rows, summary)
    elif repairs.fits_bytes(public):
        in_pairs = Tariff(public.rules, money.IN_PAIRS)
        smaller = scratch(money.sized(in_pairs, OPTIONS))
        look_ahead(in_pairs, public, me, race, smaller, actions, rows, summary)


@inline
def write_without_fines(
    public: Public, me: Seat, race: Race, actions: Array, rows: Array, summary: Array
) -> None:
    """It also fills in `race`."""
    first.write_unstarred(public, me, actions, rows, summary)
    out = summary[_FIRST_SUMMARY_WIDTH:]
    standings.handicap(public, me, race)
    standings.describe(public, me, race, out[Summary.STANDING :])
    put(out, Summary.JOKER_CHANCE, chance_of_joker(public, me))
    out[Summary.CONSISTENT] = ONE * (public.kings != 0)
    out[Summary.PURGED] = ONE * (public.just_dismissed != 0 and public.phase != APPOINTING)
    for index in range(len(actions)):
        unsound = SETTLE <= actions[index] <= IMPEACH and not public.kings
        rows[index, _FIRST_WIDTH + Feature.UNSOUND] = ONE * unsound


@inline
def is_choosing_cards(public: Public, actions: Array) -> bool:
    return len(actions) > 0 and public.phase != VOTING and public.phase != CHALLENGING


@kernel
def look_ahead(
    tariff: Tariff,
    public: Public,
    me: Seat,
    race: Race,
    options: Options,
    actions: Array,
    rows: Array,
    summary: Array,
) -> None:
    """All that needs a fine. If the seat `is_choosing_cards`, it fills in `options`."""
    unseen = options.unseen
    out = summary[_FIRST_SUMMARY_WIDTH:]
    prospects.hold(tariff, court.unseen_cards(public, me), unseen)
    ahead = scratch(money.sized(tariff, first.FORESIGHT))
    first.write_starred(tariff, public, me, actions, ahead, rows, summary)
    if is_choosing_cards(public, actions):
        _weigh_actions(tariff, public, me, race, options, ahead, actions, rows, out)
        return
    _look_on(tariff, public, me, unseen, out)
    for index in range(len(actions) * (public.phase == VOTING)):
        _weigh_ballot(public, me, race, actions[index] == SUPPORT, rows[index][_FIRST_WIDTH:])


@inline
def chance_of_joker(public: Public, me: Seat) -> float:
    """A joker that is not ours is in the deck, or was among the cards that some rival drew."""
    each = (public.drawn - public.rules.left_out) / public.rules.num_players
    elsewhere = each * (public.rules.num_players - 2) + court.cards_left(public)
    jokers = count(court.unseen_cards(public, me) & JOKERS)
    return float(1 - (elsewhere / (elsewhere + each)) ** jokers)


@inline
def _useful_hand(public: Public, me: Seat) -> int:
    return me.hand if court.turns_left(public, me.number) else 0


@kernel
def _look_on(tariff: Tariff, public: Public, me: Seat, unseen: Holding, out: Array) -> None:
    now = scratch(money.sized(tariff, repairs.BOARD))
    board = scratch(money.sized(tariff, prospects.BOARD))
    hand = scratch(money.sized(tariff, prospects.HOLDING))
    if not court.cards_left(public):
        return
    repairs.read_board(tariff, public, now)
    if public.phase == APPOINTING:
        store(board.fines, 0, prospects.read(now.fines))
        store(board.rows, 0, load(public.rows, 0, ROWS))
    else:
        repair = scratch(money.sized(tariff, repairs.REPAIR))
        repairs.plan(tariff, public, now, SETTLE, repair)
        repairs.rows_after(public, repair, board.rows)
        store(board.fines, 0, repairs.fines_after(tariff, now, repair))
    prospects.appraise(tariff, board)
    prospects.hold(tariff, _useful_hand(public, me), hand)
    rivals = prospects.describe(tariff, board, hand, unseen, out)
    joker_chance = chance_of_joker(public, me)
    replies.describe(tariff, board, rivals, hand, unseen, joker_chance, True, out[Feature.REPLY :])


@kernel
def _weigh_ballot(public: Public, me: Seat, race: Race, supports: bool, out: Array) -> None:
    bonus, tally = court.bonus(public), court.add_voter(court.NO_VOTERS, 1.0 * supports)
    put(
        out,
        Feature.CHANCES + 1,
        standings.chance_after(public, me, race, 0, bonus * supports, bonus),
    )
    put(out, Feature.CHANCES + 2, standings.chance_after(public, me, race, -2 * public.fine, 0, 0))
    for seat in range(public.rules.num_players):
        if seat != public.mover and seat != me.number and has(public.still_in, seat):
            tally = court.add_voter(tally, court.support_rate(public, seat))
    put(out, Feature.CARRIES, tally[court.supporters_needed(public)])


@inline
def _first_alike(public: Public, options: Options, index: int) -> int:
    """Settling, impeaching and each dismissal of the cheapest repair all lead to one board."""
    board = options.boards[index]
    for other in range(0 if public.phase == APPOINTING else index):
        differs = options.hands[other] ^ options.hands[index]
        for row in range(ROWS):
            differs |= options.boards[other].rows[row] ^ board.rows[row]
        fines = prospects.read(options.boards[other].fines) != prospects.read(board.fines)
        if not differs | packed(fines):
            return other
    return index


@inline
def _count_better(merits: Array, actions: int, index: int) -> int:
    """Of two actions with equal merits, the earlier counts as the better."""
    if actions <= _FORESEEN:
        return 0
    higher = equal = 0
    for start in range(0, actions, _AT_ONCE):
        others = load(merits, start, _AT_ONCE)
        higher |= packed(others > merits[index]) << start
        equal |= packed(others == merits[index]) << start
    return count(higher & (1 << actions) - 1 | equal & (1 << index) - 1)


@kernel
def _weigh_actions(
    tariff: Tariff,
    public: Public,
    me: Seat,
    race: Race,
    options: Options,
    ahead: first.Foresight,
    actions: Array,
    rows: Array,
    summary: Array,
) -> None:
    unseen = options.unseen
    joker_chance = chance_of_joker(public, me)
    ruin = _RUIN * money.level(tariff)
    joker = _JOKER * money.level(tariff)
    top = 0
    for index in range(len(actions)):
        board = options.boards[index]
        store(board.fines, 0, prospects.read(ahead.fines[index]))
        for row in range(ROWS):
            board.rows[row] = ahead.rows[index, row]
        prospects.appraise(tariff, board)
    for index in range(len(actions)):
        board = options.boards[index]
        repair = ahead.repairs[index]
        out = rows[index][_FIRST_WIDTH:]
        bonus = public.rules.pay[repair.row]
        net = -2 * repair.fine if public.phase == REPAIRING else bonus - repair.fine
        options.nets[index] = net
        put(out, Feature.CHANCES, standings.chance_after(public, me, race, net, 0, 0))
        if repair.fine:
            put(out, Feature.CHANCES + 1, standings.chance_after(public, me, race, 0, 0, bonus))
            failed = standings.chance_after(public, me, race, -2 * repair.fine, 0, 0)
            put(out, Feature.CHANCES + 2, failed)
        merit = net - ruin * (public.chips[me.number] + net < 0) - (actions[index] == IMPEACH)
        options.hands[index] = _useful_hand(public, me) & ~(1 << repair.card)
        if court.cards_left(public):
            alike = options.alike[index] = _first_alike(public, options, index)
            hand = options.holdings[alike]
            if alike == index:
                prospects.hold(tariff, options.hands[index], hand)
                options.rivals[index] = prospects.describe(tariff, board, hand, unseen, out)
            else:
                store(out, 0, load(rows[alike], _FIRST_WIDTH, _PROSPECT_WIDTH))
            merit += out[Prospect.OWN_BEST] / 8 - out[Prospect.RIVAL_BEST] / 4
            offices = prospects.mean_under_possible_kings(board, hand.pay)
            merit += 0.2 * money.unit(tariff) * offices
            merit += joker * count(options.hands[index] & JOKERS)
            merit -= joker * joker_chance * has(board.open_rows, replies.joker_row(tariff))
        options.merits[index] = merit
        top = index if merit > options.merits[top] else top

    for index in range(len(actions)):
        out = rows[index][_FIRST_WIDTH:]
        merit = options.merits[index]
        better = _count_better(options.merits, len(actions), index)
        put(out, Feature.MERIT, (merit - options.merits[top]) / 32)
        out[Feature.FORESEEN] = ONE * (better < _FORESEEN)
        if not court.cards_left(public):
            continue
        alike = options.alike[index]
        reply = out[Feature.REPLY :]
        if alike < index and rows[alike, _FIRST_WIDTH + Feature.FORESEEN] == out[Feature.FORESEEN]:
            store(reply, 0, load(rows[alike], _FIRST_WIDTH + Feature.REPLY, _REPLY_WIDTH))
            continue
        board = options.boards[alike]
        hand = options.holdings[alike]
        rivals = options.rivals[alike]
        replies.describe(
            tariff, board, rivals, hand, unseen, joker_chance, better < _FORESEEN, reply
        )
    for index in range(_AHEAD):
        summary[index] = rows[top, _FIRST_WIDTH + index]
    put(summary, Summary.NET, rows[top, first.Feature.NET] / 32)
    summary[Summary.CHANCE] = rows[top, _FIRST_WIDTH + Feature.CHANCES]
