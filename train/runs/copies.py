"""A run's own copies of the weights, code and starts that its recipe names.

With them it resumes on any machine, and neither its network nor an opponent changes midway.
"""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import notify
from hiddenranks._common.folders import folder_name
from hiddenranks.agents.code import MODULES, Code
from hiddenranks.agents.networks.weights import pack_weights
from hiddenranks.agents.spec import (
    Factory,
    Name,
    NameKind,
    Parser,
    Stored,
    stored,
    without_search,
)
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs.starting import written_starts

STARTS = "starts.jsonl"
_FOLDER = "opponents"


def keep(plan: RunPlan, run: Path) -> None:
    if plan.design.code:
        plan.design.code.keep_in(run)
    if plan.algorithm:
        _keep_code(plan.algorithm, run)
    if plan.starts and not (run / STARTS).exists():
        files.write(run / STARTS, "".join(json.dumps(x) + "\n" for x in plan.starts).encode())
    for name, agent in plan.agents.items():
        spec = without_search(agent)
        place = _place(run, Name.of(name).base)
        if isinstance(spec, Factory):
            _keep_code(spec.code, run)
        if isinstance(spec, Stored) and not _weights_file(place).exists():
            if spec.weights.design.code:  # Apart, so that mending the learner's leaves it alone.
                spec.weights.design.code.keep_in(place)
            place.parent.mkdir(exist_ok=True)
            files.write(_weights_file(place), pack_weights(spec.weights))


def _keep_code(code: Code, run: Path) -> None:
    """The network may have an earlier version of the same module, from its `init`."""
    code.keep_in(run if code.fits_in(run) else _place(run, code.name))


def plan_in(run: Path, recipe: Recipe, parser: Parser) -> RunPlan:
    """From the run's copies where it has them. `recipe` is its own, which has been trusted."""
    design = recipe.design()
    if design.is_users:
        design = design._replace(code=_kept(design.name, run))
    algorithm = None
    if recipe.algorithm.is_users:
        algorithm = _kept(recipe.algorithm.name, _home(run, recipe.algorithm.name))
    for name in dict.fromkeys(Name.of(each).network for each in recipe.agents()):
        home = _home(run, name.base)
        weights = _weights_file(_place(run, name.base))
        if name.kind is NameKind.IMPORT:
            parser.define(name, Factory(name.base, _kept(name.base, home)))
        elif name.kind is NameKind.PATH and weights.exists():
            parser.define(name, stored(name.base, weights, parser.allow_imports, home))
    return RunPlan(
        recipe=recipe,
        design=design,
        agents={name: parser.parse(name) for name in recipe.agents()},
        algorithm=algorithm,
        starts=written_starts(recipe, _kept_starts(run) if recipe.starts else None),
    )


def _kept_starts(run: Path) -> list[Any]:
    """They may take more room, written out, than a user's file of starts is allowed."""
    with files.blaming(run / STARTS):
        lines = files.read_text(run / STARTS, None).splitlines()
        return [files.parse_json(line) for line in lines if line.strip()]


def _home(run: Path, name: str) -> Path:
    """The folder that has the modules for this name."""
    place = _place(run, name)
    return place if (place / MODULES).is_dir() else run


def _kept(name: str, home: Path) -> Code:
    code = Code.kept(name, home)
    for module in code.edited_modules():
        notify(
            f"warning: {module}.py has changed, and the run goes on with the copy in "
            f"{home / MODULES}; to mend the run, edit that."
        )
    return code


def _place(run: Path, name: str) -> Path:
    """Where one agent's copies go: its weights beside this folder, and any modules in it."""
    title = PureWindowsPath(name).stem  # Either system's separators: it may come from the other.
    return run / _FOLDER / folder_name(title, name)


def _weights_file(place: Path) -> Path:
    return place.with_name(f"{place.name}.safetensors")
