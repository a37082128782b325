"""Junqi's plans for search. A plan is a whole move: the piece and its destination."""

from typing import Annotated

import numpy as np

from hiddenranks.agents import _junqi as script
from hiddenranks.agents import _race as racing
from hiddenranks.agents._junqi_rollout import Plans
from hiddenranks.envs import _bits as bits
from hiddenranks.envs._intrinsics import scratch
from hiddenranks.envs._kernel import kernel
from hiddenranks.envs._records import NOBODY, Array, Float, Record, dtype_of
from hiddenranks.envs.junqi import _knowledge as knowledge
from hiddenranks.envs.junqi import _moves as moves
from hiddenranks.envs.junqi import _survey as maps
from hiddenranks.envs.junqi import _view as view
from hiddenranks.envs.junqi._pieces import FLAG, HIDDEN_ARM, ROCK
from hiddenranks.envs.junqi._state import MOVE, PASSED, PICK, State, Table, View

ROLLOUTS = 1500

_ROOM = 24
_AGGRESSION = 0.0
_GUARD = 0.3
_RECKLESSNESS = 1.0
_CAUTION = 0.2
_HUNT = 0.05
_ADVANCE = 0.02
_HASTE = 1.0


def _style(**changes: float) -> Array:
    style = np.zeros(1, script.STYLE)
    for field, value in {**script.STYLES["heuristic"], **changes}.items():
        style[field] = value
    return style


# The script picks the candidates, with more taste for attacks since the rollouts will vet them.
_SCOUT = _style(aggression=0.2, caution=0.5)
# It also says what a quiet move is worth beyond the fights that the rollouts see.
_POSITIONAL = _style(caution=_CAUTION, hunt=_HUNT, advance=_ADVANCE, guard=_GUARD)


@kernel
def propose(
    table: Table, me: View, legal: Array, dice: int, race: racing.Race, plans: Plans
) -> None:
    if me.phase > MOVE:  # Short rollouts cannot see what a placement or a promotion is worth.
        racing.enter(race, _ROOM, script.choose(_SCOUT[0], table, me, legal, dice), 0.0, 0.0)
        return
    attack_rate = (table.attacks[1 - me.side] + 1) / (table.moves / 2 + 3)
    plans.recklessness = _RECKLESSNESS * attack_rate**2

    survey, pieces, found = scratch(maps.SURVEY), scratch(moves.POSTS), scratch(moves.POSTS)
    maps.survey(table, me, survey)
    if script._urgency(table, me) > script._PRESSED:
        maps.aim_at_sitting_targets(table, me, survey)
    # Both halves of a move draw up the same list, so a piece goes where it was picked to go.
    bits.clear(pieces.bits)
    moves.add_movable(table, me, pieces.bits)
    for source in pieces.list[: bits.list_members(pieces.bits, pieces.list)]:
        for target in found.list[: moves.list_destinations(table, me, source, found)]:
            whim = 0.002 * bits.fraction(bits.mix(table.story, source + 512 * target))
            promise = script._move(_SCOUT[0], table, me, survey, source, target) + whim
            action = source if me.phase == PICK else target
            if me.phase == MOVE and source != me.picked:
                continue
            slot = racing.enter(race, _ROOM if me.phase == PICK else 6, action, promise, 0.0)
            if slot != NOBODY:
                plans.source[slot], plans.target[slot] = source, target
                race.head_start[slot] = _head_start(table, me, survey, source, target) + whim


@kernel
def _head_start(table: Table, me: View, survey: maps.Survey, source: int, target: int) -> float:
    if not me.enemy[target]:
        return script._move(_POSITIONAL[0], table, me, survey, source, target)
    intrusion = max(script._NEAR_HOME + 1 - survey.to_home[target], 0)
    return float(_AGGRESSION + _HASTE * script._urgency(table, me) + _GUARD / 2 * intrusion)
