"""Finding the move in a language model's reply.

A wrong guess would be played, whereas a refusal only costs another reply. So a move counts only
where the model has set it apart as its answer, and never where it merely mentions one.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator

from hiddenranks._common.errors import InputError, brief

_MOST_CHARACTERS = 1 << 15  # of an answer, without its reasoning; only the end of more is read
_MOST_MARKS = 200

_THOUGHT = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reason|reasoning|analysis|scratchpad)"
_REASONING = re.compile(
    rf"(?P<opens><{_THOUGHT}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis)"
    rf"|</{_THOUGHT}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final",
    re.IGNORECASE,
)
_SPECIAL_TOKEN = re.compile(
    r"<\|[^|<>\n]{1,40}\|>|</s>|<eos>|<end_of_turn>|```(?:\w{1,12}$)?", re.MULTILINE
)

_NOUN = r"(?:action|answer|move|choice|decision|play|reply|response|output|selection)"
_ADJECTIVE = r"(?:my|the|our|final|best|chosen|selected|next|legal)"
_LABEL = re.compile(
    r"(?:^|[.!] )[^\w\n]{0,8}(?:(?:so|thus|therefore),? )?(?:"
    rf"(?:{_ADJECTIVE}[ _]){{0,3}}(?:{_NOUN}|vote)[*_` ]{{0,4}}(?:[:\uff1a=]|->|- |is\b:?|$)"
    r"|I(?: will|['\u2019]ll)? (?:play|choose|pick|select|go with)\b:?"
    r"|(?:最终|我的)?(?:答案|行动|动作|走法|选择)[*_` ]{0,4}[:\uff1a是]"
    r")(?P<move>.{0,200}?)(?=\. |,? because |$)",
    re.IGNORECASE,
)
_FIELD = rf"(?:(?:{_ADJECTIVE}[_ -]?)?{_NOUN}|final|result)"
_ANY_TAG = re.compile(r"[<\[](\w{1,24})[>\]](?P<move>[^<]*)[<\[]/\1[>\]]")
_IN_TAG = re.compile(rf"<{_FIELD}>(?P<move>[^<]{{0,200}})(?:</|$)", re.IGNORECASE)
_IN_BOX = re.compile(r"\\(?:boxed|fbox)\{(?P<move>(?:[^{}]|\{[^{}]{0,100}\}){0,100})\}")
_IN_JSON = re.compile(
    rf"""["']{_FIELD}["']\s{{0,8}}:\s{{0,8}}["'](?P<move>[^"']{{0,200}})["']""", re.IGNORECASE
)
_IN_BRACKETS = re.compile(r"\[(?P<move>[^\[\]\n]{1,60})\]")
_LIST_ITEM = re.compile(r"\s*(?:[-+*•]|\d{1,3}[.)])\s+")
_MARKUP = re.compile(r"\\(?:text\w{0,2}|math\w\w)\b|[\\{}\[\]()【】「」*`\"'“”\u2018\u2019$]")
_EDGES = re.compile(r"^[\W_]+|[\s_.!>。\uff01]+$")

Reader = Callable[[str], Hashable | None]


def move_in(reply: object, read: Reader) -> str:
    """The words of the one move that a reply gives as its answer, legal or not.

    If it gives none, these are the words most likely meant for one, so that their refusal helps.
    `read` gives the actions that some words name, or None if they name none.
    """
    if not isinstance(reply, str):
        raise InputError(f"a reply is text, not {brief(reply)}")
    answer = _SPECIAL_TOKEN.sub("", _without_reasoning(reply).rstrip()[-_MOST_CHARACTERS:])
    lines = [line for line in answer.splitlines() if _bare(line[:400])]
    if not lines:
        raise InputError("it holds no answer")

    # From the clearest way of answering to the least. The first that is used decides.
    candidates = (
        _closing_moves(lines, read)
        or _enclosed(answer)
        or _naming_moves(_labelled(lines), read)
        or _naming_moves([_on_line(lines[0]), *_IN_BRACKETS.findall(lines[-1])], read)
        or [lines[-1][-200:]]
    )
    moves = _naming_moves(candidates, read)
    if len(moves) > 1:
        raise InputError(f"it names several actions: {brief(moves)}; give just one")
    return moves[0] if moves else _bare(candidates[-1])


def _naming_moves(texts: Iterable[str], read: Reader) -> list[str]:
    """Those that name a move, with one for each move."""
    distinct = list(dict.fromkeys(map(_bare, texts)))
    if len(distinct) > _MOST_MARKS:
        raise InputError("it marks too many things as its answer; give just one action")
    by_move = {read(words): words for words in distinct}
    return [words for move, words in by_move.items() if move is not None]


def _without_reasoning(reply: str) -> str:
    """A chat template may have opened the reasoning, so that the reply only closes it."""
    kept, start, reasoning = [], 0, False
    for tag in _REASONING.finditer(reply):
        if tag["opens"] and not reasoning:
            kept.append(reply[start : tag.start()])
        elif not tag["opens"] and not reasoning:
            kept.clear()
        start, reasoning = tag.end(), bool(tag["opens"])
    if reasoning:
        raise InputError("it was cut off inside its reasoning; reason less, and then answer")
    return "\n".join([*kept, reply[start:]])


def _closing_moves(lines: list[str], read: Reader) -> list[str]:
    """The lines at the end that each hold just a move. They outrank whatever came before."""
    moves: list[str] = []
    for line in reversed(lines[-_MOST_MARKS:]):
        if read(words := _on_line(line)) is None:
            break
        moves.insert(0, words)
    before = lines[: len(lines) - len(moves)]
    if moves and before and _LIST_ITEM.match(lines[-1]) and not _LABEL.search(before[-1][-200:]):
        raise InputError("it ends in a list, as if it was cut off; end with just one action")
    return moves


def _on_line(line: str) -> str:
    """Without a list's bullet, a tag or a label, and any other wrapping."""
    text = line[bullet.end() :] if (bullet := _LIST_ITEM.match(line)) else line
    text = text.strip()[:400]
    if tagged := _ANY_TAG.fullmatch(text):
        text = tagged["move"]
    if (label := _LABEL.match(text)) and not _bare(text[label.end() :]):
        text = label["move"]
    return _bare(text)


def _enclosed(answer: str) -> list[str]:
    """What stands in an answer's tag, a box or a JSON field."""
    return [text for mark in (_IN_TAG, _IN_BOX, _IN_JSON) for text in mark.findall(answer)]


def _labelled(lines: list[str]) -> Iterator[str]:
    """What follows each label, on its line or else on the next."""
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        for text in _LABEL.findall(line):
            yield text if _bare(text) else following[:400]


def _bare(text: str) -> str:
    return _EDGES.sub("", " ".join(_MARKUP.sub(" ", text).split()))
