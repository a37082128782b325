"""The scorer, and users' own networks, on `features_v1`."""

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.recurrent import Recurrent
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.envs import InputError
from hiddenranks.train import resume, train
from playing import TINY, started

pytestmark = pytest.mark.usefixtures("one_thread")


class RecurrentV1(Recurrent):
    observation = "features_v1"


def trained(out, steps=256, **options):
    return train("republic", steps=steps, out=out, settings=TINY, progress=False, **options).folder


def test_it_trains_resumes_and_plays_compiled(tmp_path):
    run = trained(tmp_path, network="scorer_v1")
    before = read_weights(run)
    resume(run, steps=512, progress=False)
    after = read_weights(run)
    agent = agents.load(run)
    assert (after.observation, after.reward.shaping, type(agent)) == (
        "features_v1",
        0.005,
        ScorerAgent,
    )
    assert not np.array_equal(before.tensors["row.weight"], after.tensors["row.weight"])
    env = started("republic")
    assert agents.load(agent.network()).policy(env) == pytest.approx(agent.policy(env), abs=1e-5)


def test_a_run_can_start_from_expert(tmp_path):
    env = started("republic")
    tuned = agents.load(trained(tmp_path / "a", 128, init="expert"))
    assert tuned.policy(env) == pytest.approx(agents.load("expert").policy(env), abs=0.3)
    with pytest.raises(InputError, match="class scorer_v1, not scorer"):
        trained(tmp_path / "b", init="expert", network="scorer")


def test_a_users_network_reads_them_too(tmp_path):
    run = trained(tmp_path, network=RecurrentV1, rules={"challenges": True})
    assert read_weights(run).observation == "features_v1"
    assert agents.load(run, allow_imports=True).policy(started("republic")).sum() == pytest.approx(
        1
    )
