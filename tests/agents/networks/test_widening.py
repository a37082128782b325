import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.agents.networks.widening import widened
from hiddenranks.envs import InputError
from hiddenranks.train import resume, train
from playing import MODULES, TINY

WIDER = {"hidden": [100, 70], "value_hidden": [130, 65]}


@pytest.mark.parametrize("name", ["pretrained", "expert"])
def test_a_wider_scorer_with_later_features_plays_and_values_alike(game, name):
    games, small = MODULES[game].batch(8, seed=0), agents.load(name)
    weights = small.weights_for(games.game)
    design = weights.design._replace(name="scorer_v2", options=WIDER, aid=None)
    wide = ScorerAgent("wide", widened(weights, design, seed=0), 0)
    for _ in range(30):
        assert wide.policy(games) == pytest.approx(small.policy(games), abs=1e-4)
        assert wide.value(games) == pytest.approx(small.value(games), abs=1e-4)
        games.step(small.act_batch(games))


def trained(out, init="expert", **network):
    settings = TINY | {"network": {"widen": True, "class": "scorer_v2"} | WIDER | network}
    return train("republic", steps=256, init=init, out=out, settings=settings, progress=False)


def test_a_run_widens_its_init_and_the_new_units_and_features_learn(tmp_path):
    resume(trained(tmp_path).folder, steps=384, progress=False)
    weights = read_weights(tmp_path)
    assert (weights.observation, weights.design.options) == ("features_v2", WIDER)
    assert np.any(weights.tensors["score.1.weight"][:64, 96:])
    assert np.any(weights.tensors["row.weight"][:96, 110:])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hidden": [100, 32]}, "shrinks none"),
        ({"hidden": [100, 70, 70]}, "keeps every layer"),
        ({"class": "scorer"}, "scorer_v1 with .* does not fit into a scorer with"),
        ({"class": "cards"}, "only a scorer can be widened, not scorer_v1 to cards"),
    ],
)
def test_what_cannot_be_widened_is_refused(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        trained(tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()
