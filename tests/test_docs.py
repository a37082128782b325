import ast
import re
from pathlib import Path

import pytest

from hiddenranks.train._recipe import PPO, Recipe, load_recipe
from layouts import LAYOUTS, table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_observation_tables_match_the_encoders(game):
    page = (ROOT / "docs" / f"{game}.md").read_text("utf-8")
    for layout in LAYOUTS[game]:
        assert table(layout) in page, "print the tables with: python tests/support/layouts.py"


def test_every_recipe_key_is_documented():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    for key in [*Recipe.model_fields, *PPO.model_fields]:
        assert re.search(rf"`\[*(\w+\.)?{key}[`.\]]", page), key


@each_page
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    for recipe in blocks(page, "toml"):
        (tmp_path / "recipe.toml").write_text(recipe)
        assert load_recipe("recipe.toml", [], False).game in recipe
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link


def test_imports_go_only_leftwards():
    order = ["envs", "agents", "eval", "train"]
    for place, package in enumerate(order):
        for source in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(source.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("hiddenranks."):
                    assert node.module.split(".")[1] in order[: place + 1], source
