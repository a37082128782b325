"""One seat among opponents, as a Gymnasium environment of strings."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from hiddenranks._common.errors import suggests_keywords
from hiddenranks.agents.loading import load_opponents
from hiddenranks.agents.text.prompts import Prompter
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.adapters.gym_envs import Seeded
from hiddenranks.envs.adapters.single_seat import Seating
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.registry import make_game
from hiddenranks.text.spaces import AnyText
from hiddenranks.text.umpire import Info, Ruling, Umpire


class TextEnv(Seeded, gymnasium.Env[str, str]):
    """A Gymnasium environment whose observations are prompts, and whose actions are replies.

    The learner plays one seat among opponents. A forced decision is played without asking.

    Args:
        game: The game's name.
        opponent: An agent, a list of them or a mapping to weights, in any form that `agents.load`
            takes. Each other seat draws one for a whole game.
        seat: The learner's seat. By default it rotates from game to game.
        language: The language of the prompts: `"en"` or `"zh"`.
        style: `"chat"` puts the rules in `info["system"]`, and `"standalone"` in each prompt.
        template: Your own layout of a prompt, as for `Prompter`.
        history: A prompt tells what has happened since the seat's last turn, and earlier events up
            to this many in all.
        bad_reply_cost: What each bad reply takes from the reward.
        retries: How many times one decision is asked for again after a bad reply.
        fallback: The built-in agent or network that decides after that. With None, the seat
            forfeits the game.
        coach: A `Coach`, or the network or search to make one of. It scores every move.
        coach_weight: A move's regret, times this, is taken from the reward.
        allow_imports: Let weights files import the classes that they name.
        **rules: The rulebook's options.

    Example:
        env = gymnasium.make("hiddenranks/RepublicText-v0", opponent="expert")
    """

    @suggests_keywords
    def __init__(
        self,
        game: str,
        opponent: Any = "greedy",
        *,
        seat: int | None = None,
        language: str = "en",
        style: str = "chat",
        template: str | None = None,
        history: int = 0,
        bad_reply_cost: float = 0.1,
        retries: int = 2,
        fallback: Any = "random",
        coach: Any = None,
        coach_weight: float = 1.0,
        allow_imports: bool = False,
        **rules: Any,
    ) -> None:
        made = make_game(game, rules)
        self._umpire = Umpire(
            made,
            Prompter(language, style, template, history),
            bad_reply_cost=bad_reply_cost,
            retries=retries,
            fallback=fallback,
            coach=coach,
            coach_weight=coach_weight,
            allow_imports=allow_imports,
        )
        self._seating = Seating(
            made,
            load_opponents(opponent, made.name, 0, allow_imports),
            num_games=1,
            observation="planes",
            seat=seat,
            skip_forced=True,
            histories=True,
        )
        self._env = Env(made)  # A copy of the seating's game, for the prompts to read.
        self._last = Ruling()
        self.observation_space = AnyText()
        self.action_space = AnyText()

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[str, Info]:
        """Deal a game, and play up to the learner's first choice.

        Args:
            seed: Decides the deals, the learner's seat and the opponents' draws from here on.
            options: A fixed start: `deck` in Republic, and `position` or `setups` in Junqi.

        Returns:
            The first prompt, and an info dict as `step` gives it.
        """
        if seed is not None:  # They must not remember this deal from the last time.
            for player in self._seating.lineup.players:
                player.restart(derive_key(seed, "opponents") % 2**32)
        self._deal(seed, options)
        self._last = Ruling()
        self._follow_game()
        return self._turn()

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        """Read a reply and play its move. Then the opponents play up to the learner's next choice.

        Args:
            action: The model's whole reply, reasoning included.

        Returns:
            The next prompt, the reward, termination, truncation and info. The info holds the
            `system` message, the `legal` moves, the learner's `seat`, the move that was `played`
            and any `error` in the reply. With a coach it also holds the `best` move and the
            `regret`.
        """
        self._seating.require_games()
        self._last = ruling = self._umpire.rule_on(self._env, action, self._last)
        reward = ruling.reward
        if ruling.actions:
            reward += self._play(ruling.actions)
        prompt, info = self._turn()
        return prompt, reward, not self._env.in_play, False, info

    def _play(self, actions: tuple[int, ...]) -> float:
        """Returns the game's reward."""
        for first_half in actions[:-1]:
            self._seating.lineup.play(FIRST_GAME, np.array([first_half]))
        (reward,) = self._seating.step(actions[-1:]).rewards.tolist()
        self._follow_game()
        return float(reward)

    def _follow_game(self) -> None:
        states = self._env.game.copies(self._seating.states, FIRST_GAME)
        self._env.adopt(states, self._seating.lineup.history_of(0))

    def _turn(self) -> tuple[str, Info]:
        agent = self._env.possible_agents[self._seating.seats[0]]
        asked = self._env, agent, self._last
        return self._umpire.prompt(*asked), self._umpire.info(*asked)

    def view(self) -> View:
        """Describe what the learner knows.

        Returns:
            The position from the learner's seat, as plain JSON data.
        """
        return self._seating.view(0)

    def clone(self) -> "TextEnv":
        """Copy the game exactly. This is quicker than `copy.deepcopy`.

        Returns:
            An environment to play on separately.
        """
        players = self._seating.lineup.players
        stateless = [each.agent for each in players if each.traits.stateless]
        accounts = self._env.log.accounts  # They are never changed.
        shared = [self._umpire, self._env.game, accounts, *stateless]
        return copy.deepcopy(self, {id(each): each for each in shared})
