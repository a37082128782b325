from pathlib import Path

import pytest

from hiddenranks import agents
from hiddenranks.agents.identity import digest
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.eval import evaluate
from hiddenranks.train.recipe.loading import load_recipe
from playing import started


def test_the_weights_are_small_and_have_the_league_recipes_shape(game):
    path = Path(agents.__file__).parent / game / "weights" / "pretrained.safetensors"
    weights, recipe = read_weights(path), load_recipe(f"{game}-league", [], False)
    assert path.stat().st_size < 2_000_000
    assert (weights.design.options, weights.reward.shaping) == (
        recipe.design().options,
        recipe.ppo.shaping,
    )


@pytest.mark.parametrize(
    ("name", "rules", "games"),
    [
        *[("republic", {"num_players": seats}, 3000) for seats in (3, 4, 5, 6)],
        ("republic", {"challenges": True}, 3000),
        *[("junqi", {"preset": each}, 30) for each in ("standard", "double", "total", "classic")],
        ("junqi", {"deployment": "players"}, 30),
    ],
)
def test_it_beats_heuristic_at_every_table_and_preset(name, rules, games):
    result = evaluate(name, "pretrained", "heuristic", games, rules=rules)
    assert result.low > result.fair_share


def test_the_experts_are_small_and_have_their_recipes_shape_and_shaping(game):
    path = Path(agents.__file__).parent / game / "weights" / "expert.safetensors"
    weights, recipe = read_weights(path), load_recipe(f"{game}-expert", [], False)
    assert path.stat().st_size < 10_000_000
    assert (weights.design, weights.reward.shaping) == (recipe.design(), recipe.ppo.shaping)


@pytest.mark.parametrize(
    ("name", "rules", "games"),
    [
        ("republic", {}, 4000),
        ("junqi", {}, 40),
        ("junqi", {"preset": "classic", "deployment": "players"}, 60),
    ],
)
def test_expert_beats_pretrained(name, rules, games):
    result = evaluate(name, "expert", "pretrained", games, rules=rules)
    assert result.low > result.fair_share


def test_experts_weights_play_challenges_by_themselves(tmp_path):
    saved = agents.save(agents.load("expert"), tmp_path / "mine.safetensors", "republic")
    by_path, by_name = (
        evaluate("republic", each, "heuristic", 1000, rules={"challenges": True})
        for each in (saved, "expert")
    )
    assert by_path.by_seat == by_name.by_seat
    assert by_path.low > by_path.fair_share


def test_master_is_expert_with_search(game):
    env, master, spelled_out = (
        started(game),
        agents.load("Master", 3),
        agents.load("expert+search", 3),
    )
    assert (master.name, master.traits.mode) == ("master", "search")
    assert digest(master) == digest(spelled_out)
    assert master.act(env) == spelled_out.act(env)
