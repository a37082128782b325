"""Seating anything that answers a prompt, such as a language model."""

import inspect
import json
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common import interruptible, outputs
from hiddenranks._common.errors import InputError, brief, one_of, user_path, whole
from hiddenranks.agents.agent import BatchedAgent, BuiltInAgent, env_in_play
from hiddenranks.agents.loading import load
from hiddenranks.agents.text.prompts import STYLES, Prompter
from hiddenranks.agents.text.replies import ReplyReader
from hiddenranks.agents.text.waiting import Waiter
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.protocol import Traits, has
from hiddenranks.envs.game import Game
from hiddenranks.envs.notation import spell
from hiddenranks.envs.records.files import append

REPLIES = "replies"
BAD_REPLIES = "bad_replies"
FALLBACKS = "fallbacks"
_FORMAT = 1  # of a transcript's line
_HISTORY = 20  # events in a prompt that stands alone

_Message = dict[str, str]
_Key = tuple[int, ...]  # a game's id, how many actions it has had, and the last of them


class _Exchange(NamedTuple):
    prompt: str
    reply: str
    error: str | None


class _Talk(NamedTuple):
    actions: list[int]  # none, if every reply was bad
    exchanges: list[_Exchange]


class TextAgent(BuiltInAgent):
    """An agent that asks a function, such as a call to a language model, for each move.

    Its prompts hold only what its seat knows.

    Args:
        function: Takes the prompt, and returns text that ends with an action, or marks one as its
            answer. It may return any awaitable of that text. If it has a `reseed(seed)`, so has
            the agent.
        retries: How many times a bad reply is asked for again, with the reason.
        fallback: The built-in agent or network that decides once the retries are used up.
        history: The prompt tells what has happened since the seat's last turn, and earlier events
            up to this many in all. By default 20, and in a chat 0.
        concurrency: How many games may wait on replies at once, each in a thread.
        transcript: A file to add every prompt and reply to, as JSON Lines.
        name: The agent's name in results. By default it is the function's.
        language: The language of the prompts: `"en"` or `"zh"`.
        style: With `"standalone"` the function takes one string. With `"chat"` it takes the seat's
            messages so far in that game, as a list of dicts with `role` and `content`.
        template: Your own layout of a prompt, as for `Prompter`.

    Example:
        evaluate("republic", TextAgent(ask_my_model, concurrency=16), "greedy", 100)
    """

    traits = Traits("text", games_at_once=128, decisions_per_job=1 << 12)

    def __init__(
        self,
        function: Callable[[Any], Any],
        *,
        retries: int = 2,
        fallback: Any = "random",
        history: int | None = None,
        concurrency: int = 1,
        transcript: str | os.PathLike[str] | None = None,
        name: str | None = None,
        language: str = "en",
        style: str = "standalone",
        template: str | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"TextAgent takes a function of a prompt, not {brief(function)}")
        self.name = str(name or getattr(function, "__name__", "text").strip("<>"))
        self._function = function
        self._fallback = load_fallback(fallback)
        self._retries = whole("retries", retries, 0, 100)
        self._is_chat = one_of("style", style, STYLES) == "chat"
        usual_history = 0 if self._is_chat else _HISTORY
        self._prompter = Prompter(
            language, style, template, usual_history if history is None else history
        )
        self._chats: dict[tuple[int, int], list[_Message]] = {}  # by game and seat
        self._concurrency = whole("concurrency", concurrency, 1, 1024)
        self._transcript = None if transcript is None else user_path(transcript).absolute()
        if self._transcript:  # So that a bad path costs no reply.
            outputs.require_free(self._transcript, outputs.Kind("a transcript", _is_transcript))
            self._transcript.parent.mkdir(parents=True, exist_ok=True)
            append(self._transcript, b"")
        self._counts = Counter(dict.fromkeys((REPLIES, BAD_REPLIES, FALLBACKS), 0))
        # Moves' second halves, and what came of a call that raised, until they are asked for.
        self._decided: dict[_Key, int] = {}
        self._failed: dict[_Key, BaseException] = {}
        if has(function, "reseed"):  # Otherwise nothing says what the function may remember.
            self.reseed = self._reseed
        if self._is_chat:
            self.game_over = self._end_chat

    def content(self, with_seed: bool) -> object:
        return self._function, self._fallback, self._retries, self._prompter

    def _reseed(self, seed: int) -> None:
        self._decided.clear()
        self._failed.clear()
        self._chats.clear()
        self._fallback.reseed(seed)
        self._function.reseed(seed)  # type: ignore[attr-defined]

    def _end_chat(self, env: Env, seat: int) -> None:
        self._chats.pop((env.game_id, seat), None)

    def check_game(self, game: Game) -> None:
        """Refuse a game that its fallback cannot play.

        Args:
            game: An environment's `game`.
        """
        self._fallback.check_game(game)

    def count_incidents(self) -> Counter[str]:
        """Its `replies`, `bad_replies` and `fallbacks` so far."""
        return self._counts.copy()

    def prompt(self, env: Any) -> str:
        """Show what the function would be asked now, without asking it.

        Args:
            env: An environment in which this agent's seat is to act.

        Returns:
            The prompt. In a chat, that is the last message.
        """
        return self._prompter.prompt(self._in_play(env))

    def act(self, env: Any) -> int:
        """Choose an action for the seat whose turn it is. A forced one is not asked for.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.

        Returns:
            The number of a legal action.
        """
        return self.act_many([env])[0]

    def act_many(self, envs: Sequence[Any]) -> list[int]:
        """Choose an action in each of several games, and wait for their replies together.

        Args:
            envs: The games' environments.

        Returns:
            An action for each game.
        """
        inner = [self._in_play(env) for env in envs]
        keys = [_key(env.game_id, env) for env in inner]
        open_ = {}
        for key, env in zip(keys, inner, strict=True):
            if len(legal := legal_actions(env.raw_states[0])) == 1:
                self._decided[key] = legal[0]
            elif key in self._failed and len(inner) == 1:  # A match looks for the game at fault.
                raise self._failed.pop(key)
            elif key not in self._decided:
                open_[key] = env
        if failed := self._ask(open_):
            self._failed = failed if inner[1:] else {}
            raise next(iter(failed.values()))
        actions = {key: self._decided.pop(key) for key in dict.fromkeys(keys)}
        return [actions[key] for key in keys]

    def _in_play(self, env: Any) -> Env:
        inner = env_in_play(env, "a TextAgent needs an environment")
        self.check_game(inner.game)
        return inner

    def _ask(self, envs: dict[_Key, Env]) -> dict[_Key, BaseException]:
        """After an exception nothing more is asked, and the replies that have come are kept."""
        waiting = deque(envs)
        waiter = Waiter()
        talks: dict[_Key, _Talk] = {}
        failed: dict[_Key, BaseException] = {}

        def ask_in_turn() -> None:
            while not failed and not waiter.cancelled:
                try:
                    key = waiting.popleft()
                except IndexError:
                    return
                try:
                    talks[key] = self._talk(envs[key], waiter)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:  # Also `SystemExit`, and being cancelled.
                    failed[key] = error

        try:
            if self._concurrency == 1:  # In the caller's thread, which a model may be tied to.
                ask_in_turn()
            else:
                count = min(self._concurrency, len(envs))
                threads = [interruptible.detached(ask_in_turn) for _ in range(count)]
                interruptible.wait_for(threads)
                for thread in threads:
                    thread.result()
        finally:
            answered = [key for key in envs if key in talks]  # Cancelling cuts the others short.
            waiter.cancel()
            for key in answered:
                self._decided[key] = self._settle(envs[key], *talks[key])
        return failed

    def _talk(self, env: Env, waiter: Waiter) -> _Talk:
        prompt = self.prompt(env)
        reader = ReplyReader(env, self._prompter.language)
        exchanges: list[_Exchange] = []
        while len(exchanges) <= self._retries and not waiter.cancelled:
            reply = self._function(self._asking(env, exchanges, prompt))
            while inspect.isawaitable(reply):
                reply = waiter.result(reply)
            try:
                actions = reader.actions(reply)
            except InputError as error:
                exchanges.append(_Exchange(prompt, str(reply), str(error)))
                refusal = self._prompter.refusal(str(error))
                prompt = refusal if self._is_chat else f"{prompt}\n\n{refusal}"
            else:
                return _Talk(actions, [*exchanges, _Exchange(prompt, reply, None)])
        return _Talk([], exchanges)

    def _asking(self, env: Env, refused: list[_Exchange], prompt: str) -> str | list[_Message]:
        """What the function is handed. A chat's messages are copies, which it may change."""
        if not self._is_chat:
            return prompt
        system = self._prompter.system(env)
        opening = [{"role": "system", "content": system}] if system else []
        earlier = map(dict, self._chats.get((env.game_id, env.actor()), []))
        return [*opening, *earlier, *_messages(refused), {"role": "user", "content": prompt}]

    def _settle(self, env: Env, actions: list[int], talk: list[_Exchange]) -> int:
        bad = len(talk) - bool(actions)
        self._counts.update({REPLIES: len(talk), BAD_REPLIES: bad, FALLBACKS: int(not actions)})
        if self._is_chat:
            self._chats.setdefault((env.game_id, env.actor()), []).extend(_messages(talk))
        actions = actions or whole_move(self._fallback, env)
        if actions[1:]:
            twin = env.clone()
            twin.step(actions[0])
            self._decided[_key(env.game_id, twin)] = actions[1]
        self._keep(env, talk, actions)
        return actions[0]

    def _keep(self, env: Env, talk: Iterable[_Exchange], actions: list[int]) -> None:
        if self._transcript:
            seat = env.seat_of(env.agent_selection)
            head = {"format": _FORMAT, "agent": self.name, "game": env.game_id, "seat": seat}
            played = {"played": spell(env.game, seat, actions)}
            lines = (json.dumps(head | each._asdict() | played) + "\n" for each in talk)
            append(self._transcript, "".join(lines).encode())


def load_fallback(fallback: Any) -> BatchedAgent:
    """The agent that decides when a model has used up its retries."""
    loaded = load(fallback)
    if not isinstance(loaded, BatchedAgent):
        raise InputError(f"fallback must be a built-in agent or a network, not {brief(fallback)}")
    return loaded


def whole_move(agent: BatchedAgent, env: Env) -> list[int]:
    """Its next action, and the one after if the two make a move."""
    first = agent.act(env)
    if not env.game.begins_move(env.raw_states[0]):
        return [first]
    twin = env.clone()
    twin.step(first)
    return [first, agent.act(twin)]


def _messages(exchanges: Iterable[_Exchange]) -> Iterator[_Message]:
    for exchange in exchanges:
        yield {"role": "user", "content": exchange.prompt}
        yield {"role": "assistant", "content": exchange.reply}


def _key(game_id: int, env: Env) -> _Key:
    actions = env.log.actions
    return game_id, len(actions), *actions[-1:]


def _is_transcript(path: Path) -> bool:
    head = outputs.first_line(path)
    return head.startswith(b'{"format": ') and b', "prompt": ' in head
