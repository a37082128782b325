"""Junqi's `features_v2`: each row and the summary of `features_v1`, and then more."""

from typing import Annotated

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import without_lowest
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.choices import pick
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import Lanes, load, packed, store
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record
from hiddenranks.envs.junqi.board import CAMP, COLUMN, HEADQUARTERS, ROW, ROWS
from hiddenranks.envs.junqi.observations import features as first
from hiddenranks.envs.junqi.observations.summary import Summary as FirstSummary
from hiddenranks.envs.junqi.observations.v1 import features as second
from hiddenranks.envs.junqi.observations.v1.bitboards import (
    NARROW,
    WAYS,
    WIDE,
    WIDEST_NARROW,
    Bitboard,
    Grid,
    any_in,
    dtypes_of,
    if_any,
    nearness,
    nearness_of_post,
    of_terrain,
    only,
    reached,
    read,
    size,
    vacant,
    without,
)
from hiddenranks.envs.junqi.observations.v1.relations import (
    RELATIONS,
    STRONG,
    Relations,
    ours,
    relate,
)
from hiddenranks.envs.junqi.observations.v1.summary import Summary as SecondSummary
from hiddenranks.envs.junqi.observations.v2 import fights, raids
from hiddenranks.envs.junqi.observations.v2.fights import WORTH, ByKind
from hiddenranks.envs.junqi.observations.v2.raids import FOES, Foe, Raids
from hiddenranks.envs.junqi.pieces import BOMB, ENGINEER, KINDS, LIEUTENANT, MARSHAL, MINE
from hiddenranks.envs.junqi.state import MOVE, PLACE, Public, Seat
from hiddenranks.envs.layout import ONE, Layout, put, put_steps


class Stance(Layout):
    ODDS = 2, "the chance that its attack on the foe would win, and that the foe would die"
    NEARNESS = 1, "its nearness to the foe"
    WAY = 2, "it stands on the foe's way, and it reaches that"


class Answer(Layout):
    ATTACKS = 1, "it attacks the foe"
    NEARNESS = 1, "the nearness to the foe of where a quiet move ends"
    WAY = 3, "a quiet move ends on the foe's way; in reach of it; in a camp in reach of it"
    ESCAPES = 1, "a quiet move ends where the foe cannot attack"


class Feature(Layout):
    OFFICER = MARSHAL - ENGINEER, "the piece is a lieutenant, a captain, and so on to a marshal"
    RIVALS = 2, "an estimate of the enemies that rank above it, and level with it, / (2 x sectors)"
    STANCES = FOES * Stance.width(), "its stance toward the raider, and then toward the latest"
    HOME_NEAR = 1, "its nearness to the observer's flags, through any pieces"
    FLAG_NEAR = 2, "its nearness to a suspected flag: through any pieces, and round possible mines"
    ROW = ROWS, "the row of the post that the action points at, from the enemy's back row"
    COLUMN = 2, "that post is in a sector's edge column, or in its centre column"
    ANSWERS = (
        FOES * Answer.width(),
        "the move's answer to the raider, and then to the latest. For a pick, these and "
        "`advance` are of any move",
    )
    ADVANCE = 2, "`flag_near` where it ends"
    GAIN = (
        1,
        "the worth that an attack can expect to gain, x 2. For a pick, this and the rest are of "
        "the attack that gains most",
    )
    ODDS = 2, "the chance that it wins, and that it alone dies"
    TARGET_RANK = 2, "the target's least rank, and its mean rank"
    TARGET_BOMB = 1, "the chance that the target is a bomb"
    TARGET_FLIGHTS = 1, "the empty posts that the target reaches / 2"


class Summary(Layout):
    THREATS = FOES * raids.THREAT_WIDTH, "the threat from the raider, and then from the latest"
    INTRUDERS = 3, "the enemies within 2, 3 and 4 moves of its flags, through any pieces, / 2, 4, 8"
    ASSAULT = (
        4,
        "the nearness to a suspected flag of its strong officers, through any pieces and round "
        "possible mines; of its engineers and of its bombs, through any pieces",
    )
    WORTH = (
        3,
        "the worth of its pieces that can move, then an estimate of the enemy's, / (4 x "
        "sectors); and the first less the second, / 2",
    )
    UNRIVALLED = 1, "its officers that probably rank above every enemy / 2"
    ENEMY_CLOCK = 1, "the share of `idle_limit` that the enemy has used"
    OPEN_GATES = (
        6,
        "its gates that no piece of its holds or reaches, / 2: no officer; no brigadier or higher; "
        "no general, marshal or bomb. First those without a mine, and then those with one",
    )
    DECOYS = 1, "its pieces in headquarters that are no flags and have not been revealed, a sector"
    START = 2, "`deployment` is `players`; the game began from a position"
    BEST_GAIN = 1, "the highest `gain` among the rows, or zero"


_FIRST_WIDTH = first.Feature.width() + second.Feature.width()
_FIRST_SUMMARY_WIDTH = FirstSummary.width() + SecondSummary.width()
# The lowest and highest kinds of the guards in `open_gates`.
_GUARDS = np.array([(LIEUTENANT, MARSHAL), (STRONG - 1, MARSHAL), (STRONG + 1, BOMB)])
_INTRUDER_RINGS = Summary.INTRUDERS.size
_PIECE_WIDTH = Feature.ROW.value  # of the features that do not depend on a move
_STANCE_WIDTH = Stance.width()
_ANSWER_WIDTH = Answer.width()


def boxes(num_actions: int) -> dict[str, spaces.Box]:
    rows = first.boxes(num_actions)["observation"].shape[0]
    return {
        "observation": Feature.features_space(rows, first=_FIRST_WIDTH),
        "summary": Summary.features_space(first=_FIRST_SUMMARY_WIDTH),
    }


class _Room(Record):
    targets: Bitboard
    rivals: Annotated[Array, np.int8, KINDS, 2]  # the feature, by the kind of our piece


_ROOM = dtypes_of(_Room)


@kernel
def write(public: Public, me: Seat, actions: Array, rows: Array, summary: Array) -> None:
    first.write(public, me, actions, rows, summary)
    if public.rules.width <= WIDEST_NARROW:
        _write_more(NARROW, public, me, actions, rows, summary)
    else:
        _write_more(WIDE, public, me, actions, rows, summary)


@kernel
def _write_more(
    wide: bool | None, public: Public, me: Seat, actions: Array, rows: Array, summary: Array
) -> None:
    grid = Grid(public.rules.board, wide, scratch(pick(wide, WAYS)))
    relations = scratch(pick(wide, RELATIONS))
    relate(grid, public, me, relations)
    second.write_own(grid, public, me, relations, actions, rows, summary)

    totals = summary[_FIRST_SUMMARY_WIDTH:]
    weights = scratch(fights.BY_KIND)
    found = scratch(pick(wide, raids.RAIDS))
    room = scratch(pick(wide, _ROOM))
    fights.weigh_kinds(public, me, weights)
    raids.find(grid, public, me, relations, weights, found, totals[Summary.THREATS :])
    _count_rivals(public, me, room)
    _summarise(grid, public, me, relations, found, room, totals)
    _describe_home(grid, public, relations, totals)

    for index in range(len(actions)):
        action = actions[index]
        out = rows[index][_FIRST_WIDTH:]
        if action >= public.rules.posts:
            continue
        post = me.picked if me.phase == MOVE else action
        if me.phase == MOVE and index:  # All its rows are about one piece.
            store(out, 0, load(rows[0], _FIRST_WIDTH, _PIECE_WIDTH))
        else:
            _describe_piece(grid, me, found, room, post, out)
        out[Feature.ROW + ROW[grid.board, action]] = ONE
        out[Feature.COLUMN] = ONE * (COLUMN[grid.board, action] % 5 % 4 == 0)
        out[Feature.COLUMN + 1] = ONE * (COLUMN[grid.board, action] % 5 == 2)
        if me.phase > MOVE:
            continue
        ends = only(grid, action) if me.phase == MOVE else second.reach_of(grid, me, post)
        attacks = ends & read(relations.targets)
        _describe_moves(grid, found, attacks, ends & vacant(grid), out)
        if any_in(attacks):
            store(room.targets, 0, attacks)
            _describe_best_attack(grid, public, me, weights, post, room.targets, out)
            totals[Summary.BEST_GAIN] = max(totals[Summary.BEST_GAIN], out[Feature.GAIN])


@inline
def _count_rivals(public: Public, me: Seat, room: _Room) -> None:
    scale = 2 * public.rules.arms * public.rules.copies
    above = 0.0
    room.rivals.fill(0)
    for kind in range(MARSHAL, 0, -1):
        level = max(me.alive[kind], 0)
        put(room.rivals[kind], 0, above / scale)
        put(room.rivals[kind], 1, level / scale)
        above += level


@kernel
def _summarise(
    grid: Grid,
    public: Public,
    me: Seat,
    relations: Relations,
    found: Raids,
    room: _Room,
    out: Array,
) -> None:
    """From `intruders` to `enemy_clock`."""
    pieces = relations.pieces
    movers = read(relations.movers)
    for place in range(_INTRUDER_RINGS):
        intruders = read(pieces.mobile) & read(found.to_home[place + 1])
        put(out, Summary.INTRUDERS + place, size(intruders) / (2 << place))

    strong = movers & ours(pieces, STRONG, MARSHAL)
    out[Summary.ASSAULT] = nearness(found.to_flags, strong)
    out[Summary.ASSAULT + 1] = nearness(found.to_flags_unmined, strong)
    out[Summary.ASSAULT + 2] = nearness(found.to_flags, movers & ours(pieces, ENGINEER, ENGINEER))
    out[Summary.ASSAULT + 3] = nearness(found.to_flags, movers & ours(pieces, BOMB, BOMB))

    own = theirs = 0.0
    unrivalled = 0
    for kind in range(ENGINEER, MINE):
        number = size(movers & ours(pieces, kind, kind))
        own += WORTH[kind] * number
        theirs += WORTH[kind] * max(me.alive[kind], 0)
        rivals = room.rivals[kind, 0] + room.rivals[kind, 1]
        unrivalled += number * (LIEUTENANT <= kind <= MARSHAL and rivals < ONE // 4)
    scale = 4 * public.rules.arms * public.rules.copies
    put(out, Summary.WORTH, own / scale)
    if not public.deploying:
        put(out, Summary.WORTH + 1, theirs / scale)
        put(out, Summary.WORTH + 2, (own - theirs) / 2)
        put(out, Summary.UNRIVALLED, unrivalled / 2)
    put(out, Summary.ENEMY_CLOCK, public.idle[1 - me.side] / public.rules.idle_limit)


@kernel
def _describe_home(grid: Grid, public: Public, relations: Relations, out: Array) -> None:
    """From `open_gates` to `start`."""
    pieces = relations.pieces
    mines = ours(pieces, MINE, MINE)
    for place in range(len(_GUARDS)):
        guards = read(relations.movers) & ours(pieces, _GUARDS[place, 0], _GUARDS[place, 1])
        open_gates = without(read(relations.gates), guards | reached(grid, guards))
        put(out, Summary.OPEN_GATES + place, size(without(open_gates, mines)) / 2)
        put(out, Summary.OPEN_GATES + len(_GUARDS) + place, size(open_gates & mines) / 2)
    decoys = without(ours(pieces, ENGINEER, MINE), read(pieces.revealed))
    sectors = public.rules.arms * public.rules.copies
    put(out, Summary.DECOYS, size(decoys & of_terrain(grid, HEADQUARTERS)) / sectors)
    out[Summary.START] = ONE * public.rules.players_deploy
    out[Summary.START + 1] = ONE * public.from_position


@kernel
def _describe_piece(grid: Grid, me: Seat, found: Raids, room: _Room, post: int, out: Array) -> None:
    kind = me.subject_kind if me.phase == PLACE else me.kind[post]
    row = ROW[grid.board, post]
    column = COLUMN[grid.board, post]
    if LIEUTENANT <= kind <= MARSHAL:
        out[Feature.OFFICER + kind - LIEUTENANT] = ONE
    out[Feature.RIVALS] = room.rivals[kind, 0]
    out[Feature.RIVALS + 1] = room.rivals[kind, 1]
    for number in range(FOES):
        foe = found.foes[number]
        stance = out[Feature.STANCES + number * _STANCE_WIDTH :]
        stance[Stance.ODDS] = foe.odds[me.arm[post], kind, 0]
        stance[Stance.ODDS + 1] = foe.odds[me.arm[post], kind, 1]
        stance[Stance.NEARNESS] = nearness_of_post(foe.rings, row, column)
        stance[Stance.WAY] = ONE * (foe.way[row] >> column & 1)
        stance[Stance.WAY + 1] = ONE * (foe.watch[row] >> column & 1)
    out[Feature.HOME_NEAR] = nearness_of_post(found.to_home, row, column)
    out[Feature.FLAG_NEAR] = nearness_of_post(found.to_flags, row, column)
    out[Feature.FLAG_NEAR + 1] = nearness_of_post(found.to_flags_unmined, row, column)


@inline
def _describe_moves(grid: Grid, found: Raids, attacks: Lanes, quiet: Lanes, out: Array) -> None:
    for number in range(FOES):
        answer = out[Feature.ANSWERS + number * _ANSWER_WIDTH :]
        _describe_answer(grid, found.foes[number], attacks, quiet, answer)
    out[Feature.ADVANCE] = nearness(found.to_flags, attacks | quiet)
    out[Feature.ADVANCE + 1] = nearness(found.to_flags_unmined, attacks | quiet)


@inline
def _describe_answer(grid: Grid, foe: Foe, attacks: Lanes, quiet: Lanes, out: Array) -> None:
    camps = of_terrain(grid, CAMP)
    watching = quiet & read(foe.watch)
    out[Answer.ATTACKS] = if_any(attacks & read(foe.post))
    out[Answer.NEARNESS] = nearness(foe.rings, quiet)
    out[Answer.WAY] = if_any(quiet & read(foe.way))
    out[Answer.WAY + 1] = if_any(watching)
    out[Answer.WAY + 2] = if_any(watching & camps)
    out[Answer.ESCAPES] = if_any(without(quiet, without(read(foe.rings[0]), camps)))


@kernel
def _describe_best_attack(
    grid: Grid, public: Public, me: Seat, weights: ByKind, source: int, targets: Array, out: Array
) -> None:
    """Of several that gain the same, it is the one on the lowest post."""
    kind = me.kind[source]
    guess = scratch(fights.BY_KIND)
    best = -4 * ONE  # below any gain
    chosen = 0
    rows = packed(read(targets) != 0)
    while rows:
        row = lowest(rows)
        rows = without_lowest(rows)
        columns = int(targets[row])
        while columns:
            target = row * public.rules.width + lowest(columns)
            columns = without_lowest(columns)
            fights.guess_kind(me, weights, target, guess)
            win, loss, worth = fights.assess(public, me, me.arm[source], kind, target, guess)
            gain = int(2 * ONE * worth)
            if gain > best:
                best = gain
                chosen = target
                put(out, Feature.ODDS, win)
                put(out, Feature.ODDS + 1, loss)
                put(out, Feature.TARGET_RANK + 1, fights.mean_rank(guess))
                put(out, Feature.TARGET_BOMB, guess.of[BOMB])
    put_steps(out, Feature.GAIN, best)
    put(out, Feature.TARGET_RANK, fights.least_rank(me, chosen))
    flights = size(reached(grid, only(grid, chosen)) & vacant(grid))
    put(out, Feature.TARGET_FLIGHTS, flights / 2)
