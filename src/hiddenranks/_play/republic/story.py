"""Republic's log. It is made of a seat's views and history, so it tells only what that knows."""

from collections.abc import Iterator

from hiddenranks._common.words import YOU, Words, joined
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.republic.cards import OFFICES, ORDINARY, card_name
from hiddenranks.envs.republic.text.notation import OFFICE_WORDS

_BALLOTS = {
    None: Words("{who} voted in secret.", "{who}已秘密投票。"),
    "support": Words("{who} voted for.", "{who}投了赞成票。"),
    "oppose": Words("{who} voted against.", "{who}投了反对票。"),
}
_CHALLENGES = {  # by whether it was correct; None is a pass
    True: Words("{who} challenged, rightly.", "{who}提出质疑，质疑成立。"),
    False: Words("{who} challenged, but the court fits.", "{who}提出质疑，但朝廷没有矛盾。"),
    None: Words("{who} did not challenge.", "{who}没有质疑。"),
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


def lines(before: View, after: View, events: list[Event]) -> Iterator[Words]:
    """Every decision is public, so there is one between two views."""
    for event in events:
        if words := _told(event, before, after):
            seat = before["mover"] if event["event"] == "count" else event["seat"]
            yield words.sentence(who=who_is(after, seat))


def _told(event: Event, before: View, after: View) -> Words | None:
    """With a blank for the seat that the event is about. Draws and chips are plain to see."""
    match event["event"]:
        case "appoint":
            return _appointment(after)
        case "dismiss":
            words = Words(
                "{who} dismissed {card}; the fine is {fine}.",
                "{who}罢免了 {card}，罚金累计 {fine}。",
            )
            return words.fill_some(card=card(event["card"]), fine=_fine(after))
        case "settle":
            return _settlement(before)
        case "impeach":
            return Words("{who} put it to a vote.", "{who}发起弹劾，交付表决。")
        case "vote":
            return _BALLOTS[after["ballots"][event["seat"]]]
        case "count":
            return _count(event, before)
        case "challenge" | "pass":
            return _CHALLENGES[event.get("correct")]
        case "bankrupt":
            return Words("{who} went bankrupt.", "{who}破产出局。")
    return None


def _bonus(view: View) -> int:
    return int(view["pay"][view["new_row"]])


def _fine(view: View) -> int:
    """A repair costs double (R14)."""
    return int(2 * view["fine"] if view["phase"] == "repair" else view["fine"])


def _appointment(after: View) -> Words:
    if after["phase"] != "dismiss":
        rest = Words(", for {bonus} chips.", "，获得 {bonus} 筹码。").fill(bonus=_bonus(after))
    elif after["kings"] == []:
        rest = Words(", which contradicts the court.", "，朝廷出现矛盾。")
    else:
        rest = Words(".", "。")
    words = Words("{who} appointed {card} as {office}{rest}", "{who}任命 {card} 为{office}{rest}")
    office = OFFICE_WORDS[OFFICES[after["new_row"]]]
    return words.fill_some(card=card(after["new_card"]), office=office, rest=rest)


def _settlement(before: View) -> Words:
    words = Words(
        "{who} settled: bonus {bonus}, fine {fine}.", "{who}结算：俸禄 {bonus}，罚金 {fine}。"
    )
    if before["phase"] == "repair":
        words = Words("{who} settled the repair: fine {fine}.", "{who}结算修补：罚金 {fine}。")
    return words.fill_some(bonus=_bonus(before), fine=_fine(before))


def _count(event: Event, before: View) -> Words:
    ballots = enumerate(event["ballots"])
    backers = [who_is(before, seat) for seat, ballot in ballots if ballot == "support"]
    names = joined(backers) if backers else Words("no one", "无")
    if event["carried"]:
        words = Words(
            "The motion carried: {bonus} chips each to {backers}.",
            "弹劾通过：{backers}各得 {bonus} 筹码。",
        )
        return words.fill(backers=names, bonus=_bonus(before))
    words = Words(
        "The motion failed with {backers} in favour, so {who} owed {cost}.",
        "弹劾未通过（赞成者：{backers}），{who}须付 {cost} 筹码。",
    )
    return words.fill_some(backers=names, cost=2 * before["fine"])
