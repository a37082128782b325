"""The PettingZoo AEC environment for any game."""

import functools
import pickle
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import logger, spaces
from pettingzoo import AECEnv

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import IllegalActionError, InputError, one_of, unknown, whole
from hiddenranks.envs import ids
from hiddenranks.envs.actions import ILLEGAL, action_number, forfeit, refusal
from hiddenranks.envs.adapters.batch import MOST_GAMES, Batch
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.encoder import Encoder, Observation, unstack
from hiddenranks.envs.game import REFEREE, Game
from hiddenranks.envs.history import Account, History, as_text
from hiddenranks.envs.jit.decorators import direct
from hiddenranks.envs.jit.loops import REFUSED
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.notation import actions_named
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.render.screen import RENDER_FPS, RENDER_MODES, Screen, as_html
from hiddenranks.envs.results import outcome
from hiddenranks.envs.starts import start_in

FIRST_GAME = np.zeros(1, np.int64)
_UINT8 = np.dtype(np.uint8)
_INT8 = np.dtype(np.int8)
_INTEGERS = (np.int64, int)
_empty = np.empty  # Looking it up in NumPy is a measurable part of a step.


class Env(HoldsGames, AECEnv):  # type: ignore[misc]
    """One game as a PettingZoo AEC environment, which is played a decision at a time.

    Make one with `republic_v0.env` or `junqi_v0.env`. It checks its own calls, so it needs none of
    PettingZoo's wrappers.
    """

    def __init__(
        self,
        game: Game,
        observation: str = "planes",
        illegal: str = "raise",
        render_mode: str | None = None,
        viewer: str | None = None,
    ) -> None:
        self.game = game
        self.encoder = Encoder(game, observation)
        self._forfeits = one_of("value of illegal", illegal, ILLEGAL) == "forfeit"
        self._screen = Screen(render_mode)
        self.metadata = {
            "name": f"{game.name}_v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(game.num_seats)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: self.encoder.space() for agent in self.possible_agents}
        self.action_spaces: dict[str, spaces.Discrete[Any]] = {
            agent: spaces.Discrete(game.num_actions) for agent in self.possible_agents
        }
        self._shape = game.boxes(self.encoder.kind)["observation"].shape
        self._num_actions = game.num_actions
        self._sees_planes = self.encoder.kind == "planes"  # Kept for `observe`'s speed.
        self.raw_states = game.new_states(1)
        self._started = self.in_play = False
        self._viewer = viewer
        if viewer is not None:
            self._seat_or_referee(viewer)
        self.log = History(b"")

    @property
    def render_mode(self) -> str | None:
        return self._screen.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._screen = Screen(mode)

    @property
    def rules(self) -> dict[str, Any]:
        """Every option of the rulebook, with the value that it has in this game."""
        return self.game.options.model_dump()

    def observation_space(self, agent: str) -> spaces.Dict:
        """Give the space of a seat's observations.

        Args:
            agent: A seat's name, such as `"player_0"`.

        Returns:
            The space of what `observe` returns.
        """
        self.seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[Any]":
        """Give the space of a seat's actions.

        Args:
            agent: A seat's name, such as `"player_0"`.

        Returns:
            The space of what `step` takes.
        """
        self.seat_of(agent)
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a game.

        Args:
            seed: Decides this deal and those after it. Without one, the deal is the next that the
                last seed gives.
            options: A fixed start: `deck` in Republic, and `position` or `setups` in Junqi. Other
                keys are ignored.
        """
        game = self.game
        states = self.raw_states
        start = start_in(game, options)
        if seed is not None or not self._started:
            key = derive_key(secrets.randbits(64) if seed is None else seed, "deals")
            game.loops.seed(states, key, FIRST_GAME)
        if start is None:
            game.loops.deal(states, FIRST_GAME)
        else:
            start(states, FIRST_GAME)
            game.loops.renew(states, ids.new_key())
        self.adopt(states, History(states.data.tobytes(), whole=True))
        if self._watched:
            self.render()

    def adopt(
        self, states: Array, log: History | None = None, memories: Memories | None = None
    ) -> None:
        """Carry on from a game of the engine's.

        Args:
            states: An array of one state, which this environment then owns.
            log: How the game came to stand there. By default its history begins now.
            memories: What recurrent agents remember of it.
        """
        self.raw_states = states
        self.log = log or History(states.data.tobytes())
        self._memories = memories
        self._watched = self.render_mode == "human"
        self._started = self.in_play = True
        self._skip_agent_selection = None
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.possible_agents[states["actor"][0]]
        if states["actor"][0] == NOBODY:
            self._finish()

    def step(self, action: Any) -> None:
        """Play an action for the seat to act, which is `agent_selection`.

        Args:
            action: A legal action's number. None once the agent is terminated or truncated, whether
                by the game or by a wrapper.
        """
        if (
            not self.in_play
            or self.truncations[self.agent_selection]
            or self.terminations[self.agent_selection]
        ):
            self._retire(action)
            return
        number = int(action) if type(action) in _INTEGERS else action_number(action)
        if number is None:
            raise refusal(self.game, self.raw_states[0], action)
        if not 0 <= number < self._num_actions:
            number = -1
        actor = self._play(self.raw_states, number)
        if actor >= 0:
            # Rewards come only at the end, so there are none to clear or add up before it.
            self.agent_selection = self.possible_agents[actor]
            self.log.actions.append(number)
            if self._watched:
                self._show_step()
            return
        if actor == REFUSED:
            if not self._forfeits:
                raise refusal(self.game, self.raw_states[0], action)
            forfeit(self.game, self.raw_states)
        else:
            self.log.actions.append(number)
        self._finish()
        if self._watched:
            self.render()

    def _retire(self, action: Any) -> None:
        self._require_agents()
        if action is not None:
            raise IllegalActionError("when an agent is dead, the only valid action is None")
        if self.in_play:  # A wrapper has ended it, and no game can go on without one of its seats.
            self.in_play = False
            for agent in self.agents:
                self.truncations[agent] = self.truncations[agent] or not self.terminations[agent]
        self._was_dead_step(action)

    def resign(self, agents: Sequence[str]) -> None:
        """The seat to act gives the game up.

        Args:
            agents: A name for each seat. No seat with the resigner's name shares in the win.
        """
        forfeit(self.game, self.raw_states, agents)
        self._finish()

    def _show_step(self) -> None:
        if not self.game.unseen(self.raw_states[0], self._viewing_seat(None)):
            self.render()

    def _finish(self) -> None:
        rewards = np.empty((1, len(self.agents)))
        self.game.loops.results(self.raw_states, FIRST_GAME, rewards, np.empty(1, np.int64))
        self.in_play = False
        self.rewards = dict(zip(self.agents, rewards[0].tolist(), strict=True))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)
        # Always the first seat: who decided last could betray a secret choice (J19).
        self.agent_selection = self.agents[0]

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, Any]:
        """Report on the seat to act, which is `agent_selection`.

        Args:
            observe: If false, the observation is not built, and is None.

        Returns:
            Its observation, reward, termination, truncation and info.
        """
        if not self.in_play:
            self._require_agents()
        agent = self.agent_selection
        seen = self.observe(agent) if observe else None
        ended = self.terminations[agent]
        cut_short = self.truncations[agent]
        return seen, self._cumulative_rewards[agent], ended, cut_short, self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Go through the turns, until the game is over and every agent has stepped with None.

        Args:
            max_iter: The most turns to go through.

        Returns:
            An iterator over the name of each agent to act.
        """
        self.require_start()
        return self._agents_to_act(max_iter)

    def _agents_to_act(self, most: int) -> Iterator[str]:
        while self.agents and most > 0:
            most -= 1
            yield self.agent_selection

    def observe(self, agent: str) -> Observation:
        """Encode what a seat knows, for a network.

        Args:
            agent: A seat's name, such as `"player_0"`.

        Returns:
            A dict of fresh arrays. Its `action_mask` is all zeros unless that seat is to act.
        """
        seat = self._seats.get(agent) if type(agent) is str else None
        if seat is None or not self._started:
            seat = self.seat_of(agent)
            self.require_start()
        if not self._sees_planes:
            seats = FIRST_GAME + seat
            return unstack(self.encoder.observe(self.raw_states, FIRST_GAME, seats), 0)
        planes = _empty(self._shape, _UINT8)
        mask = _empty(self._num_actions, _INT8)
        self._write_planes(self.raw_states, seat, planes, mask)
        return {"observation": planes, "action_mask": mask}

    def view(self, agent: str) -> View:
        """Describe what a seat knows, for a script or a person.

        Args:
            agent: A seat's name, such as `"player_0"`, or `"referee"` for what all seats know
                together.

        Returns:
            The position from that seat, as plain JSON data.
        """
        seat = self._seat_or_referee(agent)
        self.require_start()
        return self.game.view_from(self.raw_states[0], seat)

    def action_name(self, action: int) -> str:
        """Put an action into words. The action need not be legal.

        Args:
            action: The action's number.

        Returns:
            The action as the seat to act would type it.
        """
        number = whole("an action", action, 0, self._num_actions - 1)
        return self.game.action_name(self.actor(), number)

    def parse_action(self, text: str) -> list[int]:
        """Find the legal actions that some words stand for.

        Args:
            text: A move such as `"9h lord"` or `"c6 c7"`, in any letter case.

        Returns:
            The actions to play in order: a single one, or both halves of a Junqi move.
        """
        self.actor()
        return actions_named(self.game, self.raw_states, text)

    def actor(self) -> int:
        """The number of the seat to act."""
        self.require_start()
        if not self.in_play:
            raise InputError("the game is over, so no one is to act")
        return self._seats[self.agent_selection]

    def history(self, agent: str, last: int | None = None) -> list[Event]:
        """List what a seat has seen happen.

        Args:
            agent: A seat's name, such as `"player_0"`, or `"referee"` for what all seats have seen
                together.
            last: Give only this many of the latest events, at a cost that does not depend on
                the length of the game. By default all.

        Returns:
            The events in order, as plain JSON data.
        """
        seat = self._seat_or_referee(agent)
        self.require_start()
        account = self.log.account(self.game, seat)
        if last is None:
            return self._events_from(account, 0)
        count = account.length + len(self._end())
        return self._events_from(account, max(count - whole("last", last, 0, 2**62), 0))

    def news(self, agent: str) -> list[Event]:
        """List what a seat has seen since it last had a choice.

        Args:
            agent: A seat's name, such as `"player_0"`.

        Returns:
            The end of the seat's `history`, from its latest decision that was not forced.
        """
        seat = self.seat_of(agent)
        self.require_start()
        account = self.log.account(self.game, seat)
        return self._events_from(account, account.last_choice)

    def _events_from(self, account: Account, first: int) -> list[Event]:
        # The caller may change them, and pickle copies several times as fast as `deepcopy`.
        events = pickle.loads(pickle.dumps(account.events_from(first)))
        return [*events, *self._end()[max(first - account.length, 0) :]]

    def information_state(self, agent: str) -> str:
        """Give a seat's history as text, to serve as the key of a table.

        Args:
            agent: A seat's name, such as `"player_0"`.

        Returns:
            A string that is equal in exactly those games that the seat cannot tell apart.
        """
        seat = self.seat_of(agent)
        self.require_start()
        text = self.log.account(self.game, seat).text
        return text if self.in_play else "\n".join([text, *map(as_text, self._end())])

    def _end(self) -> list[Event]:
        """Apart from the other events, since a forfeit is no action."""
        ended = outcome(self.raw_states[0]["public"], self.game.endings, self.game.num_seats)
        return [{"event": "end", **ended}] if ended["ending"] else []

    def render(self, agent: str | None = None) -> Any:
        """Show the game in the environment's `render_mode`.

        Args:
            agent: The seat whose view to show, such as `"player_0"`, or `"referee"`. By default it
                is the `viewer`.

        Returns:
            Text for `"ansi"`, an image for `"rgb_array"`, and otherwise None.
        """
        if self.render_mode is None:
            logger.warn("render() shows nothing without a render_mode; pass render_mode='ansi'")
            return None
        self.require_start()
        view = self.game.view_from(self.raw_states[0], self._viewing_seat(agent))
        return self._screen.show(self.game, view)

    def _repr_html_(self) -> str | None:
        if not self._started:
            return None
        view = self.game.view_from(self.raw_states[0], self._viewing_seat(None))
        return as_html(self.game, view)

    def snapshot(self) -> dict[str, Any]:
        """Describe the whole game, secrets included. Never show this to a player.

        Returns:
            The referee's view, as plain JSON data.
        """
        self.require_start()
        state = self.raw_states[0]
        return {
            **self.game.snapshot(state),
            "actor": None if state["actor"] == NOBODY else int(state["actor"]),
            **outcome(state["public"], self.game.endings, self.game.num_seats),
        }

    def state(self) -> Array:
        """Encode the whole game, secrets included, for a central critic. Never show it to a policy.

        Returns:
            A uint8 array, in which seats are counted from the one to act, or at the end from the
            first.
        """
        self.require_start()
        seats = np.maximum(self.raw_states["actor"], FIRST_GAME)
        planes: Array = self.encoder.referee_planes(self.raw_states, seats)[0]
        return planes

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of what `state` returns."""
        return self.game.state_space()

    @property
    def game_id(self) -> int:
        """A number that tells this game from every other, copies included.

        It says nothing about the deal, so an agent may use it as the key of its memory.
        """
        self.require_start()
        return int(self.raw_states["id"][0])

    def clone(self) -> "Env":
        """Copy the game exactly, secrets included.

        Returns:
            An environment to play on separately. It shares the original's spaces.
        """
        states = self.game.blank_states(1)
        self._clone(self.raw_states, ids.new_key(), states)
        return self._twin(states, self.log.copy())

    def rewound(self) -> "Env":
        """A new game that stands where this one's history begins."""
        twin = self.clone()
        start = self.log.start
        states = np.frombuffer(bytearray(start), self.game.state_dtype)
        self.game.loops.identify(states, ids.new_key())
        twin.adopt(states, History(start, self.log.whole))
        return twin

    def _twin(self, states: Array, log: History, seat: int | None = None) -> "Env":
        """With a `seat`, only that one's memories go along."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        twin.raw_states = states
        twin.log = log
        if self._memories is not None:
            twin._memories = self._memories_for(FIRST_GAME, states, seat)
        if self._screen.mode == "human":  # A search must not draw.
            twin._screen = Screen("human")
            twin._watched = False
        if self._started:
            twin.agents = self.agents.copy()
            twin.rewards = self.rewards.copy()
            twin._cumulative_rewards = self._cumulative_rewards.copy()
            twin.terminations = self.terminations.copy()
            twin.truncations = self.truncations.copy()
            twin.infos = {agent: {**info} for agent, info in self.infos.items()}
        return twin

    def resample(self, agent: str, seed: int) -> "Env":
        """Determinise the game: copy it, and draw afresh all that is hidden from one seat.

        Args:
            agent: The seat that cannot tell the copy from this game.
            seed: Decides the draw.

        Returns:
            The copy, which is one world that fits what the seat knows.
        """
        seat = self.seat_of(agent)
        self.require_start()
        world = self.game.worlds(self.raw_states, seat, 1, seed)
        return self._twin(world, self.log.in_world(self.game, seat, world), seat)

    def worlds(self, agent: str, count: int, seed: int | None = None) -> Batch:
        """Determinise the game many times, as `resample` does once.

        Args:
            agent: The seat that cannot tell any of the worlds from this game.
            count: The number of worlds.
            seed: Decides the draws. By default, a random one.

        Returns:
            The worlds, as a batch without autoreset.
        """
        seat = self.seat_of(agent)
        count = whole("the number of worlds", count, 1, MOST_GAMES)
        self.require_start()
        self.encoder.require_room(count)
        seed = secrets.randbits(64) if seed is None else seed
        states = self.game.worlds(self.raw_states, seat, count, seed)
        memories = self._memories_for(FIRST_GAME.repeat(count), states, seat)
        return Batch.of(self.game, states, memories, self.encoder, checks=not self._forfeits)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._screen.close()

    def _viewing_seat(self, agent: str | None) -> int | None:
        # A window has one watcher, so it stays in one seat.
        usual = self.possible_agents[0] if self.render_mode == "human" else self.agent_selection
        return self._seat_or_referee((self._viewer or usual) if agent is None else agent)

    def _seat_or_referee(self, agent: str) -> int | None:
        return None if isinstance(agent, str) and agent == REFEREE else self.seat_of(agent)

    def seat_of(self, agent: str) -> int:
        """A seat's number.

        Args:
            agent: As in `"player_0"`.
        """
        if not isinstance(agent, str) or agent not in self._seats:
            raise InputError(unknown("agent", agent, self.possible_agents))
        return self._seats[agent]

    @functools.cached_property
    def _play(self) -> Callable[[Array, int], int]:
        return direct(self.game.loops.play_one, self.raw_states, 0)

    @functools.cached_property
    def _write_planes(self) -> Callable[[Array, int, Array, Array], None]:
        examples = np.empty(self._shape, _UINT8), np.empty(1, _INT8)
        return direct(self.game.loops.planes_one, self.raw_states, 0, *examples)

    @functools.cached_property
    def _clone(self) -> Callable[[Array, int, Array], None]:
        return direct(self.game.loops.clone, self.raw_states, 0, self.raw_states)

    def _require_agents(self) -> None:
        self.require_start()
        if not self.agents:
            raise InputError("the game is over: call reset()")

    def require_start(self) -> None:
        """Raise unless a game has been dealt."""
        if not self._started:
            raise InputError("no game has been dealt: call reset() first")
