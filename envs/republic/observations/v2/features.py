"""Republic's `features_v2`: each row and the summary of `features_v1`, and then more."""

from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.layout import ONE, Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.cards import BISHOP, KING, KNIGHT
from hiddenranks.envs.republic.observations import features as first
from hiddenranks.envs.republic.observations.foresight import money, repairs
from hiddenranks.envs.republic.observations.foresight.money import Tariff
from hiddenranks.envs.republic.observations.v1 import features as second
from hiddenranks.envs.republic.observations.v1 import prospects, standings
from hiddenranks.envs.republic.observations.v1.features import Options
from hiddenranks.envs.republic.observations.v1.prospects import Board, Prospect
from hiddenranks.envs.republic.observations.v1.replies import Reply
from hiddenranks.envs.republic.observations.v1.standings import Race
from hiddenranks.envs.republic.observations.v2 import record
from hiddenranks.envs.republic.state import Public, Seat

_DELAYS = 6  # that are told apart
_LAST_CARDS = 12


class Feature(Layout):
    DELAYS = (
        BISHOP * _DELAYS,
        "for the King, Queen and Lord rows in turn, the prospect's `delay` is 0, 1, and so on to 5 "
        "appointments",
    )
    OWN_TURN = BISHOP, "for each of those, it is one less than the players still in"
    HEIGHTS = KNIGHT, "the cards then in the rows from King to Bishop / 2"
    THREATS = (
        3,
        "the prospect's `rival_best` and the reply's `pay`, times the next player's share of the "
        "rivals' chances; and the reply's `rival_best`, times the share of the player after",
    )
    CHANCES = (
        2,
        "the observer's chance after settling, if those two players earn that much; and if it then "
        "earns the reply's `own_best` too",
    )
    STAYS_AHEAD = (
        2,
        "the chance that one turn on that board leaves the next player with no more chips than the "
        "observer; and that a turn each, for those who have one left, leaves every rival so",
    )


class Summary(Layout):
    BEST = Feature.width(), "those features of the action of most `merit`"
    CARDS_LEFT = _LAST_CARDS, "the cards left to draw are 0, 1, and so on to 11"
    SHARES = (
        2,
        "the next two players' shares of the rivals' chances, or 0 if they have no turn left",
    )
    VOTES = record.Votes.width(), "the voting record"


_WIDTH = Feature.width()
_V1 = first.Feature.width()  # where a row's features of that version begin
_PROSPECT = _V1 + second.Feature.PROSPECT
_REPLY = _V1 + second.Feature.REPLY
_FIRST_WIDTH = _V1 + second.Feature.width()
_FIRST_SUMMARY_WIDTH = first.Summary.width() + second.Summary.width()
_CHIPS = 32 / ONE  # for each step of a feature that is a pay / 32


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    return {
        "observation": Feature.features_space(first.PADDED_ROWS, first=_FIRST_WIDTH),
        "summary": Summary.features_space(first=_FIRST_SUMMARY_WIDTH),
    }


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    race = scratch(standings.RACE)
    second.write_without_fines(public, me, race, actions, rows, summary)
    out = summary[_FIRST_SUMMARY_WIDTH:]
    if court.cards_left(public) < _LAST_CARDS:
        out[Summary.CARDS_LEFT + court.cards_left(public)] = ONE
    shares = _shares(public, me, race)
    put(out, Summary.SHARES, shares[0])
    put(out, Summary.SHARES + 1, shares[1])
    record.describe(public, me, out[Summary.VOTES :])
    if not public.rules.usual_pay:
        _look_ahead(Tariff(public.rules, money.IN_CHIPS), public, me, race, actions, rows, summary)
    elif repairs.fits_bytes(public):
        _look_ahead(Tariff(public.rules, money.IN_PAIRS), public, me, race, actions, rows, summary)


@kernel
def _shares(public: Public, me: Seat, race: Race) -> tuple[float, float]:
    rivals = 1e-300
    for seat in range(public.rules.num_players):
        rivals += race.odds[seat] * (seat != me.number)
    following = court.next_seat(public, me.number)
    after = court.next_seat(public, following)
    return (
        race.odds[following] / rivals * _will_play(public, me, following),
        race.odds[after] / rivals * _will_play(public, me, after),
    )


@inline
def _will_play(public: Public, me: Seat, seat: int) -> bool:
    return seat != me.number and court.turns_left(public, seat) > 0


@kernel
def _look_ahead(
    tariff: Tariff,
    public: Public,
    me: Seat,
    race: Race,
    actions: Array,
    rows: Array,
    summary: Array,
) -> None:
    options = scratch(money.sized(tariff, second.OPTIONS))
    second.look_ahead(tariff, public, me, race, options, actions, rows, summary)
    if not second.is_choosing_cards(public, actions):
        return
    shares = _shares(public, me, race)
    joker_chance = second.chance_of_joker(public, me)
    to_play = 0
    for seat in range(public.rules.num_players):
        to_play |= _will_play(public, me, seat) << seat
    top = 0
    for index in range(len(actions)):
        row = rows[index]
        out = row[_FIRST_WIDTH:]
        _describe_pyramid(public, options.boards[index], out)
        _describe_threats(race, me, shares, options.nets[index], row, out)
        _describe_finish(tariff, public, me, options, index, to_play, joker_chance, out)
        top = index if options.merits[index] > options.merits[top] else top
    for feature in range(_WIDTH):
        summary[_FIRST_SUMMARY_WIDTH + Summary.BEST + feature] = rows[top, _FIRST_WIDTH + feature]


@inline
def _describe_pyramid(public: Public, board: Board, out: Array) -> None:
    for row in range(KING, BISHOP):
        delay = prospects.delay(board, row)
        if delay < _DELAYS:
            out[Feature.DELAYS + row * _DELAYS + delay] = ONE
        out[Feature.OWN_TURN + row] = ONE * (delay == count(public.still_in) - 1)
    for row in range(KNIGHT):
        put(out, Feature.HEIGHTS + row, count(board.rows[row]) / 2)


@inline
def _describe_threats(
    race: Race, me: Seat, shares: tuple[float, float], net: int, row: Array, out: Array
) -> None:
    """`row` has the action's features of `features_v1`."""
    following, after = shares
    next_pay = row[_REPLY + Reply.PAY]
    later_pay = row[_REPLY + Reply.RIVAL_BEST]
    out[Feature.THREATS] = int(following * row[_PROSPECT + Prospect.RIVAL_BEST] + 0.5)
    out[Feature.THREATS + 1] = int(following * next_pay + 0.5)
    out[Feature.THREATS + 2] = int(after * later_pay + 0.5)

    growth = following * (standings.factor(race, _CHIPS * next_pay) - 1)
    growth += after * (standings.factor(race, _CHIPS * later_pay) - 1)
    rivals = race.others * (1 + growth) + 1e-300
    own = race.odds[me.number] * standings.factor(race, net)
    put(out, Feature.CHANCES, own / (own + rivals))
    own *= standings.factor(race, _CHIPS * row[_REPLY + Reply.OWN_BEST])
    put(out, Feature.CHANCES + 1, own / (own + rivals))


@inline
def _describe_finish(
    tariff: Tariff,
    public: Public,
    me: Seat,
    options: Options,
    index: int,
    to_play: int,
    joker_chance: float,
    out: Array,
) -> None:
    """`to_play` are the rivals that have a turn left, as a set."""
    board = options.boards[index]
    nets = prospects.read(board.nets)
    chips = public.chips[me.number] + options.nets[index]
    jokers_pay = money.best_pay(tariff, board.open_rows)
    following = court.next_seat(public, me.number)
    every = 1.0
    for seat in range(public.rules.num_players):
        if seat == me.number or not has(public.still_in, seat):
            continue
        lead = (chips - public.chips[seat]) // money.unit(tariff)
        behind = 1.0 * (lead >= 0)
        if has(to_play, seat) and 0 <= lead < jokers_pay:
            behind = (1 - joker_chance) * (1 - prospects.chance_of(nets > lead, options.unseen))
        every *= behind
        if seat == following:
            put(out, Feature.STAYS_AHEAD, behind)
    put(out, Feature.STAYS_AHEAD + 1, every)
