"""What hangs on a person's decision in Republic. Every figure comes from the engine."""

from typing import Any

from hiddenranks._common.words import Words
from hiddenranks._play.presenter import Forecast
from hiddenranks._play.republic.story import who_is
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic.state import FIRST_DISMISSAL, IMPEACH, SETTLE
from hiddenranks.envs.republic.text import stakes

_NOTHING = Words("", "")
_SETTLING = Words("Settling leaves you with {chips}.", "结算后你有 {chips} 筹码。")
_RUINOUS_SETTLING = Words("Settling bankrupts you.", "结算后你将破产。")
_OWN_MOTION = Words(
    "If you impeach, you get no bonus. With at least {needed} in favour you pay no fine, and "
    "each supporter takes {reward}. With fewer, you pay {cost}{ruin}.",
    "发起弹劾则没有俸禄。至少 {needed} 人赞成时你免付罚金，每位赞成者得 {reward}；"
    "否则你须付 {cost}{ruin}。",
)
_OTHERS_MOTION = Words(
    "{who} has impeached. With at least {needed} in favour, each supporter takes {reward}, and "
    "{who} neither gains nor pays. With fewer, {who} pays {cost}{ruin}.",
    "{who}发起弹劾。至少 {needed} 人赞成时，每位赞成者得 {reward}，{who}不得不失；"
    "否则 {who}须付 {cost}{ruin}。",
)
_OWN_SURE_MOTION = Words(
    "An impeachment cannot fail. You would neither gain nor pay, and a supporter takes {reward}.",
    "弹劾必定通过：你不得不失，赞成者得 {reward}。",
)
_OTHERS_SURE_MOTION = Words(
    "{who} has impeached, which cannot fail. If you support it, you take {reward}.",
    "{who}发起弹劾，且必定通过。你若赞成则得 {reward}。",
)


def forecast(game: Game, public: Any, view: View, legal: list[int]) -> Forecast:
    if view["phase"] == "vote":
        return Forecast([_others_motion(stakes.motion(game, public), view)], {})
    if view["phase"] not in ("dismiss", "repair"):
        return Forecast([], {})

    settled = stakes.settlement(game, public)
    lines = []
    if SETTLE in legal:
        lines.append(_settling(settled))
    if IMPEACH in legal:
        lines.append(_own_motion(stakes.motion(game, public)))
    bonus = stakes.bonus(game, public)
    cards = [action - FIRST_DISMISSAL for action in legal if action < SETTLE]
    figures = {
        "bonus": bonus,
        "fine": bonus - settled.change,
        "net": settled.change,
        "bankrupt": settled.bankrupt,
        "costs": stakes.dismissal_costs(game, public, cards),
    }
    return Forecast(lines, figures)


def _settling(settled: stakes.Outcome) -> Words:
    if settled.bankrupt:
        return _RUINOUS_SETTLING
    return _SETTLING.fill(chips=settled.chips)


def _own_motion(motion: stakes.Motion) -> Words:
    if motion.failed is None:
        return _OWN_SURE_MOTION.fill(reward=motion.reward)
    ruin = Words(" and go bankrupt", "，并因此破产") if motion.failed.bankrupt else _NOTHING
    return _OWN_MOTION.fill(**_terms(motion, motion.failed), ruin=ruin)


def _others_motion(motion: stakes.Motion, view: View) -> Words:
    who = who_is(view, view["mover"])
    if motion.failed is None:
        return _OTHERS_SURE_MOTION.sentence(who=who, reward=motion.reward)
    ruin = Words(" and goes bankrupt", "，并因此破产") if motion.failed.bankrupt else _NOTHING
    return _OTHERS_MOTION.sentence(**_terms(motion, motion.failed), who=who, ruin=ruin)


def _terms(motion: stakes.Motion, failed: stakes.Outcome) -> dict[str, Words | int]:
    return {"needed": motion.supporters_needed, "reward": motion.reward, "cost": -failed.change}
