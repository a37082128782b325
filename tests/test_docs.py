import importlib
import inspect
import re
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import trim_mean

from hiddenranks import __version__, agents, text
from hiddenranks.envs import Env, SingleSeatEnv, SingleSeatVectorEnv
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval.protocols.protocol import protocol_names
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import PPOSettings, Recipe
from hiddenranks.train.sweeps.config import load_sweep
from layouts import LAYOUTS, table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MADE_BY_USERS = [SingleSeatEnv, SingleSeatVectorEnv, SingleSeatVecEnv, ScoringPolicy, Setup]
MADE_BY_USERS += [agents.Beliefs, agents.Lookahead, agents.TextAgent]
MADE_BY_USERS += [text.Coach, text.Prompter, text.TextAECEnv, text.TextEnv]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_observation_tables_match_the_encoders(game):
    page = (ROOT / "docs" / f"{game}.md").read_text("utf-8")
    for layout in LAYOUTS[game]:
        assert table(layout) in page, "print the tables with: python tests/support/layouts.py"


def test_every_recipe_key_is_documented():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    for key in [*Recipe.model_fields, *PPOSettings.model_fields]:
        assert re.search(rf"`\[*(\w+\.)?{key}[`.\]]", page), key


@each_page
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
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
    for link, part in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not part or part in anchors(target), part


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@each_page
def test_commands_use_flags_that_exist(page, cli):
    for command, rest in re.findall(r"^hiddenranks (\w+)(.*)", "".join(blocks(page, "sh")), re.M):
        status, usage, _ = cli(f"{command} --help")
        assert status == 0
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", usage))


def test_the_index_and_the_readme_lead_to_every_page():
    for index in PAGES[0], ROOT / "docs" / "README.md":
        for page in PAGES[1:]:
            assert page == index or f"{page.name})" in index.read_text("utf-8"), page


def test_the_api_page_lists_exactly_the_public_surface():
    sections = re.findall(
        r"^## `(.*?)`\n\n(.*?)\n\n", (ROOT / "docs/api.md").read_text(), re.M | re.S
    )
    modules = {"hiddenranks", "hiddenranks.openspiel"}
    for name, rows in sections:
        module = importlib.import_module(name)
        listed = re.findall(
            r"`(\w+)(\(.*?\))?`", "".join(row.split("|")[1] for row in rows.split("\n"))
        )
        assert sorted(each for each, _ in listed) == sorted(module.__all__)
        for each, arguments in listed:
            value = getattr(module, each)
            if inspect.ismodule(value):
                modules.add(value.__name__)
            elif inspect.isfunction(value):
                assert re.findall(r"\w+", arguments) == list(inspect.signature(value).parameters)
    assert modules == {name for name, _ in sections}


def public_callables():
    """Classes that users only receive, and methods as a library defines them, need no more."""
    for name in re.findall(r"^## `(.*?)`", (ROOT / "docs/api.md").read_text(), re.M):
        module = importlib.import_module(name)
        for value in (getattr(module, each) for each in module.__all__):
            if inspect.isfunction(value) or value in MADE_BY_USERS:
                yield value
            if inspect.isclass(value):
                libraries = [x for x in value.__mro__ if not x.__module__.startswith("hiddenranks")]
                for key, member in inspect.getmembers(value, inspect.isroutine):
                    if (
                        key[0] != "_"
                        and callable(member)
                        and not any(hasattr(base, key) for base in libraries)
                    ):
                        yield member


def test_every_public_function_documents_its_parameters():
    found = [*public_callables(), Env.step, Env.reset, type(agents.load("greedy")).act_batch]
    assert {agents.load, Env.resample, Setup, Setup.load} <= set(found)
    for each in found:
        wanted = [name for name in inspect.signature(each).parameters if name != "self"]
        section = inspect.getdoc(each) or ""
        assert re.findall(r"^    \**(\w+): ", section.partition("Args:")[2], re.M) == wanted, each


def test_the_citation_names_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize("protocol", protocol_names())
def test_the_baselines_files_agree_with_their_sweep_and_the_manual(protocol):
    def rows(table):
        return pd.read_csv(ROOT / "docs" / "baselines" / f"{protocol}-{table}.csv")

    config = load_sweep(f"{protocol.removesuffix('-v1')}-baselines", None, None)
    last = rows("curves").groupby(["case", "seed"])["steps"].max()
    assert set(last.index) == {(case.name, seed) for case in config.cases for seed in config.seeds}
    assert (last >= config.base["steps"]).all()

    page = (ROOT / "docs" / "benchmark.md").read_text("utf-8")
    shown = page.partition(f"| `{protocol}` | mean")[2].partition("\n\n")[0]
    means = dict(re.findall(r"^\| `?([^`|]+?)`? \| ([\d.]+) ", shown, re.MULTILINE))
    played = rows("agents")
    by_name = played.groupby(played["method"].fillna(played["agent"]))["mean"]
    for name, runs in by_name:
        assert float(means[name]) == pytest.approx(100 * trim_mean(runs, 0.25), abs=0.06)
