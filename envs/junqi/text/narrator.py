"""Junqi in sentences, for prompts."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from hiddenranks._common.words import Words
from hiddenranks.envs.junqi.beliefs.knowledge import possible_kinds
from hiddenranks.envs.junqi.board import column_name
from hiddenranks.envs.junqi.options import Options
from hiddenranks.envs.junqi.pieces import (
    ARM_NAMES,
    ARMY,
    ENGINEER,
    KIND_NAMES,
    KINDS,
    MARSHAL,
    RED,
    SIDE_NAMES,
)
from hiddenranks.envs.junqi.render.view import has_arms
from hiddenranks.envs.junqi.state import VICTIM_KIND
from hiddenranks.envs.junqi.text import describing, idleness
from hiddenranks.envs.junqi.text.ground import ground
from hiddenranks.envs.junqi.text.notation import ARM_WORDS, KIND_WORDS, SIDE_WORDS, post_names
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.parts.narrator import Narrator

_Piece: TypeAlias = dict[str, Any]  # an entry of a view's "pieces"

_LISTING_ORDER = (*KIND_NAMES[MARSHAL - 1 :: -1], *KIND_NAMES[MARSHAL:])  # ranks first, downwards
_RANKS = (2 << MARSHAL) - (1 << ENGINEER)  # as a set of kinds
_CONSEQUENCES = "promotion", "conversion", "veteran_promotion", "demotion"
_CONSEQUENCES_OF_ARMS = "counter_promotion", "last_stand"

_MOVES = {  # by whether the move was the seat's own, and its fight
    (True, None): Words("You moved {source} to {target}.", "你从 {source} 走到 {target}。"),
    (True, "won"): Words(
        "You attacked {target} from {source}, and won.", "你从 {source} 进攻 {target}，获胜。"
    ),
    (True, "lost"): Words(
        "You attacked {target} from {source}, and lost.", "你从 {source} 进攻 {target}，落败。"
    ),
    (True, "both"): Words(
        "You attacked {target} from {source}, and both pieces died.",
        "你从 {source} 进攻 {target}，同归于尽。",
    ),
    (False, None): Words(
        "The enemy moved {source} to {target}.", "敌方从 {source} 走到 {target}。"
    ),
    (False, "won"): Words(
        "The enemy attacked {target} from {source}, and took your piece.",
        "敌方从 {source} 进攻 {target}，吃掉了你的棋子。",
    ),
    (False, "lost"): Words(
        "The enemy attacked {target} from {source}, and lost.",
        "敌方从 {source} 进攻 {target}，落败。",
    ),
    (False, "both"): Words(
        "The enemy attacked {target} from {source}, and both pieces died.",
        "敌方从 {source} 进攻 {target}，同归于尽。",
    ),
}
_OWN_EVENTS = {
    "place": Words("You placed your {piece} on {post}.", "你把{piece}放在 {post}。"),
    "change": Words("Your piece on {post} became a {piece}.", "你在 {post} 的棋子变为{piece}。"),
    "removal": Words(
        "Your piece on {post} was removed for staying in camp.",
        "你在 {post} 的棋子在行营停留过久，被移除。",
    ),
    "flag_shown": Words("Your flag on {post} was shown.", "你在 {post} 的军旗已亮明。"),
}
_ENEMY_EVENTS = {
    "removal": Words(
        "The enemy's piece on {post} was removed for staying in camp.",
        "敌方在 {post} 的棋子在行营停留过久，被移除。",
    ),
    "flag_shown": Words("An enemy flag was shown on {post}.", "敌方在 {post} 的军旗已亮明。"),
}
_TASKS = {
    "place": Words("Place your {piece} on a free post.", "请把你的{piece}放到一个空位上。"),
    "promote": Words("Name the {piece} that rises one rank.", "请选择一个{piece}晋升一级。"),
    "offer": Words(
        "You may convert one {piece}. Say what it becomes, or decline.",
        "你可以转化一个{piece}。请选择把它变为什么，或者放弃。",
    ),
    "convert": Words(
        "Name the {piece} that becomes a {becomes}.", "请选择一个{piece}变为{becomes}。"
    ),
    "demote": Words("Name the {piece} that drops one rank.", "请选择一个{piece}降一级。"),
    "last_stand": Words("Name the {piece} that becomes a bomb.", "请选择一个{piece}变为炸弹。"),
}


class JunqiNarrator(Narrator):
    def __init__(self, language: str, options: Options, width: int) -> None:
        super().__init__(language, describing.describe)
        self._options = options
        self._width = width
        self._posts = post_names(width)
        self._ground = ground(width, options.field)
        self._has_arms = has_arms(width, options.field)
        self._arms = {arm: self.say(words) for arm, words in ARM_WORDS.items()}
        self._kinds = {kind: self.say(words) for kind, words in KIND_WORDS.items()}

    def rules(self, typed: bool = True) -> str:
        options = self._options.model_dump()
        counts = dict(zip(KIND_NAMES, ARMY[1:] * self._options.copies, strict=True))
        army = (f"{self._kinds[kind]} {counts[kind]}" for kind in _LISTING_ORDER if counts[kind])
        ends = ((line[0], line[-1]) for line in self._ground.railways)
        lines = (f"{self._posts[first]}-{self._posts[last]}" for first, last in ends)
        consequences = _CONSEQUENCES + _CONSEQUENCES_OF_ARMS * self._has_arms
        return self.rulebook(
            Path(__file__).parent,
            **options,
            typed=typed,
            has_arms=self._has_arms,
            has_consequences=any(options[each] for each in consequences),
            last_column=column_name(self._width - 1),
            crossings=" ".join(map(column_name, self._ground.crossings)),
            railways=" ".join(lines),
            camps=self._named(self._ground.camps),
            headquarters=self._named(self._ground.headquarters),
            army=self.listed(army),
        )

    def tell(self, event: Event, seat: int) -> str:
        kind = event["event"]
        if kind == "battle":
            return self.say(Words("Both armies are in place.", "双方布阵完毕。"))
        if kind == "end":
            return self._ending(event["winners"], seat)
        is_own = event.get("side") == SIDE_NAMES[seat]
        if kind == "move":
            return self._move(event, is_own)
        words = (_OWN_EVENTS if is_own else _ENEMY_EVENTS).get(kind)
        if words is None:  # A choice after a fight shows in the change that it makes.
            return ""
        piece = self._piece(event.get("arm"), event.get("kind"))
        return self.say(words, post=self._posts[event["post"]], piece=piece)

    def _move(self, event: Event, is_own: bool) -> str:
        source = self._posts[event["source"]]
        target = self._posts[event["target"]]
        told = [self.say(_MOVES[is_own, event["fight"]], source=source, target=target)]
        if event["arm"] and self._has_arms:
            words = Words("The survivor is {arm}.", "存活者是{arm}。")
            told.append(self.say(words, arm=self._arms[event["arm"]]))
        return self.paragraph(told)

    def _ending(self, winners: list[int], seat: int) -> str:
        if len(winners) > 1:
            return self.say(Words("The game is drawn.", "和棋。"))
        won = Words("You have won.", "你赢了。")
        return self.say(won if seat in winners else Words("You have lost.", "你输了。"))

    def position(self, view: View, public: Any, me: Any) -> str:
        side = SIDE_NAMES[view["seat"]]
        own = [piece for piece in view["pieces"] if piece["side"] == side]
        enemies = [piece for piece in view["pieces"] if piece["side"] != side]
        who = self.say(Words("You are {side}.", "你是{side}。"), side=self.say(SIDE_WORDS[side]))
        lines = [self.paragraph([who, self._clocks(view)]), *self._own_army(own)]
        lines += self._enemy_army(enemies, view, me)
        if view["losses"]:
            lost = (f"{self._piece(x['arm'], x['kind'])} {x['count']}" for x in view["losses"])
            words = Words("You have lost: {pieces}.", "你已损失：{pieces}。")
            lines.append(self.say(words, pieces=self.listed(lost)))
        return "\n".join(lines)

    def _clocks(self, view: View) -> str:
        if view["deploying"]:
            return ""
        words = Words(
            "It is round {round}. Moves since the last fight: you {own} and the enemy {enemy}, "
            "of {limit}.",
            "现在是第 {round} 轮。上次交战以来，你走了 {own} 步，敌方走了 {enemy} 步，"
            "上限是 {limit} 步。",
        )
        own = view["idle"][view["seat"]]
        enemy = view["idle"][1 - view["seat"]]
        return self.say(words, round=view["round"], own=own, enemy=enemy, limit=view["idle_limit"])

    def _own_army(self, pieces: list[_Piece]) -> list[str]:
        posts: dict[str, dict[str, list[int]]] = {arm: {} for arm in ARM_NAMES}
        for piece in pieces:
            posts[piece["arm"]].setdefault(piece["kind"], []).append(piece["post"])
        lines = [self.say(Words("Your pieces:", "你的棋子："))] if pieces else []
        for arm, by_kind in posts.items():
            kinds = [kind for kind in _LISTING_ORDER if kind in by_kind]
            listed = self.listed(f"{self._kinds[x]} {self._named(by_kind[x])}" for x in kinds)
            if listed:
                lines.append(f"- {self._arms[arm]}: {listed}" if self._has_arms else f"- {listed}")

        if self._has_arms and (shown := [each["post"] for each in pieces if each["revealed"]]):
            words = Words("The enemy knows the arms of: {posts}.", "敌方已知兵种的有：{posts}。")
            lines.append(self.say(words, posts=self._named(shown)))
        camping = Words(
            "Your piece on {post} has used {turns} of its 3 turns in camp.",
            "你在 {post} 的棋子已在行营停留 {turns} 步，满 3 步即被移除。",
        )
        for piece in pieces:
            if turns := piece["camp_turns"]:
                lines.append(self.say(camping, post=self._posts[piece["post"]], turns=turns))
        return lines

    def _enemy_army(self, pieces: list[_Piece], view: View, me: Any) -> list[str]:
        still: list[int] = []
        moved: list[int] = []
        known = []
        for piece in pieces:
            if self._is_known(piece, view, me):
                known.append(f"- {self._posts[piece['post']]}: {self._enemy(piece, view, me)}")
            else:
                (moved if piece["moved"] else still).append(piece["post"])
        lines = [self.say(Words("The enemy's pieces:", "敌方棋子："))] if pieces else []
        for posts, words in (
            (still, Words("- unknown, and not yet moved: {posts}", "- 未知，还没动过：{posts}")),
            (moved, Words("- unknown, and have moved: {posts}", "- 未知，动过：{posts}")),
        ):
            if posts:
                lines.append(self.say(words, posts=self._named(posts)))
        return lines + known

    def _is_known(self, piece: _Piece, view: View, me: Any) -> bool:
        """Whether a fight, a shown flag or a turned corner has told something about it."""
        if piece["revealed"] or piece["kind"]:
            return True
        return piece["moved"] and self._suspects(piece, view, me) == 1 << ENGINEER

    def _suspects(self, piece: _Piece, view: View, me: Any) -> int:
        return int(possible_kinds(int(me["suspects"][self._own_number(piece["post"], view)])))

    def _own_number(self, post: int, view: View) -> int:
        """Between red's numbers for the posts and the seat's own, either way."""
        return post if view["seat"] == RED else len(self._posts) - 1 - post

    def _enemy(self, piece: _Piece, view: View, me: Any) -> str:
        """What the seat knows of one piece."""
        if piece["kind"]:
            return self._piece(piece["arm"], piece["kind"])
        facts = [self._arms[piece["arm"]]] if piece["arm"] and self._has_arms else []
        if victim := int(me["victim"][self._own_number(piece["post"], view)]):
            beaten = self._piece(
                ARM_NAMES[(victim >> 4) - 1], KIND_NAMES[(victim & VICTIM_KIND) - 1]
            )
            facts.append(self.say(Words("beat your {piece}", "胜过你的{piece}"), piece=beaten))
        suspects = self._suspects(piece, view, me)
        if suspects & _RANKS != _RANKS or not facts:  # A list of nearly all would tell nothing.
            words = Words("can be {kinds}", "可能是{kinds}")
            facts.append(self.say(words, kinds=self._kinds_in(suspects)))
        return self.listed(facts)

    def _kinds_in(self, suspects: int) -> str:
        """With a run of ranks as its two ends."""
        kinds = [kind for kind in range(1, KINDS) if suspects >> kind & 1]
        names = []
        for have_ranks, group in itertools.groupby(kinds, lambda kind: kind <= MARSHAL):
            run = list(group)
            each = [self._kinds[KIND_NAMES[kind - 1]] for kind in run]
            if have_ranks and len(run) == run[-1] - run[0] + 1 > 2:
                words = Words("any rank from {low} up to {high}", "{low}到{high}")
                each = [self.say(words, low=each[0], high=each[-1])]
            names += each
        return self.say(Words(" or ", "或")).join(names)

    def task(self, view: View, public: Any) -> str:
        choice = view["choice"]
        if choice is None or choice["phase"] == "move":
            return self.paragraph(
                [self.say(Words("Make a move.", "请走一步棋。")), self._warning(view)]
            )
        piece = self._piece(choice["arm"], choice["kind"])
        becomes = self._kinds.get(choice["becomes"])
        return self.say(_TASKS[choice["phase"]], piece=piece, becomes=becomes)

    def _warning(self, view: View) -> str:
        due = idleness.deadline(view)
        return self.say(idleness.warning(due, self._options.idle_result)) if due.moves == 1 else ""

    def aids(self, view: View, me: Any, moves: list[list[int]]) -> str:
        choice = view["choice"]
        if choice and choice["phase"] != "move":
            return ""
        pieces = {piece["post"]: piece for piece in view["pieces"]}
        attacks: dict[int, list[int]] = {}
        for move in moves:
            source = choice["picked"] if choice else self._own_number(move[0], view)
            if (target := self._own_number(move[-1], view)) in pieces:
                attacks.setdefault(source, []).append(target)
        attacking = Words(
            "- your {piece} on {post} can attack {posts}", "- {post} 的{piece}可进攻 {posts}"
        )
        open_to = Words(
            "- your {piece} on {post}, from {posts}", "- {post} 的{piece}，来自 {posts}"
        )
        lines = self._section(Words("Your attacks:", "你可以进攻："), attacking, attacks, pieces)
        heading = Words("Within the enemy's straight reach:", "敌方一步直行可以进攻：")
        lines += self._section(heading, open_to, self._threats(view, pieces), pieces)
        return "\n".join(lines)

    def _threats(self, view: View, pieces: dict[int, _Piece]) -> dict[int, list[int]]:
        """For each of the seat's own posts, the enemies that could attack it if they can move."""
        side = SIDE_NAMES[view["seat"]]
        threats: dict[int, list[int]] = {}
        for post, piece in pieces.items():
            if piece["side"] == side or post in self._ground.headquarters:
                continue
            for ray in self._ground.rays[post]:
                for there in ray:
                    if there in pieces:
                        if pieces[there]["side"] == side and there not in self._ground.camps:
                            threats.setdefault(there, []).append(post)
                        break
        return threats

    def _section(
        self, heading: Words, line: Words, others: dict[int, list[int]], pieces: dict[int, _Piece]
    ) -> list[str]:
        """A line for each of the seat's own pieces, with the enemy posts that concern it."""
        lines = [self.say(heading)] if others else []
        for post in sorted(others):
            piece = self._piece(pieces[post]["arm"], pieces[post]["kind"])
            posts = self._named(others[post])
            lines.append(self.say(line, piece=piece, post=self._posts[post], posts=posts))
        return lines

    def _piece(self, arm: str | None, kind: str | None) -> str:
        arm_name = self._arms[arm] if arm and self._has_arms else ""
        return self.paragraph([arm_name, self._kinds[kind] if kind else ""])

    def _named(self, posts: Iterable[int]) -> str:
        return " ".join([self._posts[post] for post in posts])
