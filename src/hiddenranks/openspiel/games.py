"""An `Env` behind OpenSpiel's `Game`, `State` and observer. All chance comes first."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from hiddenranks._common.errors import InputError
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.game import REFEREE, Game
from hiddenranks.envs.history import as_text
from hiddenranks.envs.registry import GAMES, make_game

_DEALING = "dealing"  # all that a seat knows at a chance node
# A parameter that means nothing. It sorts before every option, so it shows where defaults begin.
_FIRST_DEFAULT = "_defaults"


def register() -> None:
    for name in GAMES:
        load = functools.partial(_load, name)
        pyspiel.register_game(_game_type(name, marked=True), load)
        # OpenSpiel lets go of it after Python has shut down, when to free it would be a crash.
        vars(load)["itself"] = load


def _parameters_of(game: Game) -> dict[str, Any]:
    """OpenSpiel has no lists, and splits a game's name at commas. So a list is text, as `3/2/1`."""
    return {
        name: "/".join(map(str, value)) if isinstance(value, list) else value
        for name, value in game.options.model_dump().items()
    }


@functools.cache
def _game_type(name: str, marked: bool = False) -> Any:
    kind = pyspiel.GameType
    game = make_game(name)
    defaults = _parameters_of(game)
    if "num_players" in defaults:
        seats = game.options.model_json_schema()["properties"]["num_players"]
    else:
        seats = {"minimum": game.num_seats, "maximum": game.num_seats}
    return kind(
        short_name=f"hiddenranks_{name}",
        long_name=f"{name.title()} (hiddenranks)",
        dynamics=kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kind.Information.IMPERFECT_INFORMATION,
        utility=kind.Utility.ZERO_SUM,
        reward_model=kind.RewardModel.TERMINAL,
        max_num_players=seats["maximum"],
        min_num_players=seats["minimum"],
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=(defaults | {_FIRST_DEFAULT: True}) if marked else defaults,
    )


def _load(name: str, parameters: Mapping[str, Any]) -> "SpielGame":
    """OpenSpiel adds the defaults after the given parameters. They must not override a preset."""
    keys = list(parameters)
    given = keys[: keys.index(_FIRST_DEFAULT)]
    if not given:  # Either all are defaults, or a caller has passed the whole specification back.
        given = keys[1:]
    return SpielGame(name, {key: parameters[key] for key in given})


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """One of our games, under one set of rules, as OpenSpiel loads it."""

    def __init__(self, name: str, rules: Mapping[str, Any]) -> None:
        game = make_game(name, rules)
        self.ours = game
        self.blank = Env(game)
        drawn: list[int] = []
        while outcomes := game.chance_outcomes(drawn):
            drawn.append(outcomes[0])
        self.draws = len(drawn)
        info = pyspiel.GameInfo(
            num_distinct_actions=game.num_actions,
            max_chance_outcomes=game.num_actions,
            num_players=game.num_seats,
            min_utility=-1 / (game.num_seats - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=game.most_decisions + self.draws,
        )
        super().__init__(_game_type(name), info, _parameters_of(game))

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.ours.name, self.blank.rules)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, _Table([], None))

    def state_of(self, env: Env) -> "SpielState":
        """It takes the environment over. OpenSpiel's list of its actions starts empty."""
        return SpielState(self, _Table([], env))

    def make_py_observer(self, wanted: Any = None, parameters: Any = None) -> "_Observer":
        if isinstance(wanted, dict):  # OpenSpiel may leave the first argument out.
            parameters = wanted
            wanted = None
        own = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if parameters or (wanted and not (wanted.public_info and wanted.private_info == own)):
            raise InputError("an observer sees all that one seat knows, and takes no parameters")
        return _Observer(self.blank, bool(wanted and wanted.perfect_recall))


class _Table:
    """A state's contents: the chance outcomes so far, and the `Env` once they are complete.

    OpenSpiel clones a state by a deep copy of its attributes, and `Env.clone` is far quicker.
    """

    def __init__(self, drawn: list[int], env: Env | None) -> None:
        self.drawn = drawn
        self.env = env

    def __deepcopy__(self, memo: object) -> "_Table":
        return _Table(self.drawn.copy(), self.env and self.env.clone())


class SpielState(pyspiel.State):  # type: ignore[misc]
    """A game in progress: chance nodes until all is dealt, and then an `Env`."""

    def __init__(self, game: SpielGame, table: _Table) -> None:
        super().__init__(game)
        self._table = table

    @property
    def env(self) -> Env | None:
        """None until the deal is complete. It is dealt late, since every clone begins as new."""
        table = self._table
        if table.env is None:
            game = self.get_game()
            if len(table.drawn) == game.draws:
                table.env = game.blank.clone()
                table.env.reset(0, game.ours.start_after(table.drawn))
        return table.env

    def current_player(self) -> Any:
        env = self.env
        if env is None:
            return pyspiel.PlayerId.CHANCE
        return env.actor() if env.in_play else pyspiel.PlayerId.TERMINAL

    def is_terminal(self) -> bool:
        env = self.env
        return env is not None and not env.in_play

    def returns(self) -> list[float]:
        env = self.env
        return [*env.rewards.values()] if env else [0.0] * self.num_players()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        outcomes = [] if self.env else self.get_game().ours.chance_outcomes(self._table.drawn)
        return [(each, 1 / len(outcomes)) for each in outcomes]

    def _legal_actions(self, player: int) -> list[int]:
        env = self.env
        assert env is not None
        legal: list[int] = legal_masks(env.game, env.raw_states, FIRST_GAME).nonzero()[1].tolist()
        return legal

    def _apply_action(self, action: int) -> None:
        if env := self.env:
            if not env.in_play:
                raise InputError("the game is over")
            env.step(action)
        elif action in dict(self.chance_outcomes()):
            self._table.drawn.append(action)
        else:
            raise InputError(f"{action} is not among the outcomes of this chance node")

    def _action_to_string(self, player: int, action: int) -> str:
        return f"{'draw' if player == pyspiel.PlayerId.CHANCE else 'action'} {action}"

    def resample_from_infostate(self, player: int, uniform: Callable[[], float]) -> "SpielState":
        env = self.env
        if env is None:
            raise InputError("a state can be resampled only once the deal is complete")
        world = env.resample(env.possible_agents[player], int(uniform() * 2**53))
        return SpielState(self.get_game(), _Table([], world))

    def __str__(self) -> str:
        env = self.env
        if env is None:
            return f"{_DEALING} {self._table.drawn}"
        return env.game.describe(env.view(REFEREE))


class _Observer:
    """What one seat knows: its whole history with `perfect_recall`, or else the present."""

    def __init__(self, blank: Env, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        self._agents = blank.possible_agents
        shape = blank.observation_space(self._agents[0])["observation"].shape or ()
        planes = np.zeros(0 if perfect_recall else shape, np.float32)
        self.tensor = None if perfect_recall else planes.reshape(-1)
        self.dict = {} if perfect_recall else {"observation": planes}

    def set_from(self, state: SpielState, player: int) -> None:
        if self._perfect_recall:
            raise InputError(
                "these games have no information state tensor; use information_state_string, or "
                "observation_tensor, which does not recall the whole game"
            )
        env = state.env
        planes = self.dict["observation"]
        planes[:] = env.observe(self._agents[player])["observation"] if env else 0

    def string_from(self, state: SpielState, player: int) -> str:
        env = state.env
        if env is None:
            return f"{_DEALING} seat={player}"
        agent = self._agents[player]
        if self._perfect_recall:
            return env.information_state(agent)
        view = env.view(agent)
        return as_text({key: view[key] for key in view if key not in env.game.rule_keys})
