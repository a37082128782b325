from pathlib import Path

import pytest

from hiddenranks import agents
from hiddenranks.agents.neural.weights import read_weights
from hiddenranks.eval import evaluate
from hiddenranks.train.recipe_loading import load_recipe


def test_the_weights_are_small_and_have_the_league_recipes_shape(game):
    path = Path(agents.__file__).parent / "pretrained" / f"{game}.safetensors"
    assert path.stat().st_size < 2_000_000
    assert read_weights(path).hidden == load_recipe(f"{game}-league", [], False).network.hidden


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
