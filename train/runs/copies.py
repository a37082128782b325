"""A run's own copies of the weights and code that its recipe names.

With them it resumes on any machine, and neither its network nor an opponent changes midway.
"""

from pathlib import Path, PureWindowsPath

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

_FOLDER = "opponents"


def keep(plan: RunPlan, run: Path) -> None:
    if plan.design.code:
        plan.design.code.keep_in(run)
    for name, agent in plan.agents.items():
        spec = without_search(agent)
        place = _place(run, Name.of(name).base)
        if isinstance(spec, Factory):  # The learner may have an earlier version, from its `init`.
            spec.code.keep_in(run if spec.code.fits_in(run) else place)
        if isinstance(spec, Stored) and not _weights_file(place).exists():
            if spec.weights.design.code:  # Apart, so that mending the learner's leaves it alone.
                spec.weights.design.code.keep_in(place)
            place.parent.mkdir(exist_ok=True)
            files.write(_weights_file(place), pack_weights(spec.weights))


def plan_in(run: Path, recipe: Recipe, allow_imports: bool) -> RunPlan:
    """From the run's copies where it has them. `recipe` is its own, which has been trusted."""
    parser = Parser(allow_imports)
    design = recipe.design()
    if design.is_users:
        design = design._replace(code=_kept(design.name, run))
    for name in dict.fromkeys(Name.of(each).network for each in recipe.agents()):
        place = _place(run, name.base)
        home = place if (place / MODULES).is_dir() else run
        if name.kind is NameKind.IMPORT:
            parser.define(name, Factory(name.base, _kept(name.base, home)))
        elif name.kind is NameKind.PATH and _weights_file(place).exists():
            parser.define(name, stored(name.base, _weights_file(place), allow_imports, home))
    return RunPlan(recipe, design, {name: parser.parse(name) for name in recipe.agents()})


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
