"""The passages of the reference that `python -m manual` writes from the source."""

import pytest

from hiddenranks.envs.layout import Layout
from hiddenranks.envs.registry import GAMES, make_game
from hiddenranks.train.recipe.algorithms import SUPERVISED
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.sweeps.config import SweepSettings
from manual import commands, observations, settings
from manual.__main__ import passages
from manual.blocks import ROOT, blocks_in, write_blocks

PASSAGES = passages()


def fields_of(model):
    for name, field in model.model_fields.items():
        yield f"{model.__name__}.{name}", field
        if table := settings.table_in(field):
            yield from fields_of(table)


def is_sentence(text):
    return bool(text) and text[0].isupper() and text.endswith(".")


def test_the_committed_passages_are_current():
    committed = {}
    for page in (ROOT / "docs" / "reference").glob("*.md"):
        committed |= blocks_in(page)
    stale = [name for name, text in PASSAGES.items() if committed.get(name) != text]
    assert not stale, "run: python -m manual"


def test_every_setting_and_option_is_described():
    options = [type(make_game(game).options) for game in GAMES]
    for model in [Recipe, SweepSettings, *SUPERVISED.values(), *options]:
        for name, field in fields_of(model):
            assert is_sentence(field.description), name


def test_a_default_of_none_is_explained():
    """TOML has no such value, so the description must say what leaving the key out does."""
    for name, text in settings.passages().items():
        assert "`null`" not in text, f"end a description in {name} with {settings.OWN_DEFAULT!r}"


def test_every_command_and_flag_is_described():
    found = commands.all_commands()
    assert {"train", "eval", "play"} <= found.keys()
    for name, command in found.items():
        assert is_sentence(command.help), name
        for parameter in command.params:
            assert is_sentence(parameter.help), (name, parameter.name)


def test_every_built_in_recipe_and_sweep_opens_with_a_comment():
    for line in f"{PASSAGES['built-in-recipes']}\n{PASSAGES['built-in-sweeps']}".splitlines():
        assert line.partition("): ")[2], line


def test_every_layout_of_an_observation_has_a_table():
    ours = {each for each in Layout.__subclasses__() if ".observations." in each.__module__}
    assert ours == set(observations.LAYOUTS.values())


@pytest.mark.parametrize(
    ("passage", "words"),
    [
        ("recipe-keys", "**`ppo.envs`** (a whole number from 1 to 16,384)"),
        ("recipe-keys", "**`ppo.clip`** (a number above 0, up to 10)"),
        ("recipe-keys", "Default: `16` in Republic and `32` in Junqi."),
        ("republic-options", "a list of 6 items, each a whole number from 0 to 255"),
        ("junqi-presets", "| `double` | `copies = 2` |"),
        ("commands", "hiddenranks play [OPTIONS] GAME [AGENT]...\n"),
        ("commands", "as in `ppo.clip=0.1`. "),
        ("republic-features-v2", "| 110 to 127 | delays |"),
    ],
)
def test_the_source_is_put_into_the_right_words(passage, words):
    assert words in PASSAGES[passage]


def test_writing_replaces_only_its_own_passage(tmp_path):
    def place(name, text):
        return f"<!-- generated: {name} -->\n\n{text}\n\n<!-- end of generated -->\n"

    page = tmp_path / "README.md"
    page.write_text(f"Prose.\n{place('a', 'old')}{place('b', 'kept')}")
    write_blocks({"a": "new"}, tmp_path)
    assert page.read_text() == f"Prose.\n{place('a', 'new')}{place('b', 'kept')}"
    with pytest.raises(LookupError, match="no page has a place for c"):
        write_blocks({"a": "newer", "c": "lost"}, tmp_path)
    assert blocks_in(page)["a"] == "new"
