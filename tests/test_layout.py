"""The layout that docs/reference/architecture.md describes, read from the source."""

import ast
import graphlib
import importlib
import re
from pathlib import Path

import pytest

from hiddenranks.envs.registry import GAMES

ROOT = Path(__file__).resolve().parents[1]
# What each package may import, besides itself and `_common`.
MAY_IMPORT = {
    "_common": set(),
    "_jobs": set(),
    "_reports": set(),
    "envs": set(),
    "agents": {"envs"},
    "eval": {"envs", "agents", "_jobs", "_reports"},
    "train": {"envs", "agents", "eval", "_jobs", "_reports"},
    "text": {"envs", "agents", "_jobs"},
    "openspiel": {"envs", "agents", "eval"},
    "_play": {"envs", "agents", "eval", "train", "_jobs", "_reports"},
    "_cli": {"envs", "agents", "eval", "train", "text", "_play", "_jobs", "_reports"},
}
LAUNCHERS = {"hiddenranks.__main__", "hiddenranks.eval.__main__", "hiddenranks.train.__main__"}


def source_files():
    top = [(ROOT / "src/hiddenranks" / name).resolve() for name in MAY_IMPORT]
    for path in [*ROOT.glob("src/hiddenranks/*.py"), *(x for at in top for x in at.rglob("*.py"))]:
        parts = path.relative_to(ROOT).with_suffix("").parts
        parts = parts[1:] if parts[0] == "src" else ("hiddenranks", *parts)
        yield ".".join(parts).removesuffix(".__init__"), path


FILES = dict(source_files())
TREES = {name: ast.parse(path.read_text("utf-8")) for name, path in FILES.items()}


def imports_of(module):
    """Every import, also in functions and for type checkers: the module, and the name taken."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from ((each.name, "") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, module
            for each in node.names:
                whole = f"{node.module}.{each.name}"
                yield (whole, "") if whole in FILES else (node.module, each.name)


OURS = {name: {each for each, _ in imports_of(name) if each in FILES} for name in FILES}


def package_of(module):
    return (*module.split("."), "")[1]


def test_every_package_has_its_place():
    folders = (ROOT / "src/hiddenranks").glob("*/__init__.py")
    assert {each.parent.name for each in folders} == set(MAY_IMPORT)


def test_imports_follow_the_arrows():
    for module in FILES.keys() - LAUNCHERS:
        if (package := package_of(module)) in MAY_IMPORT:
            allowed = {package, "_common", "_upgrade", *MAY_IMPORT[package]}
            assert {package_of(each) for each in OURS[module]} <= allowed, module


def test_only_the_command_line_imports_its_parts():
    for module in FILES.keys() - LAUNCHERS:
        found = {name for name, _ in imports_of(module) if re.match("typer|hiddenranks._cli", name)}
        assert not found or package_of(module) == "_cli", module


def test_nothing_private_is_imported_from_outside_its_folder():
    """At the root an underscore means only "not for users"."""
    for module in FILES:
        for other, name in imports_of(module):
            if other in FILES:
                assert not re.match("_(?!_)", name), (module, other, name)
                if "._" in other.split(".", 1)[-1]:
                    assert FILES[other].parent == FILES[module].parent, (module, other)


def test_no_modules_import_each_other():
    """But for one pair: an `Env` gives a `Batch` of worlds, and a `Batch` an `Env` of one game."""
    env, batch = (f"hiddenranks.envs.adapters.{name}" for name in ("aec", "batch"))
    graphlib.TopologicalSorter(OURS | {batch: OURS[batch] - {env}}).prepare()


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (r'numba\.core|"_nrt"', "hiddenranks.envs.jit.numba_internals"),
        (r"\bray\._", "hiddenranks._jobs.ray_internals"),
        (r"import_module|__import__", "hiddenranks.agents.code"),  # for users' classes
    ],
)
def test_what_is_fragile_stays_in_one_place(pattern, home):
    found = [x for x, path in FILES.items() if re.search(pattern, path.read_text("utf-8"))]
    assert {x[: len(home)] for x in found} == {home}


def test_only_a_games_own_modules_and_the_registries_name_it():
    for module, tree in TREES.items():
        texts = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        for game in texts & GAMES.keys():
            assert game in module or module.endswith(".registry"), module


@pytest.mark.parametrize("package", ["", ".envs", ".eval", ".train"])
def test_a_lazy_export_is_what_type_checkers_are_told(package):
    module = importlib.import_module(name := f"hiddenranks{package}")
    told = {each or other.rpartition(".")[2]: (other, each) for other, each in imports_of(name)}
    for export in module.__all__:
        other, each = told[export]
        value = importlib.import_module(other)
        assert getattr(module, export) is (getattr(value, each) if each else value)


def test_the_tests_mirror_the_layout():
    for folder in {path.parent for path in ROOT.glob("tests/*/**/test_*.py")}:
        name = ".".join(folder.relative_to(ROOT / "tests").parts)
        mirrored = {f"hiddenranks.{name}", f"hiddenranks._{name}"} & FILES.keys()
        assert mirrored or name in ("interop", "machines", "release")
