"""Junqi's log. It is made of a seat's views and history, so it tells only what that knows."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from hiddenranks._common.words import YOU, Words
from hiddenranks.envs.junqi.board import post_name
from hiddenranks.envs.junqi.pieces import SIDE_NAMES
from hiddenranks.envs.junqi.render.view import has_arms
from hiddenranks.envs.junqi.text.notation import ARM_WORDS, KIND_WORDS, SIDE_WORDS
from hiddenranks.envs.parts.base import Event, View

_Piece: TypeAlias = dict[str, Any]  # an entry of a view's "pieces"

_FIGHTS = {
    "won": Words("and won", "获胜"),
    "lost": Words("and lost", "阵亡"),
    "both": Words("and both died", "同归于尽"),
}


REASONS = {
    "flags": Words("{loser} had no flag left.", "{loser}的军旗已全部失守。"),
    "troops": Words("{loser} had no troops left.", "{loser}已无可战之兵。"),
    "idle": Words(
        "{loser} reached the idle limit of {limit} without a fight.",
        "{loser}连续 {limit} 步没有交战。",
    ),
    "no_move": Words("{loser} had no legal move.", "{loser}无棋可走。"),
}


def who_is(view: View, seat: int) -> Words:
    return YOU if seat == view["seat"] else list(SIDE_WORDS.values())[seat]


def reason_parts(view: View) -> dict[str, Words | int]:
    loser = Words("one side", "一方") if view["ending"] == "idle" else Words("each side", "双方")
    if len(view["winners"]) == 1:
        loser = who_is(view, 1 - view["winners"][0])
    return {"loser": loser, "limit": view["idle_limit"]}


def _piece(view: View, piece: _Piece) -> Words:
    side = SIDE_WORDS[piece["side"]]
    is_own = SIDE_NAMES.index(piece["side"]) == view["seat"]
    arm = Words("", "")
    if piece["arm"] and has_arms(view["width"], view["field"]):
        arm = Words("{arm} ", "{arm}").fill(arm=ARM_WORDS[piece["arm"]])
    return Words("{owner} {arm}{kind}", "{owner}{arm}{kind}").fill(
        owner=Words("your", "你的") if is_own else Words(f"{side.en}'s", f"{side.zh}的"),
        arm=arm,
        kind=KIND_WORDS.get(piece["kind"], Words("piece", "棋子")),
    )


def lines(before: View, after: View, events: list[Event]) -> Iterator[Words]:
    choices = [words for event in events if (words := _choice(after, event))]
    if before["deploying"]:
        yield from choices
        if not after["deploying"]:
            yield Words("Both armies are in place.", "双方布阵完毕。")
        return
    was = {piece["post"]: piece for piece in before["pieces"]}
    now = {piece["post"]: piece for piece in after["pieces"]}
    if after["moves"] > before["moves"]:
        yield _move(after, was, now)
    yield from choices
    for post, old in was.items():
        if words := _change(old, now.get(post)):
            yield words.sentence(piece=_piece(after, old), post=post_name(post, after["width"]))


def _choice(view: View, event: Event) -> Words | None:
    """A decision that changes no piece, or that places one. A full army is placed all at once."""
    if event["event"] == "place" and view["field"] != "full":
        words = Words("{who} placed {piece} on {post}.", "{who}把{piece}放在 {post}。")
        words = words.fill_some(
            piece=_piece(view, event), post=post_name(event["post"], view["width"])
        )
    elif event["event"] == "promote" and event["post"] is None:
        words = Words("{who} declined a promotion.", "{who}放弃了晋升。")
    elif event["event"] == "offer" and event["kind"] is None:
        words = Words("{who} declined a conversion.", "{who}放弃了转化。")
    elif event["event"] == "offer":
        words = Words("{who} chose to make a {kind}.", "{who}选择转化出{kind}。")
        words = words.fill_some(kind=KIND_WORDS[event["kind"]])
    else:
        return None
    return words.sentence(who=who_is(view, SIDE_NAMES.index(event["side"])))


def _change(old: _Piece, new: _Piece | None) -> Words | None:
    """What became of a piece that did not die in a fight, with blanks for it and its post."""
    if new is None:
        return Words(
            "{piece} on {post} stayed too long in camp.", "{post} 处{piece}在行营停留过久，被移除。"
        )
    if new["kind"] == old["kind"]:
        return None
    words = Words("{piece} on {post} became a {kind}.", "{post} 处{piece}变为{kind}。")
    if old["kind"] is None:
        words = Words(
            "{piece} on {post} is shown to be a {kind}.", "{post} 处{piece}亮明为{kind}。"
        )
    return words.fill_some(kind=KIND_WORDS[new["kind"]])


def _move(view: View, was: dict[int, _Piece], now: dict[int, _Piece]) -> Words:
    """Tell the last move, and play it on `was`."""
    move = view["last"][-1]
    source = move["source"]
    target = move["target"]
    fight = move["fight"]
    mover = was.pop(source)
    defender = was.pop(target, {})
    if fight != "both":
        survivor = defender if fight == "lost" else mover
        was[target] = survivor | {"arm": now.get(target, survivor)["arm"]}
        if fight == "lost":
            defender = was[target]
        else:
            mover = was[target]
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
