"""The page's phrases."""

import collections
import re
from base64 import b64encode
from pathlib import Path

from hiddenranks._play import web
from hiddenranks.envs.registry import make_game
from setups import jql

STATIC = Path(web.__file__).parent / "static"
PHRASES = re.findall(
    r'^  "?([\w=]+)"?: \[\s*"(.*?)",\s+"(.*?)",?\s*\],$',
    (STATIC / "words.js").read_text(encoding="utf-8"),
    re.MULTILINE,
)
KEYS = collections.Counter(key for key, *_ in PHRASES)


def test_every_phrase_that_the_page_asks_for_is_there_once():
    code = "".join(path.read_text(encoding="utf-8") for path in STATIC.glob("*.js"))
    asked = set(re.findall(r'\bt\("(\w+)"', code))
    assert len(asked) > 50
    assert ({*KEYS.values()}, asked - KEYS.keys()) == ({1}, set())


def test_each_phrase_has_the_same_blanks_in_both_languages():
    for key, *languages in PHRASES:
        english, chinese = (set(re.findall(r"\{\w+\}", each)) for each in languages)
        assert english == chinese, key


def test_every_option_and_each_of_its_values_has_a_phrase(game):
    for name, schema in make_game(game).options.model_json_schema()["properties"].items():
        values = [each for each in schema.get("enum", []) if isinstance(each, str)]
        assert {name, *(f"{name}={each}" for each in values)} <= KEYS.keys()


def untranslated(page, refusals):
    """`refusals` are calls of the page's own `api`, as a function's name and its arguments."""
    page.locator("#language").click()
    said = page.evaluate(
        """async (calls) => {
            const api = await import("/static/api.js"), said = [];
            for (const [name, ...given] of calls)
                said.push(await api[name](...given).then(() => "accepted", (x) => x.message));
            return said;
        }""",
        refusals,
    )
    return {at: each for at, each in enumerate(said) if re.search("[a-z]{4}", each)}


def test_republics_refusals_are_in_chinese(page, sit):
    sit("republic", "greedy", "pretrained")
    game = page.url.split("/")[-1]
    others = ["greedy"] * 3
    bad = (
        {"cards": 8},
        {"cards": 99},
        {"head_start": -1},
        {"head_start": 10**9},
        {"cards": 1.5},
        {"cards": None},
    )
    bad += {"chips": -1}, {"pay": [0] * 6}, {"pay": [256] * 6}, {"pay": [1]}, {"pay": [None] * 6}
    refusals = [["post", "games", {"rules": each, "opponents": others}] for each in bad]
    refusals += [
        ["post", "games", {"opponents": ["master"] * 3}],
        ["post", f"games/{game}/take-back", {"turn": 0}],
        ["post", f"games/{game}/actions", {"turn": 0, "actions": [383]}],
        ["post", f"games/{game}/resign", {"turn": 5}],
        ["get", "games/0"],
        ["get", "reviews/0/0"],
        ["get", f"reviews/{game}/1"],
        ["get", f"reviews/{game}/9"],
    ]
    assert untranslated(page, refusals) == {}


def test_junqis_refusals_are_in_chinese(page, sit):
    grid = sit("junqi", "greedy").setup.to_text()
    path = f"games/{page.url.split('/')[-1]}"
    rows = grid.splitlines()
    first = rows[-1].split()[0]
    uploads = [
        [b""],
        [b"\xff\xfe\x00\xd8\x80"],
        [b"hi"],
        [jql()[:30]],
        [jql(), jql()],
        [jql(), grid.encode()],
        [grid.encode()] * 2,
        ["\n".join(rows[:-1]).encode()],
        ["\n".join(reversed(rows)).encode()],
        ["\n".join(" ".join(row.split()[:5]) for row in rows).encode()],
        [grid.replace(first, ".").encode()],
        [grid.replace(first, "", 1).encode()],
    ]
    refusals = [
        ["post", f"{path}/load", {"turn": 0, "files": [b64encode(x).decode() for x in each]}]
        for each in uploads
    ]
    refusals += [
        ["post", "games", {"rules": {"idle_limit": 0}, "opponents": ["greedy"]}],
        ["post", f"{path}/swap", {"turn": 0, "posts": [0, 90]}],
        ["get", f"{path}/setup/1"],
        ["get", f"{path}/hint"],
        ["post", f"{path}/undo", {"turn": 0}],
        ["post", f"{path}/redo", {"turn": 0}],
        ["post", f"{path}/named/save", {"name": "a/b"}],
        ["post", f"{path}/named/load", {"turn": 0, "name": "a"}],
    ]
    assert untranslated(page, refusals) == {}
