"""What comes of a reply: the move that is played, and what it costs."""

import dataclasses
from typing import Any

from hiddenranks._common.errors import InputError, brief, real, whole
from hiddenranks.agents.coach import as_coach
from hiddenranks.agents.text.agent import load_fallback, whole_move
from hiddenranks.agents.text.prompts import Prompter, legal_names
from hiddenranks.agents.text.replies import ReplyReader
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.player import GIVE_UP
from hiddenranks.envs.game import Game
from hiddenranks.envs.notation import move_names

Info = dict[str, Any]

_MOST_WEIGHT = 1_000_000


@dataclasses.dataclass(frozen=True)
class Ruling:
    """On one reply. If it has no actions, the seat is asked again."""

    actions: tuple[int, ...] = ()  # GIVE_UP forfeits
    reward: float = 0.0  # apart from the game's own
    refused: int = 0  # bad replies so far, to the decision that is still open
    error: str | None = None
    played: str | None = None
    best: str | None = None
    regret: float | None = None


class Umpire:
    """For both text environments, which document its arguments. It keeps nothing of any game."""

    def __init__(
        self,
        game: Game,
        prompter: Prompter,
        *,
        bad_reply_cost: float,
        retries: int,
        fallback: Any,
        coach: Any,
        coach_weight: float,
        allow_imports: bool,
    ) -> None:
        self._prompter = prompter
        self._bad_reply_cost = real("bad_reply_cost", bad_reply_cost, 0, _MOST_WEIGHT)
        self._retries = whole("retries", retries, 0, 100)
        self._fallback = None if fallback is None else load_fallback(fallback)
        self._coach_weight = real("coach_weight", coach_weight, 0, _MOST_WEIGHT)
        self._coach = None if coach is None else as_coach(coach, game, 0, allow_imports)
        if self._fallback is not None:
            self._fallback.check_game(game)

    def rule_on(self, env: Env, reply: object, last: Ruling) -> Ruling:
        """For the seat to act, whose previous reply had the ruling `last`. It plays nothing."""
        if not isinstance(reply, str):  # That is the program's fault, and not the model's.
            raise InputError(f"a reply is text, not {brief(reply)}")
        try:
            actions = ReplyReader(env, self._prompter.language).actions(reply, whole_move=True)
        except InputError as error:
            refusal = Ruling(reward=-self._bad_reply_cost, error=str(error))
        else:
            return self._playing(env, actions, Ruling())
        if last.refused < self._retries:
            return dataclasses.replace(refusal, refused=last.refused + 1)
        if self._fallback is None:
            return dataclasses.replace(refusal, actions=(GIVE_UP,))
        return self._playing(env, whole_move(self._fallback, env), refusal)

    def _playing(self, env: Env, actions: list[int], ruling: Ruling) -> Ruling:
        """A fallback's move is coached too, or a bad reply could cost less than a bad move."""
        (played,) = move_names(env.game, env.raw_states, [actions])
        ruling = dataclasses.replace(ruling, actions=tuple(actions), played=played)
        found = None if self._coach is None else self._coach.judge(env)
        if found is None:
            return ruling
        regret = float(found.regrets[found.actions.index(actions)])
        reward = ruling.reward - self._coach_weight * regret
        return dataclasses.replace(ruling, reward=reward, best=found.best, regret=regret)

    def prompt(self, env: Env, agent: str, last: Ruling) -> str:
        prompt = self._prompter.prompt(env, agent)
        if last.error is None:
            return prompt
        if last.refused:
            return f"{prompt}\n\n{self._prompter.refusal(last.error)}"
        return f"{self._prompter.overruled(last.error)}\n\n{prompt}"

    def info(self, env: Env, agent: str, last: Ruling) -> Info:
        """It has the same keys at every step, so that it can be put in a table."""
        is_to_act = agent == env.agent_selection
        return {
            "seat": env.seat_of(agent),
            "system": self._prompter.system(env),
            "legal": legal_names(env) if is_to_act else [],
            "error": last.error,
            "played": last.played,
            "best": last.best,
            "regret": last.regret,
        }
