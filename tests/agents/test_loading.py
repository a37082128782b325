import copy
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from hiddenranks import agents
from hiddenranks._common import tensor_files
from hiddenranks.agents.networks.weights import pack_weights, read_weights
from hiddenranks.envs import AgentError, InputError
from playing import MODULES, legal, over, started


def test_names_ignore_letter_case_and_typos_get_the_choices():
    assert agents.load(" Greedy ").name == "greedy"
    with pytest.raises(InputError, match=r"did you mean 'heuristic'.*random, greedy.*run folder"):
        agents.load("heuristc")


def test_a_users_class_loads_from_the_current_folder(tmp_path, monkeypatch):
    code = (
        "class Mine:\n def __init__(self, seed): self.seed = seed\n def act(self, env): return 0\n"
    )
    (tmp_path / "local_agents.py").write_text(code + "class Idle: pass")
    monkeypatch.chdir(tmp_path)
    assert agents.load("local_agents:Mine", seed=7).seed == 7
    for name, message in (
        ("local_agents:Idle", "has no act"),
        ("local_agents:Missing", "no attribute 'Missing'"),
        ("no_such_module:Mine", "No module named"),
    ):
        with pytest.raises(InputError, match=message):
            agents.load(name)


def test_a_built_in_agent_needs_a_game_in_progress():
    env = started("republic", illegal="forfeit")
    env.step(-1)
    for given, message in (
        (env, "game is over"),
        (None, "takes republic_v0"),
        (MODULES["republic"].env(), "reset"),
    ):
        with pytest.raises(InputError, match=message):
            agents.load("random").act(given)


def test_a_network_plays_any_rules_of_its_game_from_what_its_seat_knows(game, trained):
    rules = {
        "republic": {"num_players": 6, "challenges": True},
        "junqi": {"preset": "classic", "deployment": "players"},
    }
    agent, env = agents.load(trained(game), seed=1), started(game, **rules[game])
    twin = pickle.loads(pickle.dumps(agent))
    while not over(env):
        blind = copy.deepcopy(env)
        others = np.arange(blind.raw_states["seats"].shape[1]) != env.snapshot()["actor"]
        blind.raw_states["seats"][0, others] = np.zeros(1, blind.raw_states["seats"].dtype)
        action = agent.act(env)
        assert action == twin.act(blind)
        assert action in legal(env)
        env.step(action)


def test_a_deterministic_network_ignores_its_seed(trained):
    games = MODULES["republic"].batch(50, 0)
    for deterministic in (True, False):
        first, second = (
            agents.load(trained("republic"), seed, deterministic=deterministic).act_batch(games)
            for seed in (0, 1)
        )
        assert np.array_equal(first, second) == deterministic


def test_networks_play_without_torch(trained):
    code = (
        "import sys; from hiddenranks.eval import evaluate;"
        "evaluate('republic', sys.argv[1], 'pretrained', 4); sys.exit('torch' in sys.modules)"
    )
    path = trained("republic") / "weights.safetensors"
    assert subprocess.run([sys.executable, "-c", code, path], check=False).returncode == 0


def test_a_checkpoint_is_not_taken_for_weights(trained):
    with pytest.raises(InputError, match="it is a checkpoint"):
        agents.load(trained("republic") / "checkpoint.safetensors")


def test_scores_that_overflow_are_reported(trained, tmp_path):
    network = read_weights(trained("republic"))
    huge = {name: tensor * np.float32(1e30) for name, tensor in network.tensors.items()}
    (tmp_path / "huge").write_bytes(pack_weights(network._replace(tensors=huge)))
    with pytest.raises(AgentError, match="scores overflow"):
        agents.load(tmp_path / "huge").act(started("republic"))


def test_weights_for_the_other_game_are_refused(trained):
    with pytest.raises(InputError, match="play republic, not junqi"):
        agents.load(trained("republic")).act(started("junqi"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 4}, "has format 4, and this release reads up to 3"),
        ({"options": {"hidden": [8], "value_hidden": [8]}}, "does not hold a usable network"),
        ({"options": {"hidden": [10**9], "value_hidden": [8]}}, "hidden"),
        ({"observation": "features_v1"}, "unknown observation"),
        ({"aid": "no_idle_draws"}, "unknown aid"),
        ({"game": "chess"}, "unknown game 'chess'"),
        ("nan", "holds NaN"),
        ("cut", "cannot read"),
        ("pickle", "cannot read"),
        ("foreign", "not written by hiddenranks"),
        ("gone", "not a run folder"),
    ],
)
def test_damaged_weights_are_refused(trained, tmp_path, change, message):
    path = shutil.copytree(trained("republic"), tmp_path / "run") / "weights.safetensors"
    tensors, header = tensor_files.unpack(path, 3)
    del header["crc32"]
    if change == "nan":
        tensors["row.weight"][0, 0] = np.nan
    header = {"hiddenranks": json.dumps(header | (change if isinstance(change, dict) else {}))}
    data = safetensors.numpy.save(tensors, None if change == "foreign" else header)
    path.write_bytes(
        data[:-9] if change == "cut" else pickle.dumps(print) if change == "pickle" else data
    )
    if change == "gone":
        path.unlink()
    with pytest.raises(InputError, match=message):
        agents.load(path.parent)
