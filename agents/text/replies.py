"""Finding the move in a language model's reply.

A wrong guess would be played, whereas a refusal only costs another reply. So a move counts only
where the model has set it apart as its answer, and never where it merely mentions one.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.words import Words
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.notation import legal_moves, spell, words_of

_LONGEST_REPLY = 1 << 21  # characters: more than any model writes at once
_MOST_CHARACTERS = 1 << 15  # of an answer, without its reasoning; only the end of more is read
_LONGEST_LINE = 400  # that may hold just a move
_MOST_MARKS = 200


_TOO_LONG = Words("it is longer than {limit:,} characters", "回复超过了 {limit:,} 个字符")
_EMPTY = Words("it holds no answer", "回复里没有答案")
_SEVERAL = Words(
    "it names several actions: {moves}; give just one", "回复给出了多个行动：{moves}；请只给一个"
)
_ENDS_IN_A_LIST = Words(
    "it ends in a list, as if it was cut off; end with just one action",
    "回复以列表结尾，像是被截断了；请只用一个行动结尾",
)
_TOO_MANY_MARKS = Words(
    "it marks too many things as its answer; give just one action",
    "回复标出的答案太多；请只给一个行动",
)
_STILL_REASONING = Words(
    "it was cut off inside its reasoning; reason less, and then answer",
    "回复在思考中途被截断了；请少想一些，然后作答",
)
_HALF_A_MOVE = Words(
    "it names a piece, and not where that goes", "回复只给出了棋子，没有给出它要去的位置"
)
# The engine gives its causes in English only.
_NO_ACTION = Words("{cause}", "{text} 不是一个行动；请照合法行动列表里的写法回答")
_ILLEGAL = Words("{cause}", "{text} 现在不是合法行动；请从合法行动列表里选")


class _Refusal(Exception):
    """Its argument is the `Words` that say why."""


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


_THOUGHT = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reason|reasoning|analysis|scratchpad)"
_REASONING = _pattern(
    rf"(?P<opens><\|?(?:start_|begin_of_)?{_THOUGHT}(?: [^<>\n]{{0,80}})?\|?>|\[THINK\]|◁think▷"
    r"|<\|channel\|?>(?:analysis|thought))"
    rf"|<\|?(?:/|end_|end_of_){_THOUGHT}\|?>|\[/THINK\]|◁/think▷|<\|channel\|>final|<channel\|>"
)
_SPECIAL_TOKEN = _pattern(r"<\|[^|<>\n]{1,40}\|>|</s>|<eos>|<end_of_turn>|```(?:\w{1,12}$)?")

_NOUN = r"(?:action|answer|move|choice|decision|play|reply|response|output|selection)"
_ADJECTIVE = r"(?:my|the|our|final|best|chosen|selected|next|legal|correct)"
_FIELD = rf"(?:(?:{_ADJECTIVE}[_ -]?)?{_NOUN}|final|result)"
_LEAD = (
    rf"(?:{_ADJECTIVE}[ _]){{0,3}}(?:{_NOUN}|vote)[*_` ]{{0,4}}(?:[:\uff1a=]|->|- |is\b:?|$)"
    r"|I(?: will|['\u2019]ll)? (?:play|choose|pick|select|go with)\b:?"
    r"|(?:最终|我的)?(?:答案|行动|动作|走法|选择)[*_` ]{0,4}[:\uff1a是]"
)
_LABEL = _pattern(
    rf"(?:^|(?<=[.!] ))(?:[^\w\n]{{0,8}}(?:(?:so|thus|therefore),? )?(?:{_LEAD})){{1,2}}"
    r"[*_\s]{0,12}(?P<move>[^\n]{1,200}?)(?=\. |,? (?:because|since) | \(\D+\)| [-—] \D{3}|$)"
)
_HEADING = _pattern(rf"[^\w\n]{{0,8}}(?:{_LEAD})\W*")
_ENCLOSURES = (
    _pattern(rf"<{_FIELD}>([^<]{{0,200}})(?:</|\Z)"),
    _pattern(r"\\(?:boxed|fbox)\{((?:[^{}]|\{[^{}]{0,100}\}){0,100})\}"),
    _pattern(rf"""["']{_FIELD}["']\s{{0,8}}:\s{{0,8}}["']([^"']{{0,200}})["']"""),
)
_ANY_TAG = _pattern(r"[<\[](\w{1,24})[>\]](?P<move>[^<]*)[<\[]/\1[>\]]")
_IN_BRACKETS = _pattern(r"\[(?P<move>[^\[\]\n]{1,60})\]")
_LIST_ITEM = _pattern(r"\s*(?:[-+*•]|\d{1,3}[.)])\s+")
_MARKUP = _pattern(r"\\(?:text\w{0,2}|math\w\w)\b|[\\{}\[\]()【】「」*`\"'“”\u2018\u2019$]")
_EDGES = _pattern(r"^[\W_]+|[\s_.!>。\uff01]+$")
_DOUBT = _pattern(
    r"n['\u2019]t\b|\b(?:no|not|never|wait|hmm+|but|however|actually|instead|rather|avoid|bad|worse"
    r"|worst|wrong|weak|blunder|mistake|loses|maybe|if|or)\b|[?？不但或别错]|等等|如果|也许|改为"
)
_EXPLANATION = _pattern(r"\W{1,12}(?:reason|reasoning|explanation|rationale)\W{0,4}:")
_UNFINISHED = re.compile(r"[.!\n][^.!\n]{0,2000}[\w,;:]\Z")


class _Line(NamedTuple):
    words: str  # without a bullet, a tag, a label or any other wrapping
    marked: bool  # by a tag or a label


class ReplyReader:
    """For the decision that an environment is waiting for. It refuses in this `language`."""

    def __init__(self, env: Env, language: str = "en") -> None:
        self._env = env
        self._language = language
        self._view = env.view(env.agent_selection)

    def actions(self, reply: object, *, whole_move: bool = False) -> list[int]:
        """Those of the one legal move that a reply gives. Otherwise an error says what is wrong.

        Unless `whole_move`, the first half of a move is an answer too.
        """
        if not isinstance(reply, str):
            raise InputError(f"a reply is text, not {brief(reply)}")
        try:
            actions = self._legal(self._answer(reply))
            begins_move = self._env.game.begins_move(self._env.raw_states[0])
            if whole_move and begins_move and len(actions) == 1:
                raise _Refusal(_HALF_A_MOVE)
        except _Refusal as refusal:
            raise InputError(refusal.args[0].in_language(self._language)) from None
        return actions

    def _answer(self, reply: str) -> str:
        if len(reply) > _LONGEST_REPLY:
            raise _Refusal(_TOO_LONG.fill(limit=_LONGEST_REPLY))
        answer = _without_reasoning(reply).rstrip()[-_MOST_CHARACTERS:]
        answer = _SPECIAL_TOKEN.sub("", answer).strip()
        lines = [line for line in answer.splitlines() if _bare(line[:_LONGEST_LINE])]
        if not lines:
            raise _Refusal(_EMPTY)

        candidates = self._candidates(answer, lines)
        moves = self._naming_moves(candidates)
        if len(moves) > 1:
            raise _Refusal(_SEVERAL.fill(moves=brief(moves)))
        return moves[0] if moves else _bare(candidates[-1])

    def _legal(self, text: str) -> list[int]:
        try:
            return self._env.parse_action(text)
        except InputError as error:
            words = _NO_ACTION if self._move(text) is None else _ILLEGAL
            raise _Refusal(words.fill(cause=str(error), text=brief(text))) from None

    def _candidates(self, answer: str, lines: list[str]) -> list[str]:
        """All that claims to be the answer. Without any, the last line, for its refusal's sake."""
        closing = self._closing_lines(lines)
        if closing and closing[-1].marked:  # A last word outranks whatever came before it.
            return [line.words for line in closing]
        enclosed = [text for each in _ENCLOSURES for text in each.findall(answer)]
        labelled = self._naming_moves(_LABEL.findall(answer))
        if closing or enclosed:
            return [*labelled, *enclosed, *(line.words for line in closing)]
        if len(labelled) > 1:
            return labelled
        return self._amid_prose(answer, lines) or [lines[-1][-_LONGEST_LINE // 2 :]]

    def _closing_lines(self, lines: list[str]) -> list[_Line]:
        """Those at the end that each hold just a move."""
        found: list[_Line] = []
        for line in map(_unwrapped, reversed(lines[-_MOST_MARKS:])):
            if self._move(line.words) is None:
                break
            found.insert(0, line)
        before = lines[: len(lines) - len(found)]
        if not (found and before):
            return found
        if _HEADING.fullmatch(before[-1][:_LONGEST_LINE]):
            return [line._replace(marked=True) for line in found]
        if _LIST_ITEM.match(lines[-1]) and not found[-1].marked:
            raise _Refusal(_ENDS_IN_A_LIST)
        return found

    def _amid_prose(self, answer: str, lines: list[str]) -> list[str]:
        """A move with more words after it, if those neither take it back nor break off."""
        places = [(each["move"], each.start(), each.end()) for each in _LABEL.finditer(answer)]
        last_line = answer.rindex(lines[-1])
        brackets = _IN_BRACKETS.finditer(answer, last_line)
        places += [(each["move"], last_line, each.end()) for each in brackets]
        places += [(_unwrapped(lines[0]).words, 0, len(lines[0]))]
        for text, start, end in places[:_MOST_MARKS]:
            if self._move(_bare(text)) is not None:
                finished = _EXPLANATION.match(answer, end) or not _UNFINISHED.search(answer, end)
                settled = finished and not _DOUBT.search(answer, start)
                return [text] if settled and self._legal_moves_in(answer[start:]) <= 1 else []
        return []

    def _legal_moves_in(self, text: str) -> int:
        game = self._env.game
        seat = self._view["seat"]
        words = f" {' '.join(re.findall('[a-z0-9]+', ' '.join(words_of(text))))} "
        names = (
            spell(game, seat, each).lower() for each in legal_moves(game, self._env.raw_states)
        )
        return sum(f" {name} " in words for name in names)

    def _naming_moves(self, texts: Iterable[str]) -> list[str]:
        """Those that name a move, with one for each move."""
        distinct = list(dict.fromkeys(_unwrapped(text).words for text in texts))
        if len(distinct) > _MOST_MARKS:
            raise _Refusal(_TOO_MANY_MARKS)
        by_move = {self._move(words): words for words in distinct}
        return [words for move, words in by_move.items() if move is not None]

    def _move(self, text: str) -> tuple[int, ...] | None:
        """The actions that some words name, legal or not."""
        try:
            words = words_of(text)
            return tuple(self._env.game.parse(self._view, words)) if words else None
        except InputError:
            return None


def _without_reasoning(reply: str) -> str:
    """A chat template may have opened the reasoning, so that the reply only closes it."""
    kept = []
    start = 0
    reasoning = False
    for tag in _REASONING.finditer(reply):
        if tag["opens"] and not reasoning:
            kept.append(reply[start : tag.start()])
        elif not tag["opens"] and not reasoning:
            kept.clear()
        start = tag.end()
        reasoning = bool(tag["opens"])
    if reasoning:
        raise _Refusal(_STILL_REASONING)
    return "\n".join([*kept, reply[start:]])


def _unwrapped(line: str) -> _Line:
    text = line[bullet.end() :] if (bullet := _LIST_ITEM.match(line)) else line
    text = text.strip()[:_LONGEST_LINE]
    if tagged := _ANY_TAG.fullmatch(text):
        text = tagged["move"]
    if (label := _LABEL.match(text)) and not _bare(text[label.end() :]):
        return _Line(_bare(label["move"]), marked=True)
    return _Line(_bare(text), marked=bool(tagged))


def _bare(text: str) -> str:
    return _EDGES.sub("", " ".join(_MARKUP.sub(" ", text).split()))
