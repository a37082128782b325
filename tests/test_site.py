"""The site's own settings and hooks, on a small repository."""

import json
import re

import pytest
import yaml
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

from manual.blocks import ROOT
from manual.site import github_anchor

REPOSITORY = {
    "README.md": '# Top\n\n## Limits\n\n[guide](docs/guide.md#usage) <img src="docs/board.svg">',
    "CHANGELOG.md": "# Changes\n\nAardvarks came. [Back](README.md#limits)",
    "docs/guide.md": "# Guide\n\n## Usage\n\n## `--set`, or 军棋 & more\n",
    "docs/board.svg": "<svg/>",
    "docs/scores/final.csv": "agent,score",
    "examples/agent.py": 'def zebra():\n    """\n```\n[no link](gone.md)\n"""\n',
    "examples/lesson.ipynb": "{}",
    "examples/more/weights.bin": "\0\1",
    "examples/__pycache__/agent.pyc": "\0",
}


@pytest.fixture
def built(tmp_path):
    """Builds strictly, with this text on the home page, and gives the site's folder."""

    def built(home, more_files=None):
        root = tmp_path / "checkout"
        settings = yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))
        settings["hooks"] = [str(ROOT / hook) for hook in settings["hooks"]]
        settings["plugins"] = [each for each in settings["plugins"] if "mkdocstrings" not in each]
        settings["nav"] = ["README.md", "guide.md", "repository/CHANGELOG.md"]
        files = {"mkdocs.yml": yaml.safe_dump(settings), "docs/README.md": f"# Home\n\n{home}\n"}
        for name, text in (REPOSITORY | files | (more_files or {})).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, "utf-8")
        build(load_config(str(root / "mkdocs.yml"), strict=True))
        return root / "build/site"

    return built


def article(page):
    return re.search(r"<article.*</article>", page.read_text("utf-8"), re.DOTALL)[0]


def follow(page, words):
    """The file that a link leads to."""
    address = re.search(rf'href="([^"#]*)[^"]*">(<code>)?{re.escape(words)}<', article(page))[1]
    return (page.parent / address).resolve()


def test_a_page_from_the_top_is_taken_in_with_its_links_mended(built):
    site = built("[changes](../CHANGELOG.md)")
    readme = follow(follow(site / "index.html", "changes"), "Back")
    assert 'id="limits"' in article(readme)
    assert follow(readme, "guide") == site / "guide.html"
    assert 'src="../board.svg"' in article(readme)


def test_source_becomes_a_highlighted_listing_that_search_leaves_out(built):
    site = built("[agent](../examples/agent.py)")
    listing = article(follow(site / "index.html", "agent"))
    assert '<span class="nf">zebra</span>' in listing
    assert "[no link](gone.md)" in listing
    index = json.dumps(json.loads((site / "search/search_index.json").read_text("utf-8"))["docs"])
    assert "Aardvarks" in index
    assert "zebra" not in index


def test_a_folder_becomes_a_list_of_its_files(built):
    home = built("[examples](../examples) [scores](scores/)") / "index.html"
    examples = follow(home, "examples")
    assert "__pycache__" not in article(examples)
    assert follow(examples, "lesson.ipynb").read_text() == "{}"
    assert follow(follow(examples, "more/"), "weights.bin").read_bytes() == b"\0\1"
    assert follow(follow(home, "scores"), "final.csv").read_text() == "agent,score"


def test_code_that_looks_like_a_link_is_left_alone(built):
    site = built("`calls[0](seed)`\n\n```text\n[agent](../examples/agent.py)\n```")
    assert "[agent](../examples/agent.py)" in article(site / "index.html")


@pytest.mark.parametrize(
    ("home", "more_files", "blamed"),
    [
        ("[gone](../examples/gone.py)", {}, "examples/gone.py"),
        ("[gone](gone.md)", {}, "gone.md"),
        ("[gone][1]\n\n[1]: ../gone", {}, "../gone"),
        ('<img src="gone.png">', {}, "gone.png"),
        ("[outside](../../outside.txt)", {"../outside.txt": "It exists."}, "outside.txt"),
        ("[anchor](guide.md#gone)", {}, "#gone"),
        ("[anchor](../README.md#gone)", {}, "#gone"),
        ("", {"CHANGELOG.md": "[gone](docs/gone.md)"}, "CHANGELOG.md links to docs/gone.md"),
        ("", {"docs/stray.md": "# Not in the nav"}, "stray.md"),
    ],
)
def test_what_is_broken_fails_the_build(built, caplog, home, more_files, blamed):
    with pytest.raises(Abort, match="strict mode"):
        built(home, more_files)
    assert blamed in caplog.text


def test_anchors_are_githubs(built):
    assert github_anchor("3. Compare it with `stock_ppo`", "-") == "3-compare-it-with-stock_ppo"
    assert 'id="--set-or-军棋--more"' in article(built("") / "guide.html")


def test_a_page_loads_nothing_from_another_host(built):
    site = built("")
    html = (site / "index.html").read_text("utf-8")
    loaded = re.findall(r'<(?:script|link|img)[^>]* (?:src|href)="([^"?]*)', html)
    assert any("iframe-worker" in address for address in loaded)
    assert [address for address in loaded if not (site / address).is_file()] == []
