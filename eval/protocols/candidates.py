"""The agents of a benchmark: which are runs of one method, and whom each has trained against."""

import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, user_path, whole
from hiddenranks._reports.report_files import RESULTS
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.networks.milestones import run_of
from hiddenranks.agents.networks.weights import WEIGHTS_FILE
from hiddenranks.agents.spec import Live, Name, NameKind, Parser, Spec, Stored, without_search
from hiddenranks.envs.game import Game
from hiddenranks.envs.records.names import unused_name
from hiddenranks.eval.tournaments.entrants import MOST_AGENTS, Entrant, enter, labelled

_RECIPE = "config.toml"  # in a run's folder
_MOST_INITS = 100  # runs, each of which began from the last


class Candidate(NamedTuple):
    entrant: Entrant
    method: str | None  # if it is one of several runs
    met: frozenset[str]  # the agents that its training saw, as `known_as` has them

    @property
    def label(self) -> str:
        return self.entrant.label


def candidates(game: Game, agents: Any, parser: Parser, deterministic: bool) -> list[Candidate]:
    listed = list(_listed(agents))
    whole("the number of agents", len(listed), 1, MOST_AGENTS)
    found: list[Candidate] = []
    for label, given, method in listed:
        one = {label: given} if label else [given]
        for entrant in enter(game, one, parser, deterministic=deterministic, warns=False):
            unused = unused_name(entrant.label, [each.label for each in found])
            met = frozenset(_met_in_training(_path_of(entrant.spec)))
            found.append(Candidate(entrant._replace(label=unused), method, met))
    whole("the number of agents", len(found), 1, MOST_AGENTS)
    return _with_seeds_grouped(found)


def _listed(agents: Any) -> Iterator[tuple[str, Any, str | None]]:
    """Each with any label and method."""
    for label, agent in labelled(agents):
        if label and isinstance(agent, list | tuple):
            whole(f"the number of runs of {brief(label)}", len(agent), 1, MOST_AGENTS)
            yield from ((f"{label}, run {at + 1}", run, label) for at, run in enumerate(agent))
        elif runs := _runs_of_sweep(agent):
            for case, seed, run in runs:
                method = f"{label}: {case}" if label else case
                yield f"{method}, seed {seed}", run, method
        else:
            yield label, agent, None


def _runs_of_sweep(agent: Any) -> list[tuple[str, int, Path]]:
    """With each one's case and seed. Anything but the folder of a sweep that trained has none."""
    if not isinstance(agent, str | os.PathLike) or Name.of(agent).kind is not NameKind.PATH:
        return []
    folder = user_path(agent)
    if not os.path.isfile(folder / RESULTS) or not os.path.exists(folder / "runs"):
        return []
    with files.blaming(folder / RESULTS):
        result = files.parse_json(files.read_text(folder / RESULTS, None))
        try:
            cases = result["cases"]
            return [(x["case"], y["seed"], folder / y["folder"]) for x in cases for y in x["runs"]]
        except (LookupError, TypeError):
            raise InputError("it is not the result of a sweep that trained") from None


def _with_seeds_grouped(found: Sequence[Candidate]) -> list[Candidate]:
    """Run folders whose recipes differ in the seed alone are one method, though none was named."""
    groups: dict[str, dict[int, int]] = defaultdict(dict)  # by recipe and seed, a place
    for place, (entrant, method, _) in enumerate(found):
        path = _path_of(entrant.spec)
        if method is None and path and path.is_dir() and (recipe := _recipe_in(path)):
            settings = recipe.model_dump(exclude={"seed"})
            searches = entrant.spec.name.removeprefix(without_search(entrant.spec).name)
            key = json.dumps([settings, searches], sort_keys=True, default=str)
            groups[key].setdefault(recipe.seed, place)
    grouped = list(found)
    for places in (list(group.values()) for group in groups.values() if len(group) > 1):
        name = _pattern_of([found[place].label for place in places])
        method = unused_name(name, [each.method for each in grouped if each.method])
        for place in places:
            grouped[place] = found[place]._replace(method=method)
    return grouped


def _pattern_of(labels: Sequence[str]) -> str:
    """As `runs/mine-*`, for `runs/mine-0` and `runs/mine-1`."""
    shared = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*labels, strict=False))
    return "".join(letters[0] for letters in shared) + "*"


def known_as(name: str) -> str:
    """One spelling for an agent's name, wherever it was typed, and with or without search."""
    network = Name.of(name).network
    if network.kind is not NameKind.PATH:
        return network.base
    path = user_path(network.base).resolve()
    return str(path.parent if path.name == WEIGHTS_FILE else path)


def _path_of(spec: Spec) -> Path | None:
    """Where its weights were read from, if they were."""
    network = without_search(spec)
    was_loaded = isinstance(network, Live) and isinstance(network.given, BuiltInAgent)
    if not (was_loaded or isinstance(network, Stored)):
        return None
    name = Name.of(network.name)
    is_path = isinstance(network, Stored) or name.kind is NameKind.PATH
    return Path(name.base) if is_path else None


def _met_in_training(weights: Path | None) -> Iterator[str]:
    """By the recipe of the run that these weights are from, and of any that it began from."""
    for _ in range(_MOST_INITS):
        recipe = _recipe_in(weights if weights.is_dir() else run_of(weights)) if weights else None
        if recipe is None:
            return
        names = [name for name, weight in recipe.opponents.items() if weight]
        names += [recipe.algorithm.options.get("teacher", ""), recipe.init]
        yield from (known_as(name) for name in names if name and isinstance(name, str))
        is_run = recipe.init and Name.of(recipe.init).kind is NameKind.PATH
        weights = Path(recipe.init) if is_run else None


class _Algorithm(BaseModel, extra="allow"):
    options: dict[str, Any] = {}


class _Recipe(BaseModel, extra="allow"):
    """The parts that matter here. The whole belongs to training."""

    seed: int = 0
    init: str = ""
    opponents: dict[str, float] = {}
    algorithm: _Algorithm = _Algorithm()


def _recipe_in(run: Path) -> _Recipe | None:
    """Weights that were not saved by training have none."""
    if not (os.path.isfile(run / _RECIPE) and os.path.isfile(run / "run.json")):
        return None
    with files.blaming(run / _RECIPE):
        try:
            return _Recipe.model_validate(files.parse_toml(files.read_text(run / _RECIPE, None)))
        except ValidationError:
            raise InputError("it is not the recipe that training wrote") from None
