"""What a language model is told: the rules once, and then each turn."""

import functools
import string
from typing import Any

from hiddenranks._common.errors import InputError, brief, one_of, unknown, whole
from hiddenranks._common.words import LANGUAGES, Words
from hiddenranks.agents.agent import unwrapped
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.game import Game
from hiddenranks.envs.notation import legal_moves, move_names
from hiddenranks.envs.parts.base import Event
from hiddenranks.envs.parts.narrator import Narrator

_PARTS = "rules", "events", "position", "aids", "task", "legal", "instruction"
_TURN = "$events\n\n$position\n\n$aids\n\n$task\n$legal"
STYLES = {"chat": _TURN, "standalone": f"$rules\n\n{_TURN}\n\n$instruction"}
_LONGEST_TEMPLATE = 100_000  # characters
_WANTED = "a prompt is written for one of our environments"

_INSTRUCTION = Words(
    "You may think first. End your reply with a line that holds only one legal action.",
    "你可以先思考。回复的最后一行请只写一个合法行动，不要写别的。",
)
_LEGAL = Words("Legal actions: ", "合法行动：")
_REFUSED = Words(
    "Your last reply was refused: {reason}. Try again.", "你上一条回复被拒绝了：{reason}。请重试。"
)
_OVERRULED = Words(
    "Your last reply was refused: {reason}. You had no tries left.",
    "你上一条回复被拒绝了：{reason}。重试次数已用完。",
)


class Prompter:
    """The writer of prompts, which puts what one seat knows into words for either game.

    Args:
        language: `"en"` or `"zh"`.
        style: With `"chat"`, a prompt is one turn, and the rules are in the system message. A
            `"standalone"` prompt holds the rules too.
        template: Your own layout, in place of the style's. It is a `string.Template`, which may
            use `$rules`, `$events`, `$position`, `$aids`, `$task`, `$legal` and `$instruction`.
        history: A prompt always tells what has happened since the seat's last turn. Where that is
            fewer events than this, earlier ones make up the number.

    Example:
        prompt = Prompter(language="zh", template="$position\\n$legal").prompt(env)
    """

    def __init__(
        self,
        language: str = "en",
        style: str = "chat",
        template: str | None = None,
        history: int = 0,
    ) -> None:
        self.language = one_of("language", language, LANGUAGES)
        style = one_of("style", style, STYLES)
        self.template = STYLES[style] if template is None else _checked(template)
        self.history = whole("history", history, 0, 100_000)
        self._parts = frozenset(string.Template(self.template).get_identifiers())

    def system(self, env: Any) -> str:
        """Write the system message, which is the same all game.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.

        Returns:
            The rules and how to answer, or an empty string if each prompt holds the rules.
        """
        if "rules" in self._parts:
            return ""
        rules = _rules(unwrapped(env, _WANTED).game, self.language)
        return f"{rules}\n\n{_INSTRUCTION.in_language(self.language)}".lstrip()

    def prompt(self, env: Any, agent: str | None = None) -> str:
        """Write a seat's prompt.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.
            agent: A seat's name, such as `"player_0"`. By default the seat to act.

        Returns:
            The prompt. A seat that is not to act is told only what has happened and the position.
        """
        inner = unwrapped(env, _WANTED)
        inner.require_start()
        agent = inner.agent_selection if agent is None else agent
        parts = dict.fromkeys(_PARTS, "") | self._parts_for(inner, agent)
        return _without_empty_lines(self.template, parts)

    def refusal(self, reason: str) -> str:
        """Write what a model is told after a bad reply, when it may try again.

        Args:
            reason: What was wrong with the reply.

        Returns:
            The message.
        """
        return _REFUSED.in_language(self.language).format(reason=reason)

    def overruled(self, reason: str) -> str:
        """Write what a model is told after a bad reply, when it may not try again.

        Args:
            reason: What was wrong with the reply.

        Returns:
            The message.
        """
        return _OVERRULED.in_language(self.language).format(reason=reason)

    def _parts_for(self, env: Env, agent: str) -> dict[str, str]:
        narrator = _narrator(env.game, self.language)
        seat = env.seat_of(agent)
        view = env.view(agent)
        public = env.raw_states[0]["public"]
        me = env.raw_states[0]["seats"][seat]
        parts = {"position": narrator.position(view, public, me)}
        if "rules" in self._parts:
            parts["rules"] = _rules(env.game, self.language)
        if "events" in self._parts:
            parts["events"] = self._events(narrator, env, agent)
        if env.in_play and agent == env.agent_selection:
            moves = legal_moves(env.game, env.raw_states)
            names = move_names(env.game, env.raw_states, moves)
            parts["legal"] = narrator.say(_LEGAL) + ", ".join(names)
            parts["task"] = narrator.task(view, public)
            parts["instruction"] = narrator.say(_INSTRUCTION)
            if "aids" in self._parts:
                parts["aids"] = narrator.aids(view, me, moves)
        return parts

    def _events(self, narrator: Narrator, env: Env, agent: str) -> str:
        seat = env.seat_of(agent)

        def told(heading: Words, events: list[Event]) -> list[str]:
            lines = [narrator.tell(each, seat) for each in events if each["event"] != "start"]
            return [narrator.say(heading), *filter(None, lines)] if any(lines) else []

        news = env.news(agent)
        earlier = env.history(agent, last=self.history) if self.history > len(news) else []
        lines = told(Words("Earlier events:", "较早的事件："), earlier[: len(earlier) - len(news)])
        lines += told(Words("New events:", "新的事件："), news)
        return "\n".join(lines)


def legal_names(env: Env) -> list[str]:
    """The moves of the seat to act, as its prompt lists them."""
    if not env.in_play:
        return []
    return move_names(env.game, env.raw_states, legal_moves(env.game, env.raw_states))


def _checked(template: object) -> str:
    if not isinstance(template, str) or len(template) > _LONGEST_TEMPLATE:
        raise InputError(
            f"a template is text of at most {_LONGEST_TEMPLATE:,} characters, not {brief(template)}"
        )
    parsed = string.Template(template)
    if not parsed.is_valid():
        raise InputError("a $ in a template must begin the name of a part; write $$ for the sign")
    if not parsed.get_identifiers():
        raise InputError(f"a template must use some of: {', '.join(f'${x}' for x in _PARTS)}")
    for name in parsed.get_identifiers():
        if name not in _PARTS:
            raise InputError(unknown("part of a template", name, _PARTS))
    return "\n".join(line.rstrip() for line in template.splitlines())


def _without_empty_lines(template: str, parts: dict[str, str]) -> str:
    """The template, filled in. A line or a paragraph that had only empty parts is left out."""
    paragraphs = []
    for paragraph in template.split("\n\n"):
        lines = (string.Template(line).substitute(parts) for line in paragraph.split("\n"))
        paragraphs.append("\n".join(filter(None, lines)))
    return "\n\n".join(filter(None, paragraphs))


@functools.lru_cache(64)
def _narrator(game: Game, language: str) -> Narrator:
    return game.narrator(language)


@functools.lru_cache(64)
def _rules(game: Game, language: str) -> str:
    return _narrator(game, language).rules()
