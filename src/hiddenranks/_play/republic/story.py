"""Republic's log. It compares two views, so it can tell only what they show."""

from collections.abc import Iterator

from hiddenranks._common.words import YOU, Words, joined
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.republic.cards import OFFICES, ORDINARY, card_name
from hiddenranks.envs.republic.text.notation import OFFICE_WORDS

_BALLOTS = {
    None: Words("{who} voted in secret.", "{who}已秘密投票。"),
    "support": Words("{who} voted for.", "{who}投了赞成票。"),
    "oppose": Words("{who} voted against.", "{who}投了反对票。"),
}


REASONS = {
    "deck": Words("The deck ran out, so the richest won.", "牌堆已抽完，筹码最多者获胜。"),
    "last_player": Words("Everyone else went bankrupt.", "其余玩家均已破产。"),
}


def who_is(view: View, seat: int) -> Words:
    return YOU if seat == view["seat"] else Words(f"player {seat}", f"{seat} 号玩家")


def reason_parts(view: View) -> dict[str, Words | int]:
    losers = [
        seat for seat, out in enumerate(view["out"]) if not out and seat not in view["winners"]
    ]
    # An agent gives up all of its seats together.
    return {"loser": joined([who_is(view, seat) for seat in losers])} if losers else {}


def card(number: int) -> Words:
    if number >= ORDINARY:
        return Words("a joker", "王牌")
    name = card_name(number)[:-1] + "♠♥♦♣"[number // 13]
    return Words(name, name)


def events(before: View, after: View) -> Iterator[Words]:
    who = who_is(after, before["asked"])
    mover = who_is(after, before["mover"])
    money = {"bonus": after["pay"][after["new_row"]], "fine": before["fine"]}
    if before["phase"] == "appoint":
        outcome = Words(", for {bonus} chips.", "，获得 {bonus} 筹码。")
        if after["phase"] == "dismiss":
            clash = Words(", which contradicts the court.", "，朝廷出现矛盾。")
            outcome = clash if after["kings"] == [] else Words(".", "。")
        yield Words(
            "{who} appointed {card} as {office}{rest}", "{who}任命 {card} 为{office}{rest}"
        ).sentence(
            who=who,
            card=card(after["new_card"]),
            office=OFFICE_WORDS[OFFICES[after["new_row"]]],
            rest=outcome.fill(**money),
        )
    elif before["phase"] == "vote":
        yield _BALLOTS[after["ballots"][before["asked"]]].sentence(who=who)
        if after["phase"] != "vote":
            yield _count(before, after).sentence(mover=mover, double=2 * before["fine"], **money)
    elif before["phase"] == "challenge":
        if after["phase"] == "repair":
            yield Words("{who} challenged, rightly.", "{who}提出质疑，质疑成立。").sentence(who=who)
    elif gone := set(after["dismissed"]) - set(before["dismissed"]):
        words = Words(
            "{who} dismissed {card}; the fine is {fine}.", "{who}罢免了 {card}，罚金累计 {fine}。"
        )
        yield words.sentence(who=who, card=card(gone.pop()), fine=after["fine"])
    elif after["phase"] == "vote":
        yield Words("{who} put it to a vote.", "{who}发起弹劾，交付表决。").sentence(who=who)
    elif before["phase"] == "repair":
        words = Words("{who} paid {fine} for the repair.", "{who}为修补支付了 {fine} 筹码。")
        yield words.sentence(who=who, fine=2 * before["fine"])
    else:
        words = Words(
            "{who} settled: bonus {bonus}, fine {fine}.", "{who}结算：俸禄 {bonus}，罚金 {fine}。"
        )
        yield words.sentence(who=who, **money)
    if before["out"] != after["out"]:
        yield Words("{who} went bankrupt.", "{who}破产出局。").sentence(who=mover)


def _count(before: View, after: View) -> Words:
    backers = [who_is(after, at) for at, each in enumerate(after["ballots"]) if each == "support"]
    if len(backers) >= before["supporters_needed"]:
        words = Words(
            "The motion carried: {bonus} chips each to {who}.", "弹劾通过：{who}各得 {bonus} 筹码。"
        )
        return words.fill(who=joined(backers), bonus="{bonus}")
    words = Words(
        "The motion failed with {who} in favour, so {mover} owed {double}.",
        "弹劾未通过（赞成者：{who}），{mover}须付 {double} 筹码。",
    )
    who = joined(backers) if backers else Words("no one", "无")
    return words.fill(who=who, mover="{mover}", double="{double}")
