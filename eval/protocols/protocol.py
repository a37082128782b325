"""What a benchmark plays: the rules, the rivals, the deals and the number of games."""

import dataclasses
import math
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from hiddenranks._common.configs import CONFIGS
from hiddenranks._common.errors import InputError, brief, folded, one_of, whole
from hiddenranks._common.settings import Settings
from hiddenranks.agents.populations import with_members
from hiddenranks.agents.spec import Parser
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records.names import unused_name
from hiddenranks.envs.registry import GAMES, make_game
from hiddenranks.eval.match import MOST_GAMES, names_of
from hiddenranks.eval.opponents import Seating, rivals_in
from hiddenranks.eval.tournaments.entrants import Entrant, enter

_FOLDER = CONFIGS / "protocols"
_OWN_GAMES = 1000  # in each scenario of a user's
_MOST_SCENARIOS = 100
_QUICK_SHARE = 1 / 20  # of the games


@dataclasses.dataclass(frozen=True)
class Scenario:
    """Some rivals under some rules."""

    name: str
    game: Game
    rivals: Sequence[Entrant]
    seating: Seating
    series: int | None = None


@dataclasses.dataclass(frozen=True)
class Protocol:
    """Its `name` and `seed`, with a scenario's name, decide that scenario's deals."""

    name: str
    game: Game
    scenarios: Sequence[Scenario]
    games: int  # in each scenario, before rounding up
    exact: bool = False  # whether it has `nash_conv` too
    seed: int = 0

    def quick(self) -> "Protocol":
        """Fewer games, on other deals, so that tuning by them leaves the protocol's untouched."""
        games = math.ceil(self.games * _QUICK_SHARE)
        return dataclasses.replace(self, name=f"{self.name} (quick)", games=games)

    def identity(self) -> dict[str, Any]:
        """All that decides its games, as JSON data."""
        scenarios = [
            {
                "name": each.name,
                "rules": each.game.options.model_dump(exclude_defaults=True),
                "rivals": [rival.identity for rival in each.rivals],
                "seating": each.seating._asdict(),
                "series": each.series,
            }
            for each in self.scenarios
        ]
        about = {"protocol": self.name, "game": self.game.name, "seed": self.seed}
        return about | {"games": self.games, "scenarios": scenarios}


class _ScenarioFile(Settings):
    name: str
    opponent: str | list[str] | None = None
    table: list[str] | None = None
    rules: dict[str, Any] = Field(default_factory=dict)
    series: int | None = None


class _ProtocolFile(Settings):
    format: int
    game: str
    games: int
    rules: dict[str, Any] = Field(default_factory=dict)
    exact: bool = False
    scenarios: list[_ScenarioFile]


def protocol_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def frozen_protocol(name: object) -> Protocol:
    if isinstance(name, str) and folded(name) in GAMES:
        raise InputError(
            f"{name} is a game, so it needs a population of rivals; or choose a protocol from: "
            f"{', '.join(protocol_names())}"
        )
    name = one_of("protocol", name, protocol_names())
    file = _ProtocolFile.parse(tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8")))
    parser = Parser(allow_imports=False)
    scenarios = []
    for each in file.scenarios:
        game = make_game(file.game, file.rules | each.rules)
        scenario = _scenario(each.name, game, each.opponent, each.table, parser)
        scenarios.append(dataclasses.replace(scenario, series=each.series))
    game = make_game(file.game, file.rules)
    return Protocol(name, game, scenarios, file.games, file.exact)


def own_protocol(
    game_name: str,
    population: Any,
    parser: Parser,
    *,
    games: int | None,
    seed: int,
    rules: Mapping[str, Any] | None,
) -> Protocol:
    """A scenario for each member of a user's population."""
    if isinstance(game_name, str) and folded(game_name) in protocol_names():
        raise InputError(f"{game_name} is frozen; for a population of your own, name its game")
    game = make_game(game_name, rules)
    games = whole("games", _OWN_GAMES if games is None else games, 1, MOST_GAMES)
    derive_key(seed, "benchmark")
    if isinstance(population, Mapping):
        named = {str(name): rivals for name, rivals in population.items()}
    elif isinstance(population, str | list | tuple):
        listed = [population] if isinstance(population, str) else population
        whole("the number of scenarios", len(listed), 1, _MOST_SCENARIOS)
        named = {}
        for rival, _ in with_members([(each, 1) for each in listed], game.name):
            members = rival if isinstance(rival, list | tuple | Mapping) else [rival]
            named[unused_name(" or ".join(names_of(*members)), named)] = rival
    else:
        raise InputError(f"population must be a list, or a dict by name, not {brief(population)}")
    whole("the number of scenarios", len(named), 1, _MOST_SCENARIOS)
    scenarios = [_scenario(name, game, rivals, None, parser) for name, rivals in named.items()]
    return Protocol(f"{game.name} (own population)", game, scenarios, games, seed=int(seed))


def _scenario(name: str, game: Game, opponent: Any, table: Any, parser: Parser) -> Scenario:
    given, seating = rivals_in(game, opponent, table)
    named = dict(zip(names_of(*given), given, strict=True))
    rivals = enter(game, named, parser, deterministic=False)
    if len(rivals) != len(given):
        raise InputError(f"scenario {brief(name)} names a folder of checkpoints; name one of them")
    return Scenario(name, game, rivals, seating)
