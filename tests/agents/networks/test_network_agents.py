"""Torch networks and SB3's models as agents: playing, looking inside, saving and exporting."""

import copy
import pickle
import shutil

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import own_networks
from hiddenranks import agents
from hiddenranks._common import tensor_files
from hiddenranks._play.session_store import SessionStore
from hiddenranks.agents.loading import from_weights
from hiddenranks.agents.networks import building, runner
from hiddenranks.agents.networks.weights import Design
from hiddenranks.envs import AgentError, InputError
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate, tournament
from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv, imitate, sweep, train
from own_networks import Awkward, Counting, Flat, Remembering, built
from playing import MODULES, TINY, legal, over, started

REFERENCES = [
    ("junqi", "relational"),
    ("junqi", "conv"),
    ("republic", "cards"),
    ("junqi", "recurrent"),
    ("republic", "scorer"),
]


def midgames(game, **settings):
    games, player = (
        MODULES[game].batch(12, 0, autoreset=False, **settings),
        agents.load("heuristic"),
    )
    for _ in range(25):
        games.step(player.act_batch(games))
    return games


def tensors(observation):
    return {key: torch.tensor(each) for key, each in observation.items()}


def masked_softmax(logits, seen):
    return logits.masked_fill(seen["action_mask"] == 0, -torch.inf).softmax(1).detach().numpy()


def test_scripts_are_sure_and_random_is_uniform(game):
    games = midgames(game)
    masks = games.observe()["action_mask"]
    assert np.array_equal(agents.load("random").policy(games), masks / masks.sum(1, keepdims=True))
    for agent in (agents.load("heuristic", 3), agents.load("pretrained", deterministic=True)):
        policy = agent.policy(games)
        assert np.array_equal(policy, np.eye(masks.shape[1])[agent.act_batch(games)])
        assert np.array_equal(agent.policy(games.env(4)), policy[4])


@pytest.mark.parametrize("name", ["pretrained", "expert", "champion"])
def test_the_compiled_scorer_is_its_torch_network(game, name):
    games, compiled = midgames(game), agents.load(name, 5)
    for network in (compiled.network(), compiled.network(game)):
        twin = agents.load(network, 5)
        assert twin.policy(games) == pytest.approx(compiled.policy(games), abs=1e-5)
        assert twin.value(games) == pytest.approx(compiled.value(games), abs=1e-5)
        assert np.array_equal(twin.act_batch(games), compiled.act_batch(games))
    assert (compiled.value(games.env(0)).shape, compiled.value(games).shape) == ((), (12,))


@pytest.mark.parametrize(
    ("name", "rules"),
    [("republic", {"challenges": True}), ("junqi", {"idle_result": "draw", "idle_limit": 2})],
)
def test_a_policy_is_what_the_agent_plays_with_its_aid_too(name, rules):
    games, agent = MODULES[name].batch(16, 0, **rules), agents.load("pretrained")
    top, weights = agents.load("pretrained", deterministic=True), agent.weights_for(games.game)
    bare = from_weights("bare", weights._replace(design=weights.design._replace(aid=None)), 0)
    differences = 0
    for _ in range(40):
        policy = agent.policy(games)
        assert policy[range(16), top.act_batch(games)] == pytest.approx(policy.max(axis=1))
        differences += abs(policy - bare.policy(games)).max() > 0.1
        games.step(agent.act_batch(games))
    assert differences


def test_a_network_is_sampled_from_its_policy():
    env = started("republic")
    network = built(Flat, env)
    network.out.weight.data *= 6
    policy = agents.load(network).policy(env)
    drawn = [agents.load(network, seed).act(env) for seed in range(500)]
    assert np.bincount(drawn, minlength=384) / 500 == pytest.approx(policy, abs=0.07)
    assert policy.max() > 0.15


@pytest.mark.parametrize("name", ["random", "search:8", "pretrained", Remembering])
def test_agents_pass_over_finished_games(name):
    games = MODULES["republic"].batch(4, 0, autoreset=False)
    agent = agents.load(name if isinstance(name, str) else built(name, games.env(0)))
    while not games.done.all():
        assert agent.policy(games).sum(axis=1) == pytest.approx(1.0 * ~games.done)
        games.step(agent.act_batch(games))
    assert not agent.policy(games).any()


def test_memory_is_a_seats_own_and_advances_once_for_each_choice(game):
    envs = [started(game, seed) for seed in (0, 1)]
    agent, shown = agents.load(built(Counting, envs[0])), {}
    while not any(map(over, envs)):
        for env in envs:
            key = env.game_id, env.agent_selection
            agent.policy(env)
            assert agent.value(env) == shown.get(key, 0)
            shown[key] = shown.get(key, 0) + (len(legal(env)) > 1)
            env.step(agent.act(env))
    assert max(shown.values()) > 2
    envs[0].reset(seed=0)
    assert agent.value(envs[0]) == 0


def test_a_copy_of_a_game_carries_the_memory_and_a_world_only_its_own_seats():
    env = started("republic")
    agent = agents.load(built(Counting, env))
    for _ in range(24):
        env.step(agent.act(env))
    own, seat = agent.value(env), env.agent_selection
    assert own > 0
    for twin in env.clone(), copy.deepcopy(env), pickle.loads(pickle.dumps(env)):
        assert agent.value(twin) == own
    assert agent.value(env.resample(seat, 0)) == own
    assert agent.value(env.worlds(seat, 3, 0)).tolist() == [own] * 3
    rival = next(each for each in env.agents if each != seat)
    assert agent.value(env.resample(rival, 0)) == 0

    twin = env.clone()
    for _ in range(12):
        twin.step(agent.act(twin))
    assert agent.value(env) == own
    agent.reseed(0)
    assert agent.value(env) == 0


@pytest.mark.parametrize("steps", [False, True])
def test_an_agent_keeps_memories_in_the_real_game_but_not_those_of_its_own_steps(steps):
    class Peeking:
        def act(self, env):
            key = env.game_id, env.agent_selection
            assert network.value(env) == choices.get(key, 0)
            choices[key] = choices.get(key, 0) + (len(legal(env)) > 1)
            action = network.act(env)
            while steps and not over(env):
                env.step(network.act(env))
            return action

    network, choices = agents.load(built(Counting, started("republic"))), {}
    evaluate("republic", Peeking(), "greedy", 1)
    assert max(choices.values()) > 2


def test_games_taken_from_a_batch_carry_their_memories_and_a_new_deal_has_none():
    games = MODULES["republic"].batch(4, seed=0)
    agent = agents.load(built(Counting, games.env(0)))
    for _ in range(24):
        games.step(agent.act_batch(games))
    values = agent.value(games)
    assert len(set(values)) > 1
    assert agent.value(games.take([3, 0, 0])).tolist() == values[[3, 0, 0]].tolist()
    assert agent.value(games.env(2)) == values[2]
    games.reset(where=[True, False, False, False])
    assert agent.value(games).tolist() == [0, *values[1:]]


def test_a_network_in_training_is_played_without_dropout_and_left_as_it_was():
    env = started("republic")
    network = built(Awkward, env)
    network.norm[0].eval()
    agent = agents.load(network)
    assert np.array_equal(agent.policy(env), agent.policy(env))
    assert [network.training, network.norm[0].training, network.norm[1].training] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda logits, values: logits, r"must return \(logits, values\), not Tensor"),
        (lambda logits, values: (logits[:, 1:], values), r"logits of shape \(3, 384\).*\(3, 383\)"),
        (lambda logits, values: (logits, values[:, None]), r"values of shape \(3,\)"),
        (lambda logits, values: (logits, values.squeeze()), r"values of shape \(1,\)"),
        (lambda logits, values: (logits.long(), values), "a tensor of floats, not torch.int64"),
        (lambda logits, values: (logits * torch.nan, values), "NaN or infinite logits"),
        (lambda logits, values: (logits, values / 0), "NaN or infinite values"),
        (lambda logits, values: logits @ values, "raised RuntimeError: size mismatch"),
    ],
)
def test_a_breach_of_the_contract_is_named_before_any_work(spoil, message, tmp_path):
    class Spoilt(Flat):
        def forward(self, observation):
            return spoil(*super().forward(observation))

    with pytest.raises(InputError, match=f"network Spoilt .*{message}"):
        tournament("republic", [built(Spoilt, started("republic")), "greedy"], out=tmp_path / "a")
    with pytest.raises(InputError, match=message):
        train("republic", network=Spoilt, out=tmp_path / "b")
    assert not list(tmp_path.iterdir())


def test_nan_in_the_middle_of_a_game_is_named():
    env = started("republic")
    agent = agents.load(network := built(Flat, env))
    agent.act(env)
    network.out.bias.data[legal(env)[3]] = torch.nan
    with pytest.raises(AgentError, match="returned NaN or infinite logits"):
        agent.act(env)


@pytest.mark.parametrize(("name", "network"), REFERENCES)
def test_an_exported_network_gives_the_agents_probabilities(name, network, tmp_path):
    agents.save(building.build(Design(name, network, {}, {})), tmp_path)
    agent = agents.load(tmp_path)
    module = agent.network()
    games = midgames(name, observation=module.observation)
    inputs = [tensors(games.observe())] + [torch.zeros(12, 64)] * (network == "recurrent")
    few = torch.utils._pytree.tree_map(lambda each: each[:3].clone(), inputs)
    sizes = torch.utils._pytree.tree_map(lambda each, size=torch.export.Dim("n"): {0: size}, few)  # noqa: B008
    torch.export.save(
        torch.export.export(module, tuple(few), dynamic_shapes=sizes), tmp_path / "a.pt2"
    )
    exported = torch.export.load(tmp_path / "a.pt2").module()
    logits, values, *_ = exported(*inputs)
    assert masked_softmax(logits, inputs[0]) == pytest.approx(agent.policy(games), abs=1e-5)
    assert values.tolist() == pytest.approx(agent.value(games), abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "options"), [(Flat, {"width": 5}), (Remembering, {}), (Awkward, {})]
)
def test_a_saved_network_plays_the_same(kind, options, game, tmp_path):
    games = midgames(game)
    network = built(kind, games.env(0), **options)
    path, before = agents.save(network, tmp_path / "a", options=options), torch.get_rng_state()
    loaded = agents.load(path, allow_imports=True)
    assert torch.equal(before, torch.get_rng_state())
    assert np.array_equal(loaded.policy(games), agents.load(network).policy(games))
    assert agents.save(loaded.network(), tmp_path / "b").read_bytes() == path.read_bytes()


def test_saving_refuses_what_would_not_load_and_replaces_only_weights(tmp_path):
    network = built(Flat, started("republic"), width=5)
    with pytest.raises(InputError, match=r"size mismatch.*options that it was built with"):
        agents.save(network, tmp_path / "a", game="republic")
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="notes already exists and is not an earlier save"):
        agents.save(network, tmp_path / "notes", options={"width": 5})
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_another_board_is_refused_by_name_unless_it_fits_any(tmp_path):
    fixed = agents.save(built(Flat, started("junqi")), tmp_path / "fixed", game="junqi")
    with pytest.raises(
        InputError, match="preset standard, and cannot play the 12 x 5 board of preset classic"
    ):
        evaluate("junqi", fixed, "greedy", 2, rules={"preset": "classic"}, allow_imports=True)
    with pytest.raises(InputError, match="play junqi, not republic"):
        evaluate("republic", fixed, "greedy", 2, allow_imports=True)
    conv = agents.load(
        agents.save(building.build(Design("junqi", "conv", {}, {})), tmp_path / "conv")
    )
    for preset, actions in (("classic", 64), ("double", 364)):
        assert conv.policy(started("junqi", preset=preset)).shape == (actions,)


@pytest.fixture
def shared(tmp_path, monkeypatch):
    """A run whose class is in its own copy of a module, which leaves a mark when it is imported."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run" / "modules").mkdir(parents=True)
    copy = shutil.copy(own_networks.__file__, tmp_path / "run" / "modules" / "strangers.py")
    copy.write_text(copy.read_text() + f"\nopen({str(tmp_path / 'imported')!r}, 'w').close()")
    path = agents.save(built(Flat, started("republic")), tmp_path / "run")
    found, about = tensor_files.unpack(path, 3)
    path.write_bytes(tensor_files.pack(found, about | {"network": "strangers:Flat"}))
    return tmp_path


DOORS = [
    lambda **x: agents.load("run", **x),
    lambda **x: evaluate("republic", "greedy", "run", 4, **x),
    lambda **x: tournament("republic", ["run", "greedy"], 4, **x),
    lambda **x: gymnasium.make("hiddenranks/Republic-v0", opponent="run", **x),
    lambda **x: gymnasium.make_vec("hiddenranks/Republic-v0", 2, opponent="run", **x),
    lambda **x: SingleSeatVecEnv("republic", 2, "run", **x),
    lambda **x: SessionStore(make_game("republic"), ["run"], seat=0, seed=0, **x),
    lambda **x: train("republic", steps=1, init="run", settings=TINY, **x),
    lambda **x: train("republic", steps=1, settings=TINY | {"opponents": {"run": 1}}, **x),
    lambda **x: imitate("republic", "run", steps=1, **x),
    lambda **x: sweep({"game": "republic", "play": {"agents": ["run"], "games": 4}}, **x),
    lambda **x: sweep({"game": "republic", "steps": 1, "seeds": 1, "init": "run", **TINY}, **x),
]


@pytest.mark.parametrize("door", DOORS)
def test_a_file_imports_its_class_only_when_allowed(door, shared):
    with pytest.raises(InputError, match=r"strangers:Flat.*--allow-imports"):
        door()
    assert not (shared / "imported").exists()
    door(allow_imports=True)
    assert (shared / "imported").exists()


@pytest.mark.parametrize(
    "line",
    [
        "eval republic run greedy",
        "tournament republic run greedy",
        "exploit republic run",
        "imitate republic run",
        "play republic run --terminal",
        "train republic --init run",
    ],
)
def test_a_command_says_how_to_allow_it(line, shared, cli):
    status, _, errors = cli(line)
    assert (status, "pass --allow-imports" in errors, (shared / "imported").exists()) == (
        2,
        True,
        False,
    )
    assert "--allow-imports" in cli(f"{line.split()[0]} --help")[1]


@pytest.mark.parametrize(
    "about",
    [
        {"network": "conv", "options": {"depth": 10**9}},
        {"network": "nothing"},
        {"network": "scorer"},
        {"network": "cards", "options": {"x": 1}},
    ],
)
def test_a_file_that_asks_for_too_much_is_refused(about, shared):
    path = shared / "run" / "weights.safetensors"
    found, header = tensor_files.unpack(path, 3)
    path.write_bytes(tensor_files.pack(found, header | about))
    with pytest.raises(
        InputError, match=r"depth must be|unknown network|unknown observation|argument 'x'"
    ):
        agents.load(path)


def test_networks_play_the_same_with_any_workers(shared):
    class Local(Remembering):
        pass

    field = {"file": "run", "object": built(Local, started("republic")), "random": "random"}
    one, two = (tournament("republic", field, 2100, workers=n, allow_imports=True) for n in (1, 2))
    assert one.as_dict() == two.as_dict()


def test_a_person_can_play_a_network_and_ask_it_for_a_hint(shared):
    table = SessionStore(
        make_game("republic"), ["run"], seat=1, seed=0, allow_imports=True
    ).new_table({}, 1, ["run"] * 3)
    table.play_on()
    hint = table.hint()
    assert hint["agent"] == "run"
    assert table.act(hint["choices"][0]["actions"])


class OnlyPlanes(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.observation_space = env.observation_space["observation"]

    def observation(self, observation):
        return observation["observation"]


@pytest.mark.parametrize(
    ("observation", "make"),
    [
        ("planes", lambda env: MaskablePPO("MultiInputPolicy", env, n_steps=64)),
        ("features", lambda env: MaskablePPO("MultiInputPolicy", env, n_steps=64).policy),
        ("features", lambda env: MaskablePPO(ScoringPolicy, env, n_steps=64)),
        ("features_v1", lambda env: MaskablePPO("MultiInputPolicy", env, n_steps=64)),
        ("features_v1", lambda env: MaskablePPO(ScoringPolicy, env, n_steps=64)),
        ("planes", lambda env: PPO("MlpPolicy", OnlyPlanes(env), n_steps=64)),
    ],
)
def test_an_sb3_model_is_an_agent_with_masks_applied(observation, make):
    model = make(gymnasium.make("hiddenranks/Republic-v0", observation=observation))
    policy, games = getattr(model, "policy", model), midgames("republic", observation=observation)
    seen = tensors(games.observe())
    given = (
        seen if isinstance(policy.observation_space, gymnasium.spaces.Dict) else seen["observation"]
    )
    wanted = masked_softmax(policy.get_distribution(given).distribution.logits, seen)
    assert agents.load(model).policy(games) == pytest.approx(wanted, abs=1e-6)
    assert agents.load(model).value(games) == pytest.approx(
        policy.predict_values(given).detach().numpy()[:, 0], abs=1e-5
    )
    assert tournament("republic", {"mine": model, "other": "random"}, 8).games == 8
    with pytest.raises(InputError, match="in junqi"):
        evaluate("junqi", model, "random", 2)


def test_a_dqn_takes_its_best_legal_action():
    model = DQN("MultiInputPolicy", gymnasium.make("hiddenranks/Republic-v0"), buffer_size=1)
    seen = tensors((games := midgames("republic")).observe())
    best = masked_softmax(model.q_net(seen), seen).argmax(axis=1)
    assert np.array_equal(agents.load(model).act_batch(games), best)


def test_a_gpu_gets_one_transfer_each_way(monkeypatch):
    """The processor stands in for it: only the packing differs."""
    games = midgames("republic")
    network, calls = built(Remembering, games.env(0)), []
    wanted, agent = agents.load(network).policy(games), agents.load(network)
    agent.check_game(games.game)
    monkeypatch.setattr(runner, "is_host", lambda device: False)
    for name in ("to", "cpu"):
        real = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda *x, f=real, n=name: calls.append(n) or f(*x))
    assert np.array_equal(agent.policy(games), wanted)
    assert calls == ["to", "cpu"]
