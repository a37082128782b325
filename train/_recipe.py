"""Training recipes: TOML files laid over a game's default one, then validated."""

import codecs
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, model_validator

from hiddenranks.agents._loading import is_import, names
from hiddenranks.agents._weights import Layers
from hiddenranks.envs._errors import InputError, brief, one_of, unknown, user_path
from hiddenranks.envs._game import GAMES, make_game
from hiddenranks.envs._settings import Settings, lower_keys
from hiddenranks.eval._match import MOST_GAMES

FORMAT = 1
_DEFAULTS = Path(__file__).parents[1] / "configs"
_MOST_BYTES = 1 << 20
_MOST_SAMPLES = 1 << 20  # in one rollout
_MERGED = ("rules", "network", "ppo", "evaluation")  # Other keys, `opponents` too, are replaced.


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

    @model_validator(mode="after")
    def _rollout_fits(self) -> Self:
        if not 2 <= (samples := self.envs * self.rollout_steps) <= _MOST_SAMPLES:
            raise InputError(
                f"envs x rollout_steps must be from 2 to {_MOST_SAMPLES}, not {samples}"
            )
        return self


class FinalEvaluation(Settings):
    opponent: str
    games: int = Field(ge=0, le=MOST_GAMES)


class Recipe(Settings):
    format: int
    game: str
    seed: int = Field(ge=0, le=2**63 - 1)
    minutes: float | None = Field(None, gt=0, le=1_000_000)
    steps: int | None = Field(None, ge=1, le=10**15)
    device: Literal["auto", "cpu", "cuda", "mps"]
    threads: int = Field(ge=1, le=256)
    rules: dict[str, Any]
    opponents: dict[str, float]
    network: Network
    ppo: PPO
    evaluation: FinalEvaluation

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(exclude_none=True))


def load_recipe(
    source: str | os.PathLike[str], changes: Sequence[dict[str, Any]], allow_imports: bool
) -> Recipe:
    """A game's default recipe or a file's, with each of `changes` laid over it."""
    if isinstance(source, str) and source.strip().lower() in GAMES:
        values: dict[str, Any] = {"game": source}
    else:
        path = _find(source)
        try:
            values = lower_keys(_read_toml(path))
            _resolve(values, [])  # On its own first, so that its faults are blamed on the file.
            values = _with_agents(values, lambda name: _located(name, path.parent, allow_imports))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    resolved = _resolve(values, changes).model_dump()
    return Recipe.parse(_with_agents(resolved, lambda name: _located(name, Path(), True)))


def _find(source: object) -> Path:
    path = user_path(source)
    if os.path.isfile(path):
        return path
    shipped = {each.stem: each for each in sorted(_DEFAULTS.glob("*.toml"))}
    if str(path).lower() in shipped:
        return shipped[str(path).lower()]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no recipe file {path}; built in are: {', '.join(shipped)}")
    raise InputError(f"{unknown('game or recipe', str(path), shipped)}; or give a .toml file")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError("a recipe is at most 1 MB")
        utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except RecursionError:
        raise InputError("its values are nested too deeply") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}") from None


def _resolve(values: dict[str, Any], changes: Sequence[dict[str, Any]]) -> Recipe:
    version = values.get("format", FORMAT)
    if type(version) is not int or not 1 <= version <= FORMAT:
        raise InputError(f"format is {brief(version)}, and this release reads up to {FORMAT}")
    for key in values:
        one_of("option", key, Recipe.model_fields)
    if "game" not in values:
        raise InputError(f"game is missing; it must be one of: {', '.join(GAMES)}")
    game = one_of("game", values["game"], GAMES)
    if any(layer.get("game", game) != game for layer in changes):
        raise InputError(f"the recipe is for {game}, and its game cannot be changed")
    merged = {"rules": {}, **_read_toml(_DEFAULTS / f"{game}.toml")}
    for layer in (values, *changes):
        merged = _lay_over(merged, layer)
    rules = make_game(game, merged["rules"]).options.model_dump()
    return Recipe.parse(merged | {"game": game, "rules": rules})


def _lay_over(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    budgets = [key for key in ("minutes", "steps") if layer.get(key) is not None]
    if len(budgets) > 1:
        raise InputError("give minutes or steps, not both")
    merged: dict[str, Any] = base | ({"minutes": None, "steps": None} if budgets else {})
    for key, value in layer.items():
        if key in _MERGED and isinstance(value, Mapping) and isinstance(merged[key], dict):
            merged[key] = merged[key] | lower_keys(value)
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
    if "opponent" in (evaluation := lower_keys(values.get("evaluation", {}))):
        values["evaluation"] = evaluation | {"opponent": rename(evaluation["opponent"])}
    return values


def _located(agent: str, folder: Path, allow_imports: bool) -> str:
    """An agent's name in a form that means the same from any folder."""
    if agent.strip().lower() in names():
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
