"""Dotted keys, from Python and from `--set`."""

import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks._cli.recipe_flags import settings_of
from hiddenranks.envs import InputError
from hiddenranks.train import sweep
from hiddenranks.train.recipe.loading import load_recipe, recipe_in
from hiddenranks.train.recipe.source import Source
from hiddenranks.train.sweeps.changes import set_flags
from hiddenranks.train.sweeps.config import load_sweep
from playing import SMALL_SWEEP


def recipe_with(*assignments, recipe="republic"):
    return load_recipe(recipe, [settings_of(list(assignments), None)], False)


@pytest.mark.parametrize(
    ("assignment", "table"),
    [
        ("PPO.Entropy = .05", {"ppo": {"entropy": 0.05}}),
        ("steps=1e6", {"steps": 10**6}),
        ("rules.challenges=True", {"rules": {"challenges": True}}),
        ("network.hidden=[8, 4]", {"network": {"hidden": [8, 4]}}),
        ("network.hidden[1]=4", {"network": {"hidden": [48, 4]}}),
        ("evaluation.anchors=[greedy,random]", {"evaluation": {"anchors": ["greedy", "random"]}}),
        ("opponents={random=2}", {"opponents": {"random": 2}}),
        ("variants.0.rules.num_players=3", {"variants": [{"rules": {"num_players": 3}}]}),
        ("algorithm=MMD", {"algorithm": {"class": "mmd"}}),
        ("algorithm.options.Beta.1=x", {"algorithm": {"options": {"Beta": {"1": "x"}}}}),
    ],
)
def test_a_dotted_key_means_what_its_table_does(assignment, table):
    assert recipe_with(assignment) == load_recipe("republic", [table], False)


def test_one_opponent_or_variant_changes_and_the_rest_stay():
    usual = recipe_with(recipe="republic-league")
    changes = ["opponents.greedy=7", "opponents.My/Run.v2=1", "variants.1.weight=9"]
    changed = recipe_with(*changes, recipe="republic-league")
    assert changed.opponents == usual.opponents | {"greedy": 7, "My/Run.v2": 1}
    assert [each.rules for each in changed.variants] == [each.rules for each in usual.variants]
    assert changed.variants[1].weight == 9


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("ppo.entropi=1", "did you mean 'entropy'"),
        ("pop.entropy=1", "did you mean 'ppo'"),
        ("ppo.clip=-1", "ppo.clip must be a number above 0"),
        ("ppo.clip=high", "ppo.clip must be a number"),
        ("ppo.clip=nan", "ppo.clip must be a number"),
        ("ppo.clip.low=1", "ppo.clip must be a number"),
        ("ppo=1", "ppo must be a table"),
        ("variants.3.weight=1", "a number from 0 to 0"),
        ("network.hidden.0.x=1", "has no parts"),
        ("ppo..clip=1", "is not a key"),
        ("ppo.clip", "takes KEY=VALUE"),
        ("ppo.clip=", "takes KEY=VALUE"),
        ("opponents={greedy", "not valid TOML"),
        ("seed=1\nsteps=2", "give one value"),
        ("game=junqi", "its game cannot be changed"),
    ],
)
def test_a_bad_assignment_gets_the_error_that_a_file_would(assignment, message):
    with pytest.raises(InputError, match=message):
        recipe_with(assignment)


SCALARS = st.booleans() | st.integers(-(10**9), 10**9) | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(SCALARS, lambda x: st.lists(x) | st.dictionaries(st.text(), x), max_leaves=5)


@given(VALUES)
def test_the_flags_that_a_report_prints_give_the_same_values(value):
    _, assignment = shlex.split(shlex.join(set_flags({"a.b": value})))
    assert settings_of([assignment], None) == {"a.b": value}


def test_any_part_of_a_sweep_can_be_set(tmp_path):
    (path := tmp_path / "sweep.toml").write_text(SMALL_SWEEP)
    changes = {"seeds": 3, "minutes": 1, "grid.PPO.entropy": [0.5], "grid.num_players": [3, 5]}
    changes |= {"ppo.clip": 0.1, "opponents.greedy": 9}
    found = load_sweep(path, None, None, changes)
    assert found.seeds == [0, 1, 2]
    assert found.grid == {"ppo.entropy": [0.5], "rules.num_players": [3, 5]}
    assert "steps" not in found.base
    assert found.base["ppo"] == tomllib.loads(SMALL_SWEEP)["ppo"] | {"clip": 0.1}
    assert found.base["opponents"] == recipe_with("opponents.greedy=9").opponents
    path.write_text(found.text)
    assert load_sweep(path, None, None).cases == found.cases
    with pytest.raises(InputError, match=r"has its own ppo\.entropy"):
        load_sweep(path, None, None, {"ppo.entropy": 0.1})
    with pytest.raises(InputError, match="did you mean 'seeds'"):
        load_sweep(path, None, None, {"seedds": 1})


def test_a_case_can_be_set_and_an_option_keeps_its_letter_case():
    config = {"game": "republic", "cases": [{"ppo.clip": 0.1}], "algorithm": "mine:Mine"}
    changes = {"cases.0.ppo.epochs": 3, "grid.algorithm.options.T": [2]}
    found = load_sweep(config, None, None, changes)
    recipe = recipe_in(Source(), [found.base, *found.cases[0].layers])
    assert (recipe.ppo.clip, recipe.ppo.epochs, recipe.algorithm.options) == (0.1, 3, {"T": 2})


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("rules=classic", "rules must be a table"),
        ("ppo.envs=32", "a run's ppo.envs cannot be changed"),
        ("evaluation.anchors=[random]", "anchors can only be added to"),
    ],
)
def test_a_setting_that_would_falsify_a_run_is_refused(assignment, message, cli):
    run = shutil.copytree(Path(__file__).parents[2] / "golden" / "format-2-run", "run")
    before = Path(run, "config.toml").read_text()
    status, _, err = cli(f"train --resume run --steps 1e4 --set {assignment}")
    assert (status, message in err) == (2, True)
    assert Path(run, "config.toml").read_text() == before


def test_what_is_typed_is_trusted_and_is_found_from_the_current_folder(cli, trained):
    Path("elsewhere").mkdir()
    Path("elsewhere/sweep.toml").write_text(SMALL_SWEEP)
    Path("Mine").symlink_to(trained("republic"))
    typed = "--set algorithm=own_algorithms:Penalised --set opponents.Mine=1 --set seeds=1"
    status, _, err = cli(f"sweep elsewhere/sweep.toml {typed} --device cpu --out out")
    assert status == 0, err
    assert 'device = "cpu"' in Path("out/sweep.toml").read_text()
    played = {"game": "republic", "play": {"agents": ["greedy"]}}
    result = sweep(played, settings={"play.games": 8}, progress=False)
    assert result.command.endswith("--set play.games=8")
