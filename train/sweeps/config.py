"""A sweep's file: a recipe, with the seeds, grid and cases to repeat it over."""

import collections
import itertools
import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from hiddenranks._common import files
from hiddenranks._common.configs import CONFIGS
from hiddenranks._common.errors import InputError, brief, one_of
from hiddenranks._common.settings import Settings, lower_keys
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.match import MOST_GAMES
from hiddenranks.eval.tournaments.entrants import MOST_AGENTS
from hiddenranks.train.recipe.files import find_config, read_config, require_readable
from hiddenranks.train.recipe.keys import nested, path_of
from hiddenranks.train.recipe.layers import lay_rules_over
from hiddenranks.train.recipe.loading import named_game
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.sweeps.changes import as_toml, plain_changes, with_changes

FORMAT = 1
MOST_CASES = 1000
MOST_SEEDS = 1000
MOST_RUNS = 10_000
_OWN_KEYS = ("format", "seeds", "grid", "cases", "play")


class Play(Settings):
    """The tournament that each case plays, in a sweep that trains nothing."""

    agents: list[str] = Field(
        min_length=1,
        max_length=MOST_AGENTS,
        description="The agents. One alone takes every seat, and several play a tournament.",
    )
    games: int = Field(
        default=2000, ge=1, le=MOST_GAMES, description="The number of games for each case and seed."
    )
    anchor: str | None = Field(
        default=None,
        description="The agent that is rated 0. Default: `greedy` if it plays, or else the first.",
    )
    deterministic: bool = Field(
        default=False,
        description="Networks take their most probable action instead of sampling one.",
    )


class SweepSettings(Settings):
    """The keys that a sweep's file adds to a recipe's."""

    seeds: list[Annotated[int, Field(ge=0, le=2**63 - 1)]] = Field(
        min_length=1,
        max_length=MOST_SEEDS,
        description="The seeds that each case is repeated with. A single number stands for that "
        "many consecutive seeds, starting at `seed` or else at 0. Default: `3`, or "
        "`1` with `[play]`.",
    )
    grid: dict[str, Any] = Field(
        default_factory=dict,
        description="A list of values for each recipe key, as in `ppo.entropy`, or rule option, "
        "as in `num_players`. Every combination is a case. For an option that is "
        "itself a list, such as `pay`, give a list of lists.",
    )
    cases: list[dict[str, Any]] = Field(
        default_factory=list,
        max_length=MOST_CASES,
        description="Each `[[cases]]` table gives single values for such keys, and may have a "
        "`name`. It is combined with every point of the grid.",
    )
    play: Play | None = Field(
        default=None,
        description="With this table the sweep plays fixed agents and trains nothing, so only "
        "rules can vary.",
    )


class Case(NamedTuple):
    """One listed case at one point of the grid."""

    name: str
    settings: dict[str, Any]  # what sets it apart, by dotted key
    layers: list[dict[str, Any]]  # the same, to lay over the base


class SweepConfig(NamedTuple):
    """A sweep's file, checked, with its grid expanded into cases."""

    source: str
    text: str
    folder: Path  # where its paths start from
    changes: dict[str, Any]  # the caller's, which `text` and the rest already have
    game: str
    base: dict[str, Any]
    cases: list[Case]
    grid: dict[str, list[Any]]
    seeds: list[int]
    play: Play | None


def load_sweep(
    source: str | os.PathLike[str] | Mapping[str, Any],
    seed: int | None,
    rules: Mapping[str, Any] | None,
    settings: Mapping[str, Any] | None = None,
) -> SweepConfig:
    config = _read(source, seed, plain_changes(settings))
    if not rules:
        return config
    make_game(config.game, rules)
    for name in lower_keys(rules):
        if any(f"rules.{name}" in case.settings for case in config.cases):
            raise InputError(f"{config.source} varies {name}, so it cannot also be set as a rule")
    own = config.base.get("rules", {})
    if not isinstance(own, dict):
        raise InputError(f"{config.source}: rules must be a table, not {brief(own)}")
    laid = lay_rules_over(config.game, lower_keys(own), rules)
    return config._replace(base=config.base | {"rules": laid})


def _read(
    source: str | os.PathLike[str] | Mapping[str, Any], seed: int | None, changes: dict[str, Any]
) -> SweepConfig:
    if isinstance(source, Mapping):
        text = as_toml(source)
        require_readable(text, "sweep")
        config = _parse("sweep.toml", text, Path(), seed)
    else:
        path = find_config(source, "sweep", CONFIGS / "sweeps")
        with files.blaming(path):
            config = _parse(os.fspath(source), read_config(path), path.parent, seed)
    return _changed(config, seed, changes) if changes else config


def _changed(config: SweepConfig, seed: int | None, changes: dict[str, Any]) -> SweepConfig:
    values = lower_keys(files.parse_toml(config.text))
    if config.grid:
        values["grid"] = config.grid
    text = as_toml(with_changes(values, changes))
    require_readable(text, "sweep")
    changed = _parse(config.source, text, config.folder, seed)
    fixed = {
        key: value for key, value in nested(changes).items() if path_of(key)[0] not in _OWN_KEYS
    }
    for key in _Keys(config.game, list(Recipe.model_fields)).dotted(fixed):
        if all(key in case.settings for case in changed.cases):
            raise InputError(
                f"every case of {config.source} has its own {key}, so setting it would change "
                f"nothing; for one value, set grid.{key} to a list of one"
            )
    return changed._replace(changes=changes)


def _parse(source: str, text: str, folder: Path, first_seed: int | None) -> SweepConfig:
    values = lower_keys(files.parse_toml(text))
    files.check_format(values.pop("format", FORMAT), FORMAT)
    playing = "play" in values
    keys = ["game", "seed", "rules"] if playing else [*Recipe.model_fields]
    what = "option of a sweep that only plays" if playing else "option"
    for key in values:
        one_of(what, key, dict.fromkeys([*keys, *_OWN_KEYS]))
    game = named_game(values)
    own = {key: values.pop(key) for key in _OWN_KEYS if key in values}
    seeds = own.get("seeds", 1 if playing else 3)
    own["seeds"] = _seeds(seeds, in_file=values.pop("seed", None), asked=first_seed)
    sweep = SweepSettings.parse(own)
    if len(set(sweep.seeds)) < len(sweep.seeds):
        raise InputError(f"seeds must all differ, not {brief(sweep.seeds)}")

    names = _Keys(game, [key for key in keys if key not in ("format", "game", "seed")])
    with files.blaming("grid"):
        grid = names.dotted(sweep.grid)
        for key, choices in grid.items():
            if not isinstance(choices, list) or not choices:
                raise InputError(f"{key} must be a list of the values to try, not {brief(choices)}")
    count = max(len(sweep.cases), 1) * math.prod(map(len, grid.values()))
    if count > MOST_CASES or count * len(sweep.seeds) > MOST_RUNS:
        raise InputError(
            f"a sweep has at most {MOST_CASES} cases and {MOST_RUNS:,} runs, not {brief(count)} "
            f"cases of {len(sweep.seeds)} seeds"
        )
    cases = list(_cases(names, sweep.cases or [{}], grid))
    name, times = collections.Counter(case.name for case in cases).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} cases are called {brief(name)}")
    return SweepConfig(
        source=source,
        text=text,
        folder=folder,
        changes={},
        game=game,
        base=values,
        cases=cases,
        grid=grid,
        seeds=sweep.seeds,
        play=sweep.play,
    )


def _seeds(given: Any, in_file: Any, asked: int | None) -> Any:
    """A count runs up from the first seed."""
    first = in_file if asked is None else asked
    if isinstance(given, list):
        if first is not None:
            raise InputError("seeds is a list, so no first seed can be given too")
        return given
    if first is None:
        first = 0
    if type(first) is not int or first < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {brief(first)}")
    if type(given) not in (int, float) or not 1 <= given <= MOST_SEEDS or given % 1:
        raise InputError(f"seeds must be from 1 to {MOST_SEEDS}, or a list, not {brief(given)}")
    return list(range(first, first + int(given)))


class _Keys:
    """Brings a table's settings to one form, with dotted keys.

    `ppo.entropy` may be one quoted key or a table, and a rule needs no `rules.`.
    """

    def __init__(self, game: str, top_level: list[str]) -> None:
        self._top_level = top_level
        self._rules = list(make_game(game).options.model_dump())

    def dotted(self, table: Mapping[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in self._leaves(table):
            if key in found:
                raise InputError(f"{brief(key)} is given twice")
            found[key] = value
        return found

    def _leaves(self, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            head, dot, rest = key.strip().partition(".")
            head = one_of("setting", head, [*self._top_level, *self._rules])
            if head in self._rules:
                head, dot, rest = f"rules.{key.strip()}".partition(".")
            inner = {rest: value} if dot else value
            if not isinstance(inner, dict):
                yield head, value
                continue
            options = inner.get("options")
            if head in ("network", "algorithm") and isinstance(options, dict):
                inner = {name: each for name, each in inner.items() if name != "options"}
                inner |= {f"options.{name}": each for name, each in options.items()}
            for name, each in inner.items():
                if head in ("opponents", "algorithm"):  # Paths and keywords keep their letter case.
                    yield ".".join(path_of(f"{head}.{name}")), each
                else:
                    yield f"{head}.{name.strip().lower()}", each


def _cases(keys: _Keys, listed: list[dict[str, Any]], grid: dict[str, list[Any]]) -> Iterator[Case]:
    for index, table in enumerate(listed):
        with files.blaming(f"cases[{index}]"):
            name = next((table[key] for key in table if key.lower() == "name"), None)
            if not isinstance(name, str | None):
                raise InputError(f"name must be text, not {brief(name)}")
            own = keys.dotted({key: table[key] for key in table if key.lower() != "name"})
            if both := sorted(own.keys() & grid.keys()):
                raise InputError(f"{both[0]} is also in the grid")
        for choice in itertools.product(*grid.values()):
            point = dict(zip(grid, choice, strict=True))
            title = ", ".join(filter(None, [name or describe(own), describe(point)]))
            yield Case(title or "default", own | point, [_nested(own), _nested(point)])


def describe(settings: Mapping[str, Any]) -> str:
    parts = []
    for key, value in settings.items():
        if not isinstance(value, str):
            value = json.dumps(value, default=str, ensure_ascii=False)
        parts.append(f"{key.removeprefix('rules.')}={value}")
    return ", ".join(parts)


def _nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    layer: dict[str, Any] = {}
    for key, value in settings.items():
        head, dot, rest = key.partition(".")
        if head in layer and not (dot and isinstance(layer[head], dict)):
            raise InputError(f"{head} is given both whole and in parts")
        layer[head] = (layer.get(head, {}) | {rest: value}) if dot else value
    return layer
