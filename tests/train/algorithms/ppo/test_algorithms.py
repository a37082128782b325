"""A learning rule of the user's own."""

import copy
import csv
import importlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn
from torch.distributions import Categorical, kl_divergence

import own_algorithms
from hiddenranks import agents
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.envs import AgentError, InputError, junqi_v0
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.train import PPO, exploit, resume, sweep, train
from hiddenranks.train.recipe.loading import load_recipe
from own_algorithms import Elaborate, Penalised
from own_networks import Flat, Guessing
from planning import StopAt, collect, in_threads, trainer_of
from playing import TINY

pytestmark = pytest.mark.usefixtures("one_thread")

QUIET = TINY | {"device": "cpu", "evaluation": {"games": 0, "anchors": []}}
ALL_SEATS = {"league": {"current": 5, "all_seats": True}}
FILTERED = {"ppo": {"advantage_filter": 0.25, "negligible": 0.08, "kl": 0.1}}


def run(out, algorithm, *, recipe="republic", steps=256, settings=None, **options):
    given = {"steps": steps, "settings": QUIET | (settings or {}), "progress": False}
    return train(recipe, out=out, algorithm=algorithm, **given, **options)


def recipe_of(algorithm, *changes, recipe="republic"):
    return load_recipe(recipe, [QUIET, {"algorithm": algorithm}, *changes], True)


def trainer_for(algorithm, *changes, recipe="republic"):
    trainer = trainer_of(recipe_of(algorithm, *changes, recipe=recipe))
    trainer.begin()
    return trainer


def rows_of(folder):
    return list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def flat(module):
    return torch.cat([each.detach().flatten() for each in module.parameters()])


@pytest.mark.parametrize("network", ["scorer", "own_networks:Remembering"])
def test_a_term_of_no_weight_leaves_stock_ppo_and_any_other_does_not(network):
    found = []
    for weight in (None, 0.0, 1.0):
        own = {"class": Penalised, "options": {"weight": weight}}
        changes = (ALL_SEATS, FILTERED, {"network": network})
        trainer = trainer_for("ppo" if weight is None else own, *changes)
        row = trainer.iterate(0)
        found.append(flat(trainer.network))
        assert ("size_loss" in row) == (weight is not None)
    assert torch.equal(found[0], found[1])
    assert not torch.equal(found[0], found[2])


class Constant(PPO):
    def loss(self, batch):
        return super().loss(batch) | {"seven": torch.tensor(7.0), "policy": torch.tensor(-2.0)}


def test_each_term_is_logged_by_its_name_however_the_minibatch_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenranks.agents.networks.runner._MOST", 24)
    (row,) = rows_of(run(tmp_path / "own", Constant, steps=1, network=Flat).folder)
    assert (row["seven_loss"], row["policy_loss"]) == ("7", "-2")
    assert float(row["entropy_loss"]) == pytest.approx(-0.03 * float(row["entropy"]), rel=1e-4)
    trainer = trainer_for(Constant, {"ppo": {"learning_rate": 1e-12}})
    buffer = trainer.model.rollout_buffer
    assert trainer.iterate(0)["value_loss"] == pytest.approx(
        np.mean((buffer.returns - buffer.values) ** 2), rel=1e-4
    )


class Secretive(PPO):
    needs_secrets = True


def games_as_played(trainer, monkeypatch):
    """A list that fills, step by step, with a batch of copies for each variant."""
    steps = []
    step = trainer.env.step

    def noting(actions):
        seatings = [part.seating for part in trainer.env.parts]
        steps.append([Batch.of(x.game, x.states.copy(), None, x.encoder) for x in seatings])
        return step(actions)

    monkeypatch.setattr(trainer.env, "step", noting)
    return steps


@pytest.mark.parametrize("network", ["scorer", "own_networks:Flat"])
def test_a_batch_holds_what_the_public_interface_says_of_its_games(game, network, monkeypatch):
    monkeypatch.setattr("hiddenranks.agents.networks.runner._MOST", 24)
    variants = [{}, {"rules": {"num_players": 3} if game == "republic" else {"demotion": True}}]
    changes = {"network": network, "variants": variants}
    trainer = trainer_for(Secretive, ALL_SEATS, FILTERED, changes, recipe=game)
    with torch.no_grad():
        for each in trainer.network.parameters():
            each.add_(torch.randn_like(each) / 8)
    trainer.league.current.set_weights(trainer.weights())
    steps = games_as_played(trainer, monkeypatch)
    collect(trainer)
    batch = next(trainer.model.minibatches())

    def played(read):
        return np.concatenate([read(games) for step in steps for games in step])[batch.numbers]

    agent = agents.load(trainer.network)
    policy = played(agent.policy)
    assert len(batch) == 64 > len(batch.parts) >= 1
    assert batch.logits.softmax(1).detach().numpy() == pytest.approx(policy, abs=1e-5)
    assert batch.logits_of(copy.deepcopy(trainer.network)).allclose(batch.logits, atol=1e-5)
    assert batch.log_probs.exp().numpy() == pytest.approx(
        policy[range(64), batch.actions], abs=1e-5
    )
    for values in (batch.values.detach(), batch.old_values):
        assert values.numpy() == pytest.approx(played(agent.value), abs=1e-5)
    for key, tensor in batch.observation.items():
        assert np.array_equal(tensor, played(lambda games, key=key: games.observe()[key]))
    assert np.array_equal(batch.legal, batch.observation["action_mask"] == 1)
    assert np.array_equal(batch.state, played(lambda games: games.state()))
    assert sorted(batch.weights.tolist()) == [0] * 48 + [4] * 16
    beliefs = played(agents.Beliefs().probabilities).reshape(*batch.secrets.shape, -1)
    assert np.array_equal(batch.secrets >= 0, beliefs.any(axis=2))
    decisions, items = np.nonzero(beliefs.any(axis=2))
    assert (beliefs[decisions, items, batch.secrets.numpy()[decisions, items]] > 0).all()


def test_republics_secrets_are_the_seats_that_hold_the_cards(monkeypatch):
    trainer = trainer_for(Secretive)
    steps = games_as_played(trainer, monkeypatch)
    collect(trainer)
    batch = next(trainer.model.minibatches())
    for number, secrets in zip(batch.numbers, batch.secrets, strict=True):
        state = steps[number // 16][0].raw_states[number % 16]
        for place in range(1, 4):
            hand = state["seats"][(state["actor"] + place) % 4]["hand"]
            assert sum(1 << card for card in range(54) if secrets[card] == place) == hand


def test_secrets_reach_a_loss_only_on_request_and_never_the_network(monkeypatch):
    keys = set()
    forward = Flat.forward
    monkeypatch.setattr(Flat, "forward", lambda me, seen: keys.update(seen) or forward(me, seen))
    changes = {"network": {"class": Flat, "critic": "state"}}
    learned = []
    for algorithm in (Secretive, Penalised):
        trainer = trainer_for(algorithm, changes, {"algorithm.options": {}})
        collect(trainer)
        batch = next(trainer.model.minibatches())
        assert hasattr(batch, "state") == hasattr(batch, "secrets") == (algorithm is Secretive)
        assert batch.observation.keys() == keys == {"observation", "action_mask"}
        learned.append(batch.logits)
    assert torch.equal(*learned)


def test_a_batch_of_several_boards_gives_its_states_part_by_part():
    trainer = trainer_for(Secretive, {"ppo": {"envs": 32}}, recipe="junqi-league")
    collect(trainer)
    batch = next(trainer.model.minibatches())
    assert batch.logits.softmax(1)[range(len(batch)), batch.actions].log().allclose(batch.log_probs)
    assert len({part.state.shape[1:] for part in batch.parts}) > 1
    with pytest.raises(ValueError, match=r"from batch\.parts"):
        _ = batch.secrets


@pytest.mark.parametrize("network", [Guessing, "own_networks:GuessingWithMemory"])
def test_a_networks_extras_reach_the_loss_and_play_ignores_them(network, tmp_path):
    class Reading(PPO):
        def loss(self, batch):
            assert batch.extras["twice"].allclose(2 * batch.values)
            return super().loss(batch) | {"one": batch.extras["one"]}

    settings = {"network.critic": "state", "evaluation": {"games": 4}}
    result = run(tmp_path, Reading, network=network, settings=settings)
    assert (rows_of(tmp_path)[0]["one_loss"], result.evaluation.games) == ("1", 4)


def set_by_hand(trainer, change):
    exec(change, {"model": trainer.model, "Adam": torch.optim.Adam})
    return trainer.iterate(0.5)


@pytest.mark.parametrize(
    ("change", "as_in_recipe"),
    [
        ("model.ent_coef = 0.5", {"entropy": 0.5, "final_entropy": 0.5}),
        ("model.clip_range = 1e-4", {"clip": 1e-4}),
        ("model.gamma = 0.5; model.gae_lambda = 0.1", {"gamma": 0.5, "gae_lambda": 0.1}),
        ("model.n_epochs = 3; model.batch_size = 32", {"epochs": 3, "batch_size": 32}),
        (
            "model.policy.optimizer = Adam(model.policy.parameters(), 1e-2, eps=1e-5, fused=True)",
            {"learning_rate": 1e-2, "final_learning_rate": 2e-4},
        ),
    ],
)
def test_sb3s_attributes_do_what_the_recipe_would(change, as_in_recipe):
    wanted = trainer_for("ppo", {"ppo": as_in_recipe}).iterate(0.5)
    assert set_by_hand(trainer_for("ppo"), change) == wanted != trainer_for("ppo").iterate(0.5)


def test_target_kl_ends_the_update_and_clip_range_vf_holds_the_values():
    trainer = trainer_for("ppo", {"ppo.epochs": 4})
    set_by_hand(trainer, "model.target_kl = 1e-7")
    assert trainer.collector.learning.updates == 1
    trainer = trainer_for(Penalised, {"ppo.learning_rate": 0.05})
    set_by_hand(trainer, "model.clip_range_vf = 1e-6")
    batch = next(trainer.model.minibatches())
    held = 0.5 * (batch.old_values - batch.returns).square().mean().item()
    assert trainer.model.loss(batch)["value"].item() == pytest.approx(held, abs=1e-5)


def test_returns_follow_rewards_that_the_algorithm_changes():
    trainer = trainer_for(Penalised, {"ppo": {"gamma": 0, "batch_size": 128}})
    collect(trainer)
    buffer = trainer.model.rollout_buffer
    buffer.rewards += 5
    batch = next(trainer.model.minibatches())
    assert batch.returns.numpy() == pytest.approx(buffer.rewards.ravel()[batch.numbers])
    assert batch.returns.min() > 3


class Fading(Penalised):
    def train(self):
        self.logger.record("weight", self.weight)
        self.logger.record("entropy", 123)
        self.weight /= 2
        self.opaque = np.random.RandomState()


def test_a_new_option_replaces_the_value_that_the_run_had_reached(tmp_path, capsys):
    run(tmp_path, Fading, settings={"algorithm.options.weight": 1})
    given = {"progress": False, "allow_imports": True}
    resume(tmp_path, steps=384, settings={"ppo.clip": 0.3}, **given)
    resume(tmp_path, steps=512, settings={"algorithm.options.weight": 5}, **given)
    assert [row["weight"] for row in rows_of(tmp_path)] == ["1", "0.5", "0.25", "5"]
    before = (tmp_path / "config.toml").read_text()
    with pytest.raises(InputError, match="TypeError"):
        resume(tmp_path, steps=640, settings={"algorithm.options.weight": "abc"}, **given)
    assert (tmp_path / "config.toml").read_text() == before
    assert "cannot hold self.opaque" in capsys.readouterr().err


def test_a_batchs_outputs_follow_the_weights_and_always_have_gradients():
    trainer = trainer_for(Penalised)
    collect(trainer)
    model = trainer.model
    batch = next(model.minibatches())
    with torch.no_grad():
        before = batch.values
    for _ in range(2):
        model.descend({"value": (batch.values - 5).square().mean()})
    assert batch.values.mean() > before.mean()
    with torch.no_grad():
        model.network.value[-1].weight.zero_()
    assert batch.values.std() < 1e-6
    assert not batch.logits_of(copy.deepcopy(model.network)).requires_grad
    assert batch.logits_of(copy.deepcopy(model.network), gradients=True).requires_grad


class Stepping(PPO):
    """It does all by hand, as it might in SB3."""

    def train(self):
        self.policy.set_training_mode(True)
        for batch in self.minibatches():
            self.policy.optimizer.zero_grad()
            sum(self.loss(batch).values()).backward()
            self.policy.optimizer.step()


class Descending(PPO):
    def train(self):
        for batch in self.minibatches():
            self.descend(self.loss(batch))


@pytest.mark.parametrize("algorithm", [Stepping, Descending])
@pytest.mark.parametrize("network", ["scorer", "own_networks:Awkward"])
def test_a_train_of_ones_own_can_give_the_stock_update(algorithm, network, monkeypatch):
    monkeypatch.setattr("hiddenranks.agents.networks.runner._MOST", 24)
    changes = (ALL_SEATS, FILTERED, {"network": network, "ppo.max_grad_norm": 1000})
    stock, own = (trainer_for(each, *changes) for each in ("ppo", algorithm))
    start = flat(stock.network)
    wanted, found = (trainer.iterate(0.5) for trainer in (stock, own))
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, rel=0.05, abs=2e-3)
    assert flat(own.network).allclose(flat(stock.network), atol=2e-4)
    assert (flat(own.network) - start).abs().max() > 2e-3


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_workers_average_the_gradients_of_every_optimiser_that_anyone_steps(optimizer):
    recipe = recipe_of(Elaborate, {"workers": 2, "ppo.optimizer": optimizer})
    trainers, _ = in_threads(recipe, lambda leader: leader.iterate(0))
    leader, follower = (each.model for each in trainers)
    assert leader.own_loss != follower.own_loss
    for name in ("head", "critic", "network"):
        for mine, theirs in zip(
            *(getattr(x, name).parameters() for x in (leader, follower)), strict=True
        ):
            assert mine.grad.any()
            assert torch.equal(mine.grad, theirs.grad)
    assert torch.equal(leader.scale, follower.scale)


class Disagreeing(Descending):
    def minibatches(self):
        return list(super().minibatches())[self._run.group.rank :]


def test_workers_that_take_different_steps_are_told_how_to_agree():
    with pytest.raises(AgentError, match="mean_over_workers"):
        in_threads(recipe_of(Disagreeing, {"workers": 2}), lambda leader: leader.iterate(0))


def test_a_run_resumes_with_the_algorithms_own_modules_optimisers_and_data(tmp_path):
    given = {"recipe": "republic-league", "steps": 512}
    whole = run(tmp_path / "whole", Elaborate, **given)
    assert run(tmp_path / "cut", Elaborate, callback=StopAt(200), **given).steps == 256
    with pytest.raises(InputError, match=r"algorithm own_algorithms:Elaborate.*--allow-imports"):
        resume(tmp_path / "cut")
    resume(tmp_path / "cut", progress=False, allow_imports=True)
    assert weights(tmp_path / "cut") == weights(whole.folder)
    for wanted, found in zip(rows_of(whole.folder), rows_of(tmp_path / "cut"), strict=True):
        assert found | {"seconds": 0} == wanted | {"seconds": 0}
    assert agents.load(tmp_path / "cut").traits.mode == "sampled"  # It needs no trust to play.


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The file of `my_idea`, in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Path(shutil.copy(own_algorithms.__file__, tmp_path / "my_idea.py"))
    sys.modules.pop("my_idea", None)


def test_a_run_keeps_its_algorithms_code_and_takes_new_options(module, cli):
    small = "--set ppo.envs=16 --set ppo.rollout_steps=8 --set evaluation.games=0 --device cpu"
    line = f"train republic --algorithm my_idea:Penalised --steps 128 --out run {small}"
    assert cli(f"{line} --set algorithm.options.weight=0.5")[0] == 0
    module.write_text("raise SystemExit('edited')")
    del sys.modules["my_idea"]
    again = "train --resume run --steps 256 --allow-imports --set algorithm.options.weight=0"
    status, _, err = cli(again)
    assert (status, "my_idea.py has changed" in err) == (0, True)
    assert [float(row["size_loss"]) > 0 for row in rows_of(Path("run"))] == [True, False]
    assert json.loads(Path("run/run.json").read_text())["algorithm"] == "my_idea:Penalised"
    status, _, err = cli("train --resume run --allow-imports --set algorithm=ppo")
    assert (status, "algorithm cannot be changed" in err) == (2, True)


def test_a_class_that_is_older_than_its_file_is_refused(module):
    stale = importlib.import_module("my_idea")
    module.write_text(module.read_text().replace("weight=0.01", "weight=10.0"))
    with pytest.raises(InputError, match="not what its file now defines"):
        run("run", stale.Penalised)


@pytest.mark.parametrize(
    "text",
    [
        '[algorithm]\nclass = "my_idea:Penalised"',
        'algorithm = "my_idea:Penalised"',
        '[algorithm]\nclass = "imitation"\noptions = { Teacher = "my_idea:Penalised" }',
        '[algorithm]\n"options.teacher" = "my_idea:Penalised"',
        'network = "my_idea:Penalised"',
    ],
)
@pytest.mark.parametrize("command", ["train", "sweep"])
def test_a_file_runs_no_class_unasked(text, command, module, cli):
    module.write_text("open('ran', 'w')")
    Path("shared.toml").write_text(f'game = "republic"\n{text}')
    status, _, err = cli(f"{command} shared.toml --set steps=1")
    assert (status, Path("ran").exists()) == (2, False)
    assert "--allow-imports" in err or "PPO has no options" in err


def test_a_sweep_compares_its_options_with_stock_ppo_and_follows_its_code(module):
    cases = [{"algorithm": "ppo"}, {"algorithm.options.weight": 0.0}, {"name": "own"}]
    config = TINY | {"game": "republic", "steps": 128, "seeds": 1, "cases": cases}
    config["algorithm"] = {"class": "my_idea:Penalised", "options": {"weight": 1.0}}
    settings = {"evaluation.anchor_games": 4}
    result = sweep(config, out="out", settings=settings, progress=False)
    stock, none, some = (weights(Path("out", x["runs"][0]["folder"])) for x in result.cases)
    assert stock == none != some
    module.write_text(module.read_text().replace("square()", "abs()"))
    del sys.modules["my_idea"]
    sweep(config, out="out", settings=settings, progress=False)
    assert len(list(Path("out/runs").iterdir())) == 5
    with pytest.raises(InputError, match=r"case algorithm.options.wieght=1.*did you mean 'weight'"):
        sweep(config | {"cases": [{"algorithm.options.wieght": 1}]}, out="other")
    assert not Path("other").exists()


def test_an_exploiter_learns_by_the_rule_and_the_settings_that_it_is_given(tmp_path):
    given = {"method": "train", "steps": 1, "games": 8, "progress": False}
    settings = {"ppo": TINY["ppo"], "evaluation.anchor_games": 4}
    found = exploit("republic", "greedy", out=tmp_path, algorithm="mmd", settings=settings, **given)
    assert (found.steps, "magnet_loss" in rows_of(tmp_path)[0]) == (128, True)
    cloning = {"algorithm.options.teacher": "greedy"}
    with pytest.raises(InputError, match="it is no exploiter"):
        exploit("republic", "greedy", algorithm="imitation", settings=cloning, **given)
    for key in ("opponents.random", "evaluation.opponent", "seed"):
        with pytest.raises(InputError, match="exploit's own arguments decide it"):
            exploit("republic", "greedy", settings={key: 1}, **given)


def test_mmd_is_drawn_to_its_magnet_and_to_the_policy_that_played():
    options = {"class": "mmd", "options": {"proximity": 3.0}}
    trainer = trainer_for(options, {"ppo": {"learning_rate": 0.05, "epochs": 3, "entropy": 0.2}})
    trainer.iterate(0)
    played_with = copy.deepcopy(trainer.network)
    trainer.iterate(0)
    batch = next(trainer.model.minibatches())
    terms = trainer.model.loss(batch)
    now = Categorical(logits=batch.logits)
    magnet = Categorical(probs=batch.legal.float())
    old = Categorical(logits=batch.logits_of(played_with))
    assert terms.keys() == {"policy", "value", "magnet", "proximity"}
    for name, weight, other in (("magnet", 0.2, magnet), ("proximity", 3, old)):
        wanted = weight * kl_divergence(now, other).mean().item()
        assert terms[name].item() == pytest.approx(wanted, rel=1e-2) != 0


def mistaken(loss):
    return type("Mistaken", (PPO,), {"loss": loss, "__module__": __name__})


def with_term(term):
    return mistaken(lambda self, batch: PPO.loss(self, batch) | {"mine": term(batch)})


class Lazy(PPO):
    def train(self):
        self.late = nn.Linear(1, 1)


class Forgetful(PPO):
    def __init__(self, *args, **kwargs):
        pass


class Strict(PPO):
    def __init__(self, run, weight=1):
        super().__init__(run)


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        (with_term(lambda batch: batch.values), {}, r"'mine' must be a scalar, not of shape \(64,"),
        (with_term(lambda batch: 0.5), {}, "'mine' must be a scalar tensor, not 0.5"),
        (with_term(lambda batch: batch.values.mean() * torch.nan), {}, "'mine' of the loss is NaN"),
        (with_term(lambda batch: (0 * batch.values).sqrt().sum()), {}, "gradient of the loss"),
        (with_term(lambda batch: batch.logits @ batch.values), {}, "RuntimeError: size mismatch"),
        (with_term(lambda batch: batch.secrets), {}, "needs_secrets = True"),
        (mistaken(lambda self, batch: batch.values.sum()), {}, "a dict of named terms"),
        (Lazy, {}, "self.late has come or gone"),
        (Forgetful, {}, r"must call super\(\).__init__"),
        (Penalised, {"wieght": 1}, "did you mean 'weight'"),
        (Strict, {"wieght": 1}, "did you mean 'weight'"),
        ("ppo", {"weight": 1}, "PPO has no options"),
        ("mmd", {"proximity": "high"}, "proximity must be a number"),
        ("mdd", {}, "did you mean 'mmd'"),
        (MaskablePPO, {}, r"not a subclass of hiddenranks\.train\.PPO"),
        (print, {}, "must be a subclass of PPO or its name"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(algorithm, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run(tmp_path / "run", algorithm, settings={"algorithm.options": options})
    assert not list(tmp_path.iterdir())


def test_the_command_shows_the_users_own_lines_and_none_of_ours(module, cli):
    module.write_text(module.read_text().replace("batch.legal", "batch.leagl"))
    status, _, err = cli("train republic --algorithm my_idea:Penalised --out run")
    assert status == 2
    assert "AttributeError" in err
    assert err.count('File "') == err.count('my_idea.py", line') == 1
    assert "batch.leagl" in err
    assert not Path("run").exists()


def test_a_later_mistake_keeps_the_checkpoint(tmp_path):
    class Late(PPO):
        def loss(self, batch):
            assert self.num_timesteps < 256
            return super().loss(batch)

    with pytest.raises(AgentError, match="Late raised AssertionError") as raised:
        run(tmp_path, Late)
    assert isinstance(raised.value.__cause__, AssertionError)
    assert read_weights(tmp_path).design.name == "scorer"


def test_ppo_is_no_model_to_build_by_hand():
    with pytest.raises(InputError, match="give its class to train"):
        PPO("MultiInputPolicy", junqi_v0.env())
