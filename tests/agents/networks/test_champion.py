"""The shipped `champion`. Its full measurements are in `benchmarks/champion.py`."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from benchmarks.setups import guessed, setups_of
from hiddenranks import agents
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.eval import evaluate
from hiddenranks.train.recipe.loading import load_recipe

CONFIGS = Path(__file__).parents[3] / "configs"
OWN_SETUPS = {"preset": "classic", "deployment": "players"}


def test_it_is_small_and_has_its_last_stages_shape_and_shaping(game):
    path = Path(agents.__file__).parent / game / "weights" / "champion.safetensors"
    weights = read_weights(path)
    recipe = load_recipe(f"{game}-champion-4", [], False)
    assert path.stat().st_size < 10_000_000
    assert weights.design.options == recipe.design().options
    assert weights.reward.shaping == recipe.ppo.shaping


def test_no_stage_meets_the_benchmarks_rivals(game):
    stages = list(CONFIGS.glob(f"{game}-champion*.toml"))
    opponents = {name for stage in stages for name in tomllib.loads(stage.read_text())["opponents"]}
    assert "varied" in opponents
    assert not any(name.startswith("held-out") for name in opponents)


@pytest.mark.parametrize(
    ("name", "rules", "games"),
    [
        *[("republic", {"num_players": seats}, 3000) for seats in (3, 4, 5)],
        ("republic", {"num_players": 6}, 12_000),  # Its edge is under 2 points there.
        ("republic", {"challenges": True}, 3000),
        *[("junqi", {"preset": each}, 20) for each in ("standard", "double", "total", "classic")],
        ("junqi", {"deployment": "players"}, 20),
    ],
)
def test_it_beats_heuristic_at_every_table_and_preset(name, rules, games):
    result = evaluate(name, "champion", "heuristic", games, rules=rules)
    assert result.low > result.fair_share


@pytest.mark.parametrize(
    ("name", "rules", "games"),
    [("republic", {}, 12_000), ("junqi", {}, 80), ("junqi", OWN_SETUPS, 200)],
)
def test_it_beats_expert(name, rules, games):
    result = evaluate(name, "champion", "expert", games, rules=rules)
    assert result.low > result.fair_share


def test_its_setups_are_harder_to_guess_than_experts():
    champion, expert = (guessed(setups_of(each, 120, seed=0)) for each in ("champion", "expert"))
    assert np.mean(champion) < 0.38
    assert np.mean(expert) > 0.48
