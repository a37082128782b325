"""From a name, a file and changes to a whole `Recipe`, with the game's default beneath them."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.configs import CONFIGS, shipped_defaults
from hiddenranks._common.errors import InputError, folded, one_of
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.networks.weights import SCORERS
from hiddenranks.agents.populations import with_members
from hiddenranks.agents.registry import agents_of
from hiddenranks.envs.registry import GAMES, game_name, make_game
from hiddenranks.train.recipe.algorithms import BELIEFS, SUPERVISED, filled_options
from hiddenranks.train.recipe.files import find_config, read_config, require_readable
from hiddenranks.train.recipe.keys import nested
from hiddenranks.train.recipe.layers import lay_over, plain
from hiddenranks.train.recipe.settings import FORMAT, NO_EVALUATION, Recipe
from hiddenranks.train.recipe.source import Source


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
            values = Source(path.parent, allow_imports).locate(values)
    resolved = _resolve(values, [plain(nested(layer)) for layer in changes]).model_dump()
    return _located(resolved, Source())


def recipe_in(source: Source, layers: Sequence[dict[str, Any]]) -> Recipe:
    """From layers that all have one source. The first names the game."""
    values = _resolve(layers[0], layers[1:]).model_dump()
    return _located(values, source)


def _located(values: dict[str, Any], source: Source) -> Recipe:
    # A run lists a population's members, and so keeps them if a later release adds to it.
    opponents: dict[str, float] = {}
    for name, weight in with_members(values["opponents"].items(), values["game"]):
        opponents[name] = opponents.get(name, 0) + weight
    recipe = Recipe.parse(source.locate(values | {"opponents": opponents}))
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
    merged = {"rules": {}, "algorithm": {}, "variants": [], **default_recipe(game)}
    chosen = functools.reduce(functools.partial(lay_over, game), (values, *changes), merged)
    for layer in (*_gentler_defaults(chosen), values, *changes):
        merged = lay_over(game, merged, layer)
    rules = make_game(game, merged["rules"]).options.model_dump()
    recipe = _with_its_options(Recipe.parse(merged | {"game": game, "rules": rules}))
    recipe.allotments()
    recipe.design()
    return recipe


def _with_its_options(recipe: Recipe) -> Recipe:
    """A class's options are checked when it is built, and a supervised algorithm's here."""
    name = recipe.algorithm.name
    if name not in SUPERVISED:
        return recipe
    with files.blaming("algorithm.options"):
        options = filled_options(name, recipe.algorithm.options or {})
    values = recipe.model_dump() | {"algorithm": {"class": name, "options": options}}
    if name == BELIEFS:  # They play no game, so nothing can be evaluated.
        values["evaluation"] |= NO_EVALUATION
        values["init"] = None
    return Recipe.parse(values)


def _gentler_defaults(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A game's default recipe is tuned for the scorer, from random weights."""
    name = values["network"].get("class") if isinstance(values["network"], dict) else None
    other = isinstance(name, str) and folded(name) not in SCORERS
    layers = shipped_defaults("gentler-training")
    if other:
        yield layers["other_network"]
    if values.get("init"):
        yield layers["other_network_with_init" if other else "scorer_with_init"]


def named_game(values: Mapping[str, Any]) -> str:
    if "game" not in values:
        raise InputError(f"game is missing; it must be one of: {', '.join(GAMES)}")
    return game_name(values["game"])


def default_recipe(game: str) -> dict[str, Any]:
    if (path := agents_of(game).recipe) is None:
        raise InputError(f"{game} has no default recipe, so it cannot be trained")
    return files.parse_toml(read_config(path))
