"""The log, in English and Chinese. It compares two views, so it can tell only what they show."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hiddenranks.envs.game import View
from hiddenranks.envs.junqi.board import post_name
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES
from hiddenranks.envs.republic.cards import OFFICES, ORDINARY, PAY, card_name


class Words(NamedTuple):
    en: str
    zh: str

    def fill(self, **parts: "Words | int | str") -> "Words":
        return Words(
            *(
                text.format_map({k: v[at] if isinstance(v, Words) else v for k, v in parts.items()})
                for at, text in enumerate(self)
            )
        )

    def sentence(self, **parts: "Words | int | str") -> "Words":
        en, zh = self.fill(**parts)
        return Words(en[0].upper() + en[1:], zh)


def _named(english: Sequence[str], chinese: str) -> dict[str, Words]:
    pairs = zip(english, chinese.split(), strict=True)
    return {name: Words(name.replace("_", " "), zh) for name, zh in pairs}


OFFICE_WORDS = _named(OFFICES, "国王 王后 领主 主教 骑士 士兵")
ARM_WORDS = _named(ARM_NAMES, "石头 剪刀 布")
KIND_WORDS = _named(
    KIND_NAMES, "工兵 排长 连长 营长 团长 旅长 师长 军长 司令 炸弹 可移动军旗 地雷 军旗"
)
_SIDES = _named(("red", "blue"), "红方 蓝方")
_YOU = Words("you", "你")
_FIGHTS = {
    "won": Words("and won", "获胜"),
    "lost": Words("and lost", "阵亡"),
    "both": Words("and both died", "同归于尽"),
}
_BALLOTS = {
    None: Words("{who} voted in secret.", "{who}已秘密投票。"),
    "support": Words("{who} voted for.", "{who}投了赞成票。"),
    "oppose": Words("{who} voted against.", "{who}投了反对票。"),
}
_REASONS = {
    "deck": Words("The deck ran out, so the richest won.", "牌堆已抽完，筹码最多者获胜。"),
    "last_player": Words("Everyone else went bankrupt.", "其余玩家均已破产。"),
    "flags": Words("{loser} had no flag left.", "{loser}的军旗已全部失守。"),
    "troops": Words("{loser} had no troops left.", "{loser}已无可战之兵。"),
    "idle": Words(
        "{loser} made {limit} moves without a fight.", "{loser}连续 {limit} 步没有交战。"
    ),
    "no_move": Words("{loser} had no legal move.", "{loser}无棋可走。"),
    "forfeit": Words("{loser} gave the game up.", "{loser}认输了。"),
}


def tell(before: View, after: View) -> list[Words]:
    lines: list[Words] = []
    if after["ending"] != "forfeit":
        lines += (_junqi if after["game"] == "junqi" else _republic)(before, after)
    if after["ending"]:
        lines += [reason(after), result(after)]
    return lines


def result(view: View) -> Words:
    winners = [_player(view, seat) for seat in view["winners"]]
    if len(winners) == 1:
        return Words("{who} won.", "{who}获胜。").sentence(who=winners[0])
    if view["game"] == "junqi":
        return Words("The game is drawn.", "和棋。")
    return Words("{who} shared the win.", "{who}并列获胜。").sentence(who=_joined(winners))


def reason(view: View) -> Words:
    out = view.get("out", [False, False])
    losers = [seat for seat in range(len(out)) if seat not in view["winners"] and not out[seat]]
    loser = _player(view, losers[0]) if losers else Words("each side", "双方")
    if view["ending"] == "idle" and not losers:
        loser = Words("one side", "一方")
    return _REASONS[view["ending"]].sentence(loser=loser, limit=view.get("idle_limit", 0))


def _player(view: View, seat: int) -> Words:
    if seat == view["seat"]:
        return _YOU
    if view["game"] == "junqi":
        return list(_SIDES.values())[seat]
    return Words(f"player {seat}", f"{seat} 号玩家")


def _joined(names: Sequence[Words]) -> Words:
    *first, last = (name.en for name in names)
    english = f"{', '.join(first)} and {last}" if first else last
    return Words(english, "、".join(name.zh for name in names))


def card(number: int) -> Words:
    if number >= ORDINARY:
        return Words("a joker", "王牌")
    return Words(*[card_name(number)[:-1] + "♠♥♦♣"[number // 13]] * 2)


def _republic(before: View, after: View) -> Iterator[Words]:
    who, mover = _player(after, before["asked"]), _player(after, before["mover"])
    money = {"bonus": int(PAY[after["new_row"]]), "fine": before["fine"]}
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
    backers = [_player(after, at) for at, each in enumerate(after["ballots"]) if each == "support"]
    if len(backers) >= before["supporters_needed"]:
        words = Words(
            "The motion carried: {bonus} chips each to {who}.", "弹劾通过：{who}各得 {bonus} 筹码。"
        )
        return words.fill(who=_joined(backers), bonus="{bonus}")
    words = Words(
        "The motion failed with {who} in favour, so {mover} owed {double}.",
        "弹劾未通过（赞成者：{who}），{mover}须付 {double} 筹码。",
    )
    who = _joined(backers) if backers else Words("no one", "无")
    return words.fill(who=who, mover="{mover}", double="{double}")


def _piece(view: View, piece: dict[str, Any]) -> Words:
    side = _SIDES[piece["side"]]
    mine = view["seat"] is not None and side == list(_SIDES.values())[view["seat"]]
    return Words("{owner} {arm}{kind}", "{owner}{arm}{kind}").fill(
        owner=Words("your", "你的") if mine else Words(f"{side.en}'s", f"{side.zh}的"),
        arm=Words("{arm} ", "{arm}").fill(arm=ARM_WORDS[piece["arm"]]) if piece["arm"] else "",
        kind=KIND_WORDS.get(piece["kind"], Words("piece", "棋子")),
    )


def _junqi(before: View, after: View) -> Iterator[Words]:
    if before["deploying"]:
        if not after["deploying"]:
            yield Words("Both armies are in place.", "双方布阵完毕。")
        return
    was, now = ({piece["post"]: piece for piece in each["pieces"]} for each in (before, after))
    if after["moves"] > before["moves"]:
        yield _move(after, was, now)
    for post, old in was.items():
        parts: dict[str, Any] = {
            "piece": _piece(after, old),
            "post": post_name(post, after["width"]),
        }
        if post not in now:
            words = Words(
                "{piece} on {post} stayed too long in camp.",
                "{post} 处{piece}在行营停留过久，被移除。",
            )
            yield words.sentence(**parts)
        elif now[post]["kind"] != old["kind"]:
            words = Words("{piece} on {post} became a {kind}.", "{post} 处{piece}变为{kind}。")
            if old["kind"] is None:
                words = Words(
                    "{piece} on {post} is shown to be a {kind}.", "{post} 处{piece}亮明为{kind}。"
                )
            yield words.sentence(kind=KIND_WORDS[now[post]["kind"]], **parts)


def _move(view: View, was: dict[int, Any], now: dict[int, Any]) -> Words:
    """Tell the last move, and play it on `was`."""
    move = view["last"][-1]
    source, target, fight = move["source"], move["target"], move["fight"]
    mover, defender = was.pop(source), was.pop(target, None)
    if fight != "both":
        survivor = defender if fight == "lost" else mover
        was[target] = survivor | {"arm": now.get(target, survivor)["arm"]}
        mover, defender = (mover, was[target]) if fight == "lost" else (was[target], defender)
    posts = {"source": post_name(source, view["width"]), "target": post_name(target, view["width"])}
    if not fight:
        words = Words("{piece} moved {source} to {target}.", "{piece}从 {source} 走到 {target}。")
        return words.sentence(piece=_piece(view, mover), **posts)
    words = Words(
        "{piece} on {source} attacked {other} on {target}, {fight}.",
        "{piece}从 {source} 进攻 {target} 处{other}，{fight}。",
    )
    return words.sentence(
        piece=_piece(view, mover), other=_piece(view, defender), fight=_FIGHTS[fight], **posts
    )
