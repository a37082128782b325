"""From a name, a file and changes to a whole `Recipe`, with the game's default beneath them."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.configs import CONFIGS, shipped_defaults
from hiddenranks._common.errors import InputError, folded, one_of
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.networks.weights import SCORERS
from hiddenranks.agents.registry import agents_of
from hiddenranks.agents.spec import Name, require_trust
from hiddenranks.envs.registry import GAMES, game_name, make_game
from hiddenranks.train.recipe.files import find_config, read_config, require_readable
from hiddenranks.train.recipe.layers import lay_over, plain
from hiddenranks.train.recipe.settings import FORMAT, Recipe


def load_recipe(
    source: str | os.PathLike[str], changes: Sequence[dict[str, Any]], allow_imports: bool
) -> Recipe:
    """A game's default recipe or a file's, with each of `changes` laid over it."""
    if isinstance(source, str) and source.strip().lower() in GAMES:
        values: dict[str, Any] = {"game": source}
    else:
        path = find_config(source, "recipe", CONFIGS)
        with files.blaming(path):
            values = lower_keys(files.parse_toml(read_config(path)))
            if sweeps := sorted(values.keys() & {"seeds", "grid", "cases", "play"}):
                raise InputError(f"{sweeps[0]} belongs to a sweep: run it with `hiddenranks sweep`")
            _resolve(values, [])  # On its own first, so that its faults are blamed on the file.
            values = _with_agents(values, path.parent, allow_imports)
    resolved = _resolve(values, [plain(layer) for layer in changes]).model_dump()
    return _located(resolved, Path(), allow_imports=True)


def recipe_in(folder: Path, layers: Sequence[dict[str, Any]], allow_imports: bool) -> Recipe:
    """From layers that all come from one file in `folder`. The first names the game."""
    values = _resolve(layers[0], layers[1:]).model_dump()
    return _located(values, folder, allow_imports)


def _located(values: dict[str, Any], folder: Path, allow_imports: bool) -> Recipe:
    recipe = Recipe.parse(_with_agents(values, folder, allow_imports))
    require_readable(recipe.to_toml(), "recipe")
    return recipe


def _resolve(values: dict[str, Any], changes: Sequence[dict[str, Any]]) -> Recipe:
    for layer in (values, *changes):
        files.check_format(layer.get("format", FORMAT), FORMAT)
    for key in values:
        one_of("option", key, Recipe.model_fields)
    game = named_game(values)
    if any(game_name(layer.get("game", game)) != game for layer in changes):
        raise InputError(f"the recipe is for {game}, and its game cannot be changed")
    merged = {"rules": {}, **_default_recipe(game)}
    chosen = functools.reduce(functools.partial(lay_over, game), (values, *changes), merged)
    for layer in (*_gentler_defaults(chosen), values, *changes):
        merged = lay_over(game, merged, layer)
    rules = make_game(game, merged["rules"]).options.model_dump()
    recipe = Recipe.parse(merged | {"game": game, "rules": rules})
    recipe.allotments()
    recipe.design()
    return recipe


def _gentler_defaults(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A game's default recipe is tuned for the scorer, from random weights."""
    name = values["network"].get("class") if isinstance(values["network"], dict) else None
    other = isinstance(name, str) and folded(name) not in SCORERS
    layers = shipped_defaults("gentler-training")
    if other:
        yield layers["other_network"]
    if values.get("init"):
        yield layers["other_network_with_init" if other else "scorer_with_init"]


def _with_agents(values: dict[str, Any], folder: Path, allow_imports: bool) -> dict[str, Any]:
    """Valid values from a file in `folder`, with each agent named as it is from anywhere."""

    def rename(agent: str) -> str:
        return Name.of(agent).seen_from(folder, allow_imports)

    values = dict(values)
    if values.get("init"):
        values["init"] = rename(values["init"])
    if ":" in (name := lower_keys(values.get("network", {})).get("class") or ""):
        require_trust(f"network {name}", allow_imports)
    if "opponents" in values:
        opponents: dict[str, float] = {}
        for agent, weight in values["opponents"].items():
            opponents[rename(agent)] = opponents.get(rename(agent), 0) + weight
        values["opponents"] = opponents
    evaluation = values["evaluation"] = lower_keys(values.get("evaluation", {}))
    if "opponent" in evaluation:
        evaluation["opponent"] = rename(evaluation["opponent"])
    if "anchors" in evaluation:
        evaluation["anchors"] = [rename(anchor) for anchor in evaluation["anchors"]]
    return values


def named_game(values: Mapping[str, Any]) -> str:
    if "game" not in values:
        raise InputError(f"game is missing; it must be one of: {', '.join(GAMES)}")
    return game_name(values["game"])


def _default_recipe(game: str) -> dict[str, Any]:
    if (path := agents_of(game).recipe) is None:
        raise InputError(f"{game} has no default recipe, so it cannot be trained")
    return files.parse_toml(read_config(path))
