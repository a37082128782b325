"""Every seat, as a PettingZoo environment of strings."""

import copy
from collections.abc import Mapping
from typing import Any

from pettingzoo import AECEnv

from hiddenranks._common.errors import IllegalActionError, InputError, suggests_keywords
from hiddenranks.agents.text.prompts import Prompter
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.parts.base import View
from hiddenranks.envs.registry import make_game
from hiddenranks.text.spaces import AnyText
from hiddenranks.text.umpire import Ruling, Umpire


class TextAECEnv(AECEnv):  # type: ignore[misc]
    """A PettingZoo environment of prompts and replies, in which the model plays every seat.

    It is `TextEnv` for self-play. After a bad reply, the same agent is to act again.

    Args:
        game: The game's name.
        language: The language of the prompts: `"en"` or `"zh"`.
        style: `"chat"` or `"standalone"`, as for `TextEnv`.
        template: Your own layout of a prompt.
        history: The fewest events that a prompt tells.
        bad_reply_cost: What each bad reply takes from its seat's reward.
        retries: How many times one decision is asked for again.
        fallback: The agent that decides after that. With None, the seat forfeits the game.
        coach: A `Coach`, or the network or search to make one of. It scores every move.
        coach_weight: A move's regret, times this, is taken from its seat's reward.
        allow_imports: Let weights files import the classes that they name.
        **rules: The rulebook's options.

    Example:
        env = TextAECEnv("republic", num_players=3)
    """

    @suggests_keywords
    def __init__(
        self,
        game: str,
        *,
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
        self._env = Env(made, illegal="forfeit")
        self.metadata = {
            "name": f"{made.name}_text_v0",
            "render_modes": [],
            "is_parallelizable": False,
        }
        self.render_mode = None
        self.possible_agents = self._env.possible_agents.copy()
        self.observation_spaces = {agent: AnyText() for agent in self.possible_agents}
        self.action_spaces = {agent: AnyText() for agent in self.possible_agents}
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> AnyText:
        """Every string.

        Args:
            agent: As in `"player_0"`.
        """
        self._env.seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> AnyText:
        """Every string.

        Args:
            agent: As in `"player_0"`.
        """
        self._env.seat_of(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a game.

        Args:
            seed: Decides this deal and those after it.
            options: A fixed start: `deck` in Republic, and `position` or `setups` in Junqi.
        """
        self._env.reset(seed, options)
        self.agents = self.possible_agents.copy()
        self._last = dict.fromkeys(self.agents, Ruling())
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._go_on(costs={})

    def step(self, action: str | None) -> None:
        """Read the reply of `agent_selection`, and play its move.

        Args:
            action: The model's whole reply. None once the agent is terminated.
        """
        self._env.require_start()
        if not self.agents:
            raise InputError("the game is over: call reset()")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalActionError("when an agent is dead, the only valid action is None")
            self._was_dead_step(action)
            return
        self._last[agent] = ruling = self._umpire.rule_on(self._env, action, self._last[agent])
        for each in ruling.actions:
            self._env.step(each)
        self._cumulative_rewards[agent] = 0.0
        self._go_on(costs={agent: ruling.reward})

    def _go_on(self, costs: Mapping[str, float]) -> None:
        """To the next real choice, or the end."""
        env = self._env
        while env.in_play and len(legal := legal_actions(env.raw_states[0])) == 1:
            env.step(legal[0])
        self.agent_selection: str = env.agent_selection
        self.terminations = env.terminations.copy()
        self.rewards = {each: env.rewards[each] + costs.get(each, 0.0) for each in self.agents}
        self.infos = {each: self._umpire.info(env, each, self._last[each]) for each in self.agents}
        self._accumulate_rewards()

    def observe(self, agent: str) -> str:
        """Write a seat's prompt.

        Args:
            agent: A seat's name, such as `"player_0"`.

        Returns:
            The prompt, which lists no moves unless that seat is to act.
        """
        self._env.seat_of(agent)
        self._env.require_start()
        return self._umpire.prompt(self._env, agent, self._last[agent])

    def view(self, agent: str) -> View:
        """Describe what a seat knows.

        Args:
            agent: A seat's name, such as `"player_0"`, or `"referee"` for what all seats know
                together.

        Returns:
            The position from that seat, as plain JSON data.
        """
        return self._env.view(agent)

    def clone(self) -> "TextAECEnv":
        """Copy the game exactly. This is quicker than `copy.deepcopy`.

        Returns:
            An environment to play on separately.
        """
        ready = {id(self._umpire): self._umpire, id(self._env): self._env.clone()}
        return copy.deepcopy(self, ready)

    def render(self) -> None:
        """It shows nothing, since its observations can be read as they are."""

    def close(self) -> None:
        self._env.close()
