"""Junqi's log. It compares two views, so it can tell only what they show."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from hiddenranks._common.words import YOU, Words
from hiddenranks.envs.junqi.board import post_name
from hiddenranks.envs.junqi.text.notation import ARM_WORDS, KIND_WORDS, SIDE_WORDS
from hiddenranks.envs.parts.base import View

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
        "{loser} made {limit} moves without a fight.", "{loser}连续 {limit} 步没有交战。"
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
    mine = view["seat"] is not None and side == list(SIDE_WORDS.values())[view["seat"]]
    return Words("{owner} {arm}{kind}", "{owner}{arm}{kind}").fill(
        owner=Words("your", "你的") if mine else Words(f"{side.en}'s", f"{side.zh}的"),
        arm=Words("{arm} ", "{arm}").fill(arm=ARM_WORDS[piece["arm"]]) if piece["arm"] else "",
        kind=KIND_WORDS.get(piece["kind"], Words("piece", "棋子")),
    )


def events(before: View, after: View) -> Iterator[Words]:
    if before["deploying"]:
        if not after["deploying"]:
            yield Words("Both armies are in place.", "双方布阵完毕。")
        return
    was = {piece["post"]: piece for piece in before["pieces"]}
    now = {piece["post"]: piece for piece in after["pieces"]}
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
