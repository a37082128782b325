import re
from pathlib import Path

import pytest

import hiddenranks
from hiddenranks.envs import InputError
from hiddenranks.train.recipe.loading import load_recipe

CLEAN = 'game = "republic"\nsteps = 1000000\n\n[rules]\nnum_players = 5\nmajority = "voters"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, *changes, allow_imports=False):
        path = tmp_path / "my 配方.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_recipe(path, changes, allow_imports)

    return read


def test_a_recipe_needs_only_its_game(read, game):
    assert read(f'game = "{game}"') == load_recipe(game, [], False)


def test_every_shipped_recipe_loads_by_name_and_survives_being_written(read):
    shipped = sorted((Path(hiddenranks.train.__file__).parents[1] / "configs").glob("*.toml"))
    assert len(shipped) >= 2
    for path in shipped:
        recipe = load_recipe(path.stem, [], False)
        assert read(recipe.to_toml()) == recipe


def test_changes_lie_over_the_file_and_a_budget_replaces_a_budget(read):
    recipe = read(
        CLEAN + "[ppo]\nentropy = 1\n[opponents]\nrandom = 1",
        {"minutes": 3, "rules": {"challenges": True}},
    )
    assert (recipe.minutes, recipe.steps, recipe.ppo.entropy, recipe.ppo.epochs) == (3, None, 1, 1)
    assert (recipe.rules["num_players"], recipe.rules["challenges"]) == (5, True)
    assert recipe.opponents == {"random": 1}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  "),
        CLEAN.upper(),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1_000_000"),
    ],
    ids=range(8),
)
def test_files_as_people_save_them_read_like_the_clean_one(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "game is missing; it must be one of: republic, junqi"),
        ('gaem = "junqi"', "did you mean 'game'"),
        ('game = "go"', "choose from: republic, junqi"),
        ("game = republic", "not valid TOML: Invalid value (at line 1"),
        (
            CLEAN + "[ppo]\nlearning_rat = 1",
            "ppo: unknown option 'learning_rat' (did you mean 'learning_rate'?)",
        ),
        (CLEAN + "[ppo]\ngamma = 1.5", "ppo.gamma must be a number from 0 to 1, not 1.5"),
        (CLEAN + "[ppo]\ngamma = nan", "ppo.gamma must be"),
        (
            CLEAN + "[ppo]\nenvs = 16384\nrollout_steps = 16384",
            "envs x rollout_steps must be from 2 to",
        ),
        (CLEAN + "[network]\nhidden = []", "network.hidden"),
        (CLEAN + "[opponents]\ngreedy = 'lots'", "opponents.greedy must be"),
        (CLEAN.replace("5", "7"), "num_players must be a whole number from 3 to 6"),
        ("ppo = 3\n" + CLEAN, "ppo must be a table"),
        ("rules = 3\ngame = 'junqi'", "rules must be a table"),
        ("minutes = 1\n" + CLEAN, "minutes or steps, not both"),
        ("format = 2\n" + CLEAN, "format is 2, and this release reads up to 1"),
        ("Game = 'junqi'\n" + CLEAN, "'game' is given twice"),
        ("# 军棋\n".encode("gbk") + CLEAN.encode(), "line 1 is not UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 2**21, "at most 1 MB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_recipe_names_its_file_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"配方.toml: .*{re.escape(message)}"):
        read(content)


@pytest.mark.parametrize(
    "table",
    [
        '[opponents]\n"os:getcwd" = 1',
        '[evaluation]\nopponent = "os:getcwd"',
        '[evaluation]\nanchors = ["os:getcwd"]',
    ],
)
def test_a_file_may_name_a_module_only_with_permission(read, table):
    with pytest.raises(InputError, match="--allow-imports"):
        read(CLEAN + table)
    assert "os:getcwd" in read(CLEAN + table, allow_imports=True).to_toml()


def test_a_files_paths_start_from_its_own_folder(read, tmp_path):
    (tmp_path / "earlier").mkdir()
    assert read(CLEAN + "[opponents]\nearlier = 2").opponents == {str(tmp_path / "earlier"): 2}


def test_a_later_preset_replaces_the_earlier_one_and_keeps_what_was_chosen(read):
    written = read('game = "junqi"\n[rules]\npreset = "classic"\ncamp_limit = "all"').to_toml()
    rules = read(written, {"game": "Junqi", "rules": {"preset": "total"}}).rules
    assert (rules["arms"], rules["demotion"], rules["camp_limit"]) == (3, True, "all")


def test_variants_share_the_environments_by_weight(read):
    variants = "[[variants]]\nweight = 3\n[[variants]]\nrules = { num_players = 3 }"
    tables = read(CLEAN + "[ppo]\nenvs = 102\n" + variants).allotments()
    assert [(each.game.num_seats, each.envs) for each in tables] == [(5, 76), (3, 26)]
    assert {each.game.options.majority for each in tables} == {"voters"}
