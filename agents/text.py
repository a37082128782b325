"""Seating anything that answers a prompt, such as a language model."""

import inspect
import json
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common import interruptible, outputs
from hiddenranks._common.errors import InputError, brief, user_path, whole
from hiddenranks.agents.agent import BatchedAgent, BuiltInAgent, env_in_play
from hiddenranks.agents.loading import load
from hiddenranks.agents.replies import ReplyReader
from hiddenranks.agents.waiting import Waiter
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.protocol import Traits, has
from hiddenranks.envs.game import Game
from hiddenranks.envs.notation import legal_moves, spell
from hiddenranks.envs.records.files import append

REPLIES = "replies"
BAD_REPLIES = "bad_replies"
FALLBACKS = "fallbacks"
_FORMAT = 1  # of a transcript's line

_Key = tuple[int, ...]  # a game's id, how many actions it has had, and the last of them


class _Exchange(NamedTuple):
    prompt: str
    reply: str
    error: str | None


class _Talk(NamedTuple):
    actions: list[int]  # none, if every reply was bad
    exchanges: list[_Exchange]


class TextAgent(BuiltInAgent):
    """A function from a prompt to a reply, as an agent. Prompts hold only what its seat knows.

    Args:
        function: Takes the prompt, and returns text that ends with an action, or marks one as its
            answer. It may return any awaitable of that text. If it has a `reseed(seed)`, so has
            the agent.
        retries: How many times a bad reply is asked for again, with the reason.
        fallback: The built-in agent or network that decides once those are used up.
        history: How many of the latest events the prompt lists.
        concurrency: How many games may wait on replies at once, each in a thread.
        transcript: A file to add every prompt and reply to, as JSON Lines.
        name: For results. By default the function's.

    Example:
        evaluate("republic", TextAgent(ask_my_model, concurrency=16), "greedy", 100)
    """

    traits = Traits("text", games_at_once=128, decisions_per_job=1 << 12)

    def __init__(
        self,
        function: Callable[[str], Any],
        *,
        retries: int = 2,
        fallback: Any = "random",
        history: int = 20,
        concurrency: int = 1,
        transcript: str | os.PathLike[str] | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"TextAgent takes a function of a prompt, not {brief(function)}")
        self.name = str(name or getattr(function, "__name__", "text").strip("<>"))
        self._function = function
        self._fallback = load(fallback)
        if not isinstance(self._fallback, BatchedAgent):
            raise InputError(
                f"fallback must be a built-in agent or a network, not {brief(fallback)}"
            )
        self._retries = whole("retries", retries, 0, 100)
        self._history = whole("history", history, 0, 100_000)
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

    def content(self, with_seed: bool) -> object:
        return self._function, self._fallback, self._retries, self._history

    def _reseed(self, seed: int) -> None:
        self._decided.clear()
        self._failed.clear()
        self._fallback.reseed(seed)
        self._function.reseed(seed)  # type: ignore[attr-defined]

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
        """What the function would be asked now.

        Args:
            env: With the seat to act as this agent's.
        """
        inner = self._in_play(env)
        game = inner.game
        agent = inner.agent_selection
        seat = inner.seat_of(agent)
        events = inner.history(agent, last=self._history)
        told = [game.tell(event) for event in events if event["event"] != "start"]
        moves = (spell(game, seat, each) for each in legal_moves(game, inner.raw_states))
        parts = [
            game.short_rules(),
            f"You are {agent}. {game.describe(inner.view(agent))}",
            "\n".join(["The latest events:", *told]) if told else "",
            f"Legal actions: {', '.join(moves)}",
            "End your reply with a line that holds one legal action, and nothing else.",
        ]
        return "\n\n".join(filter(None, parts))

    def act(self, env: Any) -> int:
        """The action for the seat whose turn it is. A forced one is not asked for.

        Args:
            env: From `republic_v0.env` or `junqi_v0.env`, wrapped or not.
        """
        return self.act_many([env])[0]

    def act_many(self, envs: Sequence[Any]) -> list[int]:
        """The same for several games, whose replies it waits on together.

        Args:
            envs: Environments.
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
        reader = ReplyReader(env)
        exchanges: list[_Exchange] = []
        while len(exchanges) <= self._retries and not waiter.cancelled:
            reply = self._function(prompt)
            while inspect.isawaitable(reply):
                reply = waiter.result(reply)
            try:
                actions = reader.actions(reply)
            except InputError as error:
                exchanges.append(_Exchange(prompt, str(reply), str(error)))
                prompt += f"\n\nYour last reply was refused: {error}. Try again."
            else:
                return _Talk(actions, [*exchanges, _Exchange(prompt, reply, None)])
        return _Talk([], exchanges)

    def _settle(self, env: Env, actions: list[int], talk: list[_Exchange]) -> int:
        bad = len(talk) - bool(actions)
        self._counts.update({REPLIES: len(talk), BAD_REPLIES: bad, FALLBACKS: int(not actions)})
        twin = env.clone()
        if not actions:
            actions = [self._fallback.act(env)]
            if env.game.begins_move(env.raw_states[0]):  # It decides the whole move.
                twin.step(actions[0])
                actions.append(self._fallback.act(twin))
        elif actions[1:]:
            twin.step(actions[0])
        if actions[1:]:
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


def _key(game_id: int, env: Env) -> _Key:
    actions = env.log.actions
    return game_id, len(actions), *actions[-1:]


def _is_transcript(path: Path) -> bool:
    head = outputs.first_line(path)
    return head.startswith(b'{"format": ') and b', "prompt": ' in head
