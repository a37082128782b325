"""A weights file plays as the network that it was saved from, or is not written."""

import numpy as np
import pytest
import torch

from hiddenranks import agents
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.envs import InputError
from hiddenranks.eval import evaluate
from hiddenranks.train import imitate, resume, train
from playing import MODULES, TINY, started

QUIET = TINY | {"evaluation": {"games": 0}}
CHALLENGES = {"challenges": True}


class Switched(torch.nn.Module):
    def __init__(self, observation_space, action_space, activation="relu"):
        super().__init__()
        self.activation = getattr(torch, activation)
        self.body = torch.nn.Linear(observation_space["observation"].shape[0], action_space.n)

    def forward(self, observation):
        logits = self.activation(self.body(observation["observation"].float()))
        return logits, logits.mean(1)


class Unsaved(Switched):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.register_buffer("shift", torch.randn(action_space.n), persistent=False)
        self.activation = lambda logits: logits + self.shift


def switched(**options):
    env = started("republic")
    return Switched(env.observation_space("player_0"), env.action_space("player_0"), **options)


def policy(agent, **rules):
    games = MODULES["republic"].batch(16, seed=0, **rules)
    agent, found = agents.load(agent, allow_imports=True), []
    for _ in range(30):
        found.append(agent.policy(games))
        games.step(games.random_actions())
    return np.array(found)


def test_an_option_that_no_shape_shows_must_be_given(tmp_path):
    network, path = switched(activation="tanh"), tmp_path / "mine.safetensors"
    with pytest.raises(InputError, match="would play otherwise"):
        agents.save(network, path, "republic")
    assert not path.exists()
    agents.save(network, path, options={"activation": "tanh"})
    assert np.array_equal(policy(path), policy(network))


def test_a_network_whose_state_dict_is_not_all_of_it_is_refused_before_it_trains(tmp_path):
    with pytest.raises(InputError, match="would play otherwise"):
        train("republic", network=Unsaved, steps=1, out=tmp_path / "run", progress=False)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("part", ["whole", "layer", "parallel"])
def test_a_wrapped_network_is_saved_as_the_network(part, tmp_path):
    network = switched()
    wanted = policy(network)
    if part == "layer":
        network.body = torch.compile(network.body, backend="eager")
    elif part == "whole":
        network = torch.compile(network, backend="eager")
    else:
        network = torch.nn.DataParallel(network)
    with torch.compiler.set_stance("force_eager"):
        path = agents.save(network, tmp_path / "mine.safetensors")
    assert np.array_equal(policy(path), wanted)


def test_a_scorers_run_keeps_its_shaping(tmp_path):
    settings = QUIET | {"ppo": TINY["ppo"] | {"shaping": 0.07}}
    train("republic", steps=1, out=tmp_path, settings=settings, progress=False)
    assert read_weights(tmp_path).reward.shaping == 0.07


def test_pretrained_keeps_its_aid_as_a_module_and_as_a_file(tmp_path):
    wanted, network = policy("pretrained", **CHALLENGES), agents.load("pretrained").network()
    path = agents.save(network, tmp_path / "copy.safetensors", "republic")
    for copy in network, path:
        np.testing.assert_allclose(policy(copy, **CHALLENGES), wanted, atol=1e-5)


@pytest.mark.parametrize("network", [{}, {"critic": "state"}, {"aid": "none"}])
def test_a_run_from_pretrained_trains_and_plays_with_its_aid_unless_told_not_to(network, tmp_path):
    settings = QUIET | {"network": network, "opponents": {"random": 1}}
    given = {"rules": CHALLENGES, "out": tmp_path, "settings": settings, "progress": False}
    train("republic", init="pretrained", steps=256, **given)
    resume(tmp_path, steps=640, progress=False)
    score = evaluate("republic", tmp_path, "heuristic", 400, rules=CHALLENGES).score
    assert score < 0.1 if "aid" in network else score > 0.2


@pytest.mark.parametrize(
    ("settings", "aid"),
    [
        ({}, "own_referee"),
        ({"network.aid": "none"}, None),
        ({"network.class": "scorer_v1"}, None),
        ({"rules": CHALLENGES}, None),
        ({"variants": [{}, {"rules": CHALLENGES}]}, None),
    ],
)
def test_a_new_scorer_has_an_aid_only_if_it_never_meets_challenges(settings, aid, tmp_path):
    train("republic", steps=1, out=tmp_path, settings=QUIET | settings, progress=False)
    assert read_weights(tmp_path).design.aid == aid


def test_only_the_scorer_takes_an_aid(tmp_path):
    with pytest.raises(InputError, match="only for the class scorer; remove it for cards"):
        train("republic", network="cards", out=tmp_path, settings={"network.aid": "own_referee"})


def test_an_agent_tells_the_rewards_that_its_values_learned(tmp_path):
    settings = QUIET | {"ppo.shaping": 0.25, "ppo.result_weight": 2}
    train("republic", steps=1, out=tmp_path, settings=settings, progress=False)
    weights = agents.load(tmp_path).reward_weights(MODULES["republic"].env())
    assert (weights.shaping, weights.result_weight) == (0.25, 2)


def test_a_clone_keeps_an_aid_only_for_rules_that_it_did_not_learn(tmp_path):
    for name, rules in {"plain": {}, "challenges": CHALLENGES}.items():
        given = {"rules": rules, "out": tmp_path / name, "progress": False}
        imitate("republic", "greedy", init="pretrained", steps=1, **given)
    aids = [read_weights(tmp_path / name).design.aid for name in ("plain", "challenges")]
    assert aids == ["own_referee", None]


class Noisy(Switched):
    def __init__(self, observation_space, action_space, own=False):
        super().__init__(observation_space, action_space)
        source = np.random.default_rng() if own else np.random
        self.activation = lambda logits: logits + float(source.normal())


class Halved(Switched):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.bfloat16()

    def forward(self, observation):
        logits = self.body(observation["observation"].bfloat16()).float()
        return logits, logits.mean(1)


@pytest.mark.parametrize(("kind", "options"), [(Noisy, {}), (Noisy, {"own": True}), (Halved, {})])
def test_a_network_with_noise_or_in_half_precision_trains_resumes_and_loads(
    kind, options, tmp_path
):
    settings = QUIET | {"network": {"options": options}}
    train("republic", network=kind, steps=128, out=tmp_path, settings=settings, progress=False)
    resume(tmp_path, steps=256, progress=False, allow_imports=True)
    assert type(agents.load(tmp_path, allow_imports=True).network()) is kind
