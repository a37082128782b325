"""The manual says what is so. Its links are checked by the build of the site, `make docs`."""

import importlib
import inspect
import pkgutil
import re

import pytest

import api_reference
from hiddenranks import __version__
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.sweeps.config import load_sweep
from manual.blocks import ROOT, pages

SHOWN = {
    name: options
    for page in api_reference.PAGES
    for name, options in api_reference.shown_on(page).items()
}
# No module exports the class of what `agents.load` returns, though its methods are public.
LOADED_AGENT = "hiddenranks.agents.networks.agent.NetworkAgent"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """Each command's name and the rest of its line, which a backslash may continue."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return re.findall(r"^hiddenranks (\w+)(.*)", lines, re.MULTILINE)


def each_page_with(find):
    found = [page for page in pages() if find(page)]
    return pytest.mark.parametrize("page", found, ids=lambda at: at.relative_to(ROOT).as_posix())


@each_page_with(lambda page: blocks(page, "python") + blocks(page, "toml"))
def test_examples_run_and_recipes_load(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    for recipe in blocks(page, "toml"):
        (tmp_path / "recipe.toml").write_text(recipe)
        if re.search(r"^\[+(grid|cases|play)", recipe, re.MULTILINE):
            assert load_sweep("recipe.toml", None, None).game in recipe
        else:
            assert load_recipe("recipe.toml", [], False).game in recipe


@each_page_with(commands)
def test_commands_use_flags_that_exist(page, cli):
    for command, rest in commands(page):
        status, usage, _ = cli(f"{command} --help")
        assert status == 0
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", usage))


def pages_linked_from(index):
    links = re.findall(r"\]\(([^)#]+)", index.read_text("utf-8"))
    return {index.parent / link for link in links}


def test_the_home_page_leads_to_every_guide():
    home = ROOT / "docs/README.md"
    guides = set(home.parent.glob("*.md")) - {home}
    assert not guides - pages_linked_from(home)


def test_the_api_page_leads_to_every_modules_page():
    assert not set(api_reference.PAGES) - pages_linked_from(ROOT / "docs/reference/api.md")


def test_the_reference_lists_exactly_the_public_surface():
    modules = {"hiddenranks", "hiddenranks.openspiel"}  # Nothing exports these two.
    exported = {LOADED_AGENT}
    for name in api_reference.PUBLIC_MODULES:
        module = importlib.import_module(name)
        for export in module.__all__:
            kind = modules if inspect.ismodule(getattr(module, export)) else exported
            kind.add(f"{name}.{export}")
    assert modules == api_reference.PUBLIC_MODULES
    assert exported == SHOWN.keys()


def members_of(name):
    return [f"{name}.{member}" for member in SHOWN[name].get("members", [])]


def section(value, title):
    """The text under one heading of a docstring."""
    return inspect.getdoc(value).partition(f"\n{title}:\n")[2].partition("\n\n")[0]


def names_under(value, title):
    return re.findall(r"^    \**(\w+): ", section(value, title), re.MULTILINE)


def parameters_of(value):
    return [name for name in inspect.signature(value).parameters if name != "self"]


@pytest.mark.parametrize("name", SHOWN)
def test_all_that_is_shown_exists_and_is_described(name):
    """mkdocstrings passes over a member that does not exist, without a warning."""
    for each in [name, *members_of(name)]:
        assert pkgutil.resolve_name(each).__doc__, each


def test_every_public_function_documents_its_parameters_and_its_result():
    everything = [*SHOWN, *(member for name in SHOWN for member in members_of(name))]
    values = {name: pkgutil.resolve_name(name) for name in everything}
    functions = {
        name: value
        for name, value in values.items()
        if inspect.isfunction(value) or inspect.ismethod(value)
    }
    assert {"hiddenranks.agents.load", "hiddenranks.envs.junqi_v0.Setup.load"} <= functions.keys()
    for name, function in functions.items():
        assert names_under(function, "Args") == parameters_of(function), name
        has_result = inspect.signature(function).return_annotation not in (None, "None")
        assert bool(section(function, "Returns")) == has_result, name


def test_every_public_class_documents_its_fields_or_its_parameters():
    checked = set()
    for name, options in SHOWN.items():
        value = pkgutil.resolve_name(name)
        if options.get("merge_init_into_class"):  # Users make these, and only receive the others.
            title = "Args"
        elif hasattr(value, "__match_args__"):  # A dataclass or a named tuple.
            title = "Attributes"
        else:
            continue
        assert names_under(value, title) == parameters_of(value), name
        checked.add(value.__name__)
    assert {"Lookahead", "Evaluation", "Step"} <= checked


def test_the_citation_names_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"version = {{{__version__}}}," in (ROOT / "docs/benchmark.md").read_text("utf-8")
