"""Training recipes: TOML files laid over a game's default one, then validated."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import tomli_w
from pydantic import Field, model_validator

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, one_of, unknown, user_path
from hiddenranks._common.settings import Settings, lower_keys
from hiddenranks.agents.loading import is_built_in, is_import
from hiddenranks.agents.neural.weights import Layers
from hiddenranks.envs.game import GAMES, Game, make_game
from hiddenranks.eval.match import MOST_GAMES

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "configs"
_MOST_BYTES = 1 << 20
_MOST_SAMPLES = 1 << 20  # in one rollout
_MERGED = ("rules", "network", "ppo", "league", "evaluation")  # The rest are replaced whole.


class Network(Settings):
    hidden: Layers
    value_hidden: Layers


class PPO(Settings):
    envs: int = Field(ge=1, le=16_384)
    rollout_steps: int = Field(ge=1, le=16_384)
    batch_size: int = Field(ge=2, le=65_536)
    epochs: int = Field(ge=1, le=100)
    learning_rate: float = Field(gt=0, le=1)
    final_learning_rate: float = Field(ge=0, le=1)
    entropy: float = Field(ge=0, le=10)
    final_entropy: float = Field(ge=0, le=10)
    gamma: float = Field(ge=0, le=1)
    gae_lambda: float = Field(ge=0, le=1)
    clip: float = Field(gt=0, le=10)
    value_weight: float = Field(ge=0, le=100)
    max_grad_norm: float = Field(gt=0, le=1000)
    shaping: float = Field(ge=0, le=10)
    kl: float = Field(ge=0, le=100)
    negligible: float = Field(ge=0, le=0.1)

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if not 2 <= (samples := self.envs * self.rollout_steps) <= _MOST_SAMPLES:
            raise InputError(
                f"envs x rollout_steps must be from 2 to {_MOST_SAMPLES}, not {samples}"
            )
        return self


class SelfPlay(Settings):
    current: float = Field(ge=0, le=1e6)
    snapshots: float = Field(ge=0, le=1e6)
    alike: float = Field(ge=0, le=1)
    size: int = Field(ge=1, le=200)
    snapshot_every: int = Field(ge=1, le=10**15)


class Variant(Settings):
    weight: float = Field(1.0, gt=0, le=1e6)
    rules: dict[str, Any] = Field(default_factory=dict)
    scattered: bool = False


class Evaluations(Settings):
    opponent: str
    games: int = Field(ge=0, le=MOST_GAMES)
    anchors: list[str] = Field(max_length=20)
    anchor_games: int = Field(ge=1, le=100_000)
    anchor_every: int = Field(ge=1, le=10**15)


class Recipe(Settings):
    format: int
    game: str
    seed: int = Field(ge=0, le=2**63 - 1)
    checkpoints: int = Field(ge=0, le=1000)
    minutes: float | None = Field(None, gt=0, le=1_000_000)
    steps: int | None = Field(None, ge=1, le=10**15)
    device: Literal["auto", "cpu", "cuda", "mps"]
    threads: int = Field(ge=1, le=256)
    rules: dict[str, Any]
    opponents: dict[str, float]
    network: Network
    ppo: PPO
    league: SelfPlay
    evaluation: Evaluations
    variants: list[Variant] = Field(default_factory=list, max_length=64)

    def tables(self) -> list[tuple[Game, bool, int]]:
        """Each variant's game, whether it starts scattered, and its share of the environments."""
        variants = self.variants or [Variant.parse({})]
        if len(variants) > self.ppo.envs:
            raise InputError(f"{len(variants)} variants need at least as many ppo.envs")
        shares = np.cumsum([0] + [variant.weight for variant in variants])
        counts = 1 + np.diff(np.round(shares / shares[-1] * (self.ppo.envs - len(variants))))
        tables = []
        for index, (variant, count) in enumerate(zip(variants, counts, strict=True)):
            with files.blaming(f"variants[{index}].rules"):
                game = make_game(self.game, lay_rules_over(self.game, self.rules, variant.rules))
            tables.append((game, variant.scattered, int(count)))
        return tables

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(exclude_none=True))


def load_recipe(
    source: str | os.PathLike[str], changes: Sequence[dict[str, Any]], allow_imports: bool
) -> Recipe:
    """A game's default recipe or a file's, with each of `changes` laid over it."""
    if isinstance(source, str) and source.strip().lower() in GAMES:
        values: dict[str, Any] = {"game": source}
    else:
        path = find(source, "recipe", SHIPPED)
        with files.blaming(path):
            values = lower_keys(files.parse_toml(read_text(path)))
            if sweeps := sorted(values.keys() & {"seeds", "grid", "cases", "play"}):
                raise InputError(f"{sweeps[0]} belongs to a sweep: run it with `hiddenranks sweep`")
            _resolve(values, [])  # On its own first, so that its faults are blamed on the file.
            values = _with_agents(values, lambda name: located(name, path.parent, allow_imports))
    resolved = _resolve(values, [plain(layer) for layer in changes]).model_dump()
    return Recipe.parse(_with_agents(resolved, lambda name: located(name, Path(), True)))


def recipe_in(folder: Path, layers: Sequence[dict[str, Any]], allow_imports: bool) -> Recipe:
    """From layers that all come from one file in `folder`. The first names the game."""
    values = _resolve(layers[0], layers[1:]).model_dump()
    return Recipe.parse(_with_agents(values, lambda name: located(name, folder, allow_imports)))


def plain(value: Any, depth: int = 3) -> Any:
    """Settings from Python, with each path as the text that a file would hold."""
    if isinstance(value, Mapping) and depth:
        return {plain(key): plain(each, depth - 1) for key, each in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [plain(each, depth - 1) for each in value]
    # Absolute, so that a folder called "greedy" is not taken for the baseline.
    return str(user_path(value).absolute()) if isinstance(value, os.PathLike) else value


def find(source: object, what: str, folder: Path) -> Path:
    """A user's file, or one of the package's by name."""
    path = user_path(source)
    if os.path.isfile(path):
        return path
    shipped = {each.stem: each for each in sorted(folder.glob("*.toml"))}
    if str(path).lower() in shipped:
        return shipped[str(path).lower()]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no {what} file {path}; built in are: {', '.join(shipped)}")
    named = "game or recipe" if what == "recipe" else what
    raise InputError(f"{unknown(named, str(path), shipped)}; or give a .toml file")


def read_text(path: Path) -> str:
    return files.read_text(path, _MOST_BYTES)


def _resolve(values: dict[str, Any], changes: Sequence[dict[str, Any]]) -> Recipe:
    for layer in (values, *changes):
        files.check_format(layer.get("format", FORMAT), FORMAT)
    for key in values:
        one_of("option", key, Recipe.model_fields)
    if "game" not in values:
        raise InputError(f"game is missing; it must be one of: {', '.join(GAMES)}")
    game = one_of("game", values["game"], GAMES)
    if any(one_of("game", layer.get("game", game), GAMES) != game for layer in changes):
        raise InputError(f"the recipe is for {game}, and its game cannot be changed")
    merged = {"rules": {}, **files.parse_toml(read_text(SHIPPED / f"{game}.toml"))}
    for layer in (values, *changes):
        merged = _lay_over(game, merged, layer)
    rules = make_game(game, merged["rules"]).options.model_dump()
    recipe = Recipe.parse(merged | {"game": game, "rules": rules})
    recipe.tables()
    return recipe


def lay_rules_over(game: str, base: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """A new preset replaces the old one's values, and leaves what was chosen beyond them."""
    layer = lower_keys(layer)
    if "preset" in layer and "preset" in base:
        usual = make_game(game, {"preset": base["preset"]}).options.model_dump()
        base = {name: value for name, value in base.items() if usual.get(name) != value}
    return base | layer


def _lay_over(game: str, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    budgets = [key for key in ("minutes", "steps") if layer.get(key) is not None]
    if len(budgets) > 1:
        raise InputError("give minutes or steps, not both")
    merged: dict[str, Any] = base | ({"minutes": None, "steps": None} if budgets else {})
    for key, value in layer.items():
        if key in _MERGED and isinstance(value, Mapping) and isinstance(merged[key], dict):
            laid = lay_rules_over(game, merged[key], value) if key == "rules" else None
            merged[key] = merged[key] | lower_keys(value) if laid is None else laid
        elif value is not None:
            merged[key] = value
    return merged


def _with_agents(values: dict[str, Any], rename: Callable[[str], str]) -> dict[str, Any]:
    """Valid values, with each agent that they name renamed."""
    values = dict(values)
    if "opponents" in values:
        weights: dict[str, float] = {}
        for agent, weight in values["opponents"].items():
            weights[rename(agent)] = weights.get(rename(agent), 0) + weight
        values["opponents"] = weights
    evaluation = values["evaluation"] = lower_keys(values.get("evaluation", {}))
    if "opponent" in evaluation:
        evaluation["opponent"] = rename(evaluation["opponent"])
    if "anchors" in evaluation:
        evaluation["anchors"] = [rename(anchor) for anchor in evaluation["anchors"]]
    return values


def located(agent: str, folder: Path, allow_imports: bool) -> str:
    """An agent's name in a form that means the same from any folder."""
    if is_built_in(agent):
        return agent.strip().lower()
    if is_import(agent):
        if allow_imports:
            return agent
        raise InputError(
            f"loading agent {agent} would run its code; if you trust it, pass --allow-imports "
            "(allow_imports=True in Python)"
        )
    path = folder / user_path(agent)
    return str(path.resolve()) if os.path.exists(path) else agent
