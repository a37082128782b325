"""Training users' networks, and the reference ones."""

import copy
import json
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

import own_networks
from hiddenranks import agents
from hiddenranks._play.registry import PRESENTERS
from hiddenranks.agents.networks import runner
from hiddenranks.agents.networks.scorer import Scorer
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.agents.registry import AGENTS
from hiddenranks.envs import DivergenceError, InputError
from hiddenranks.envs.registry import GAMES
from hiddenranks.eval import evaluate
from hiddenranks.train import exploit, resume, sweep, train
from hiddenranks.train.algorithms.ppo import network as collector
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.runs import loop
from hiddenranks.train.trainer import Trainer
from own_networks import Awkward, Flat, Remembering, built
from planning import trainer_of
from playing import TINY, started

pytestmark = pytest.mark.usefixtures("one_thread")

QUIET = TINY | {"evaluation": {"games": 4, "anchors": []}}


class TorchScorer(Scorer):
    """Not our own class, so it gets no kernels."""


def run(recipe, out, steps=256, **options):
    settings = QUIET | options.pop("settings", {})
    return train(recipe, steps=steps, out=out, settings=settings, progress=False, **options)


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def trainer_for(recipe, network, *changes):
    trainer = trainer_of(
        load_recipe(recipe, [QUIET, {"network": {"class": network}}, *changes], True)
    )
    trainer.begin()
    return trainer


def flat(network):
    return torch.cat([each.detach().flatten() for each in network.parameters()])


@pytest.mark.parametrize(("all_seats", "share"), [(False, 1), (True, 1), (True, 0.25)])
def test_any_network_learns_what_the_compiled_scorer_does(game, all_seats, share, monkeypatch):
    """That one is held to `MaskablePPO` itself. Here a minibatch also comes in several pieces."""
    ppo = {
        "ppo": {
            "envs": 16,
            "batch_size": 128,
            "epochs": 3,
            "negligible": 0,
            "kl": 0.1,
            "learning_rate": 0.01,
            "advantage_filter": share,
        }
    }
    ppo["network"] = {"hidden": [32, 32], "value_hidden": [64, 64]}
    ppo["league"] = {"current": 10 * all_seats, "all_seats": all_seats}
    monkeypatch.setitem(sys.modules, "scorers", sys.modules[__name__])
    monkeypatch.setattr(runner, "_MOST", 48)
    packed = trainer_for(game, "scorer", ppo)
    general = trainer_for(game, "scorers:TorchScorer", ppo)
    start = flat(packed.network)
    played = []
    step = packed.env.step
    assert torch.equal(start, flat(general.network))
    packed.env.step = lambda actions: played.append(actions) or step(actions)
    wanted = packed.iterate(0)

    def as_played(logits, legal, keys, top, actions, log_probs):
        masks = np.unpackbits(
            legal.view(np.uint8), axis=1, count=logits.shape[1], bitorder="little"
        )
        actions[:] = played.pop(0) if played else masks.argmax(1)
        log_probs[:] = torch.tensor(np.where(masks, logits, -np.inf)).log_softmax(1)[
            range(16), actions
        ]

    monkeypatch.setattr(collector, "sample_legal", as_played)
    assert general.iterate(0) == pytest.approx(wanted, abs=1e-4)
    assert (flat(packed.network) - start).abs().max() > 0.01
    assert torch.allclose(flat(general.network), flat(packed.network), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "network", "options"),
    [
        ("junqi", "conv", {"width": 4}),
        ("junqi", "relational", {"width": 4}),
        ("junqi", "recurrent", {"width": 4}),
        ("republic", "own_networks:Remembering", {}),
    ],
)
@pytest.mark.parametrize("all_seats", [False, True])
def test_the_update_sees_each_decision_as_the_rollout_did(name, network, options, all_seats):
    """On every board of a league, with memory that runs across rollouts and not across games."""
    changes = {
        "ppo": {
            "learning_rate": 1e-12,
            "final_learning_rate": 0,
            "rollout_steps": 6,
            "batch_size": 32,
        },
        "league": {"all_seats": all_seats},
        "network": {"options": options},
    }
    trainer = trainer_for(f"{name}-league", network, changes)
    games = 0
    for _ in range(4):
        measured = trainer.iterate(0)
        assert measured["approx_kl"] == pytest.approx(0, abs=1e-7)
        assert measured["entropy"] > 0.5
        games += measured["games"]
    assert games or all_seats or name == "junqi"


def test_dropout_and_batch_norm_leave_the_ratio_at_one_and_the_statistics_still_learn():
    still = {"ppo": {"learning_rate": 1e-12, "final_learning_rate": 0}}
    trainer = trainer_for("republic", "own_networks:Awkward", still)
    for _ in range(40):
        assert trainer.iterate(0)["approx_kl"] == pytest.approx(0, abs=1e-7)
    seen = next(trainer.model.minibatches()).observation
    normalised = trainer.network.norm(trainer.network.features(seen))
    assert normalised.mean().abs() < 0.2
    assert 0.7 < normalised.std() < 1.3


class Scribbling(Remembering):
    """It plays as `Remembering` does, and then writes over all that it was given."""

    def forward(self, observation, memory):
        outputs = super().forward({key: each + 0 for key, each in observation.items()}, memory + 0)
        for each in (*observation.values(), memory):
            each.zero_()
        return outputs


@pytest.mark.parametrize("algorithm", ["ppo", {"class": "imitation", "options.teacher": "greedy"}])
def test_a_network_that_changes_its_inputs_in_place_learns_the_same(algorithm):
    found = []
    for network in (Remembering, Scribbling):
        trainer = trainer_for("republic", network, {"algorithm": algorithm})
        found.append((trainer.iterate(0), flat(trainer.network).tolist()))
    assert found[0] == found[1]


def test_the_learners_memory_counts_its_own_decisions():
    trainer = trainer_for("republic-league", "own_networks:Counting")
    for _ in range(4):
        trainer.iterate(0)
        assert np.array_equal(trainer.collector.memory[:, 0, 0], trainer.env.lengths)
    assert trainer.env.lengths.min() < 32  # Some game has ended, and so wiped its memory.


@pytest.fixture
def recall():
    import recall

    recall.register()
    yield
    for registry in (GAMES, AGENTS, PRESENTERS):
        for name in ("recall", "kuhn"):
            registry.pop(name, None)


@pytest.mark.usefixtures("recall")
def test_only_a_network_with_memory_solves_a_task_that_needs_it(tmp_path):
    """`greedy` always names the queen. Against it a guess scores 50%, and the truth 75%."""
    settings = {
        "opponents": {"greedy": 1},
        "ppo": {
            "envs": 64,
            "rollout_steps": 8,
            "batch_size": 128,
            "learning_rate": 0.02,
            "gae_lambda": 1.0,
        },
    }
    without, with_memory = (
        run("recall", tmp_path / kind.__name__, 20_000, network=kind, settings=settings).folder
        for kind in (Flat, Remembering)
    )
    without, with_memory = (
        evaluate("recall", each, "greedy", 2000, deterministic=True, allow_imports=True)
        for each in (without, with_memory)
    )
    assert without.low < 0.5 < without.high < 0.55
    assert with_memory.score > 0.72


@pytest.mark.parametrize(
    ("network", "critic", "optimizer"),
    [
        (Awkward, None, "adam"),
        (Remembering, "state", "soap"),
        ("scorer", "state", "adam"),
        ("scorer", None, "soap"),
    ],
)
def test_an_interrupted_run_resumes_to_the_very_same_weights(
    network, critic, optimizer, tmp_path, monkeypatch
):
    settings = {"network": {"critic": critic}, "ppo": TINY["ppo"] | {"optimizer": optimizer}}
    options = {"network": network, "settings": settings}
    whole = run("republic", tmp_path / "whole", 512, **options)
    iterate = Trainer.iterate

    def interrupted(self, progress):
        if self.steps == 128:
            signal.raise_signal(signal.SIGINT)
        return iterate(self, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="at step 256"):  # noqa: PT012
        patch.setattr(Trainer, "iterate", interrupted)
        run("republic", tmp_path / "cut", 512, **options)
    resume(tmp_path / "cut", progress=False, allow_imports=True)
    assert weights(tmp_path / "cut") == weights(whole.folder)


def test_a_league_of_a_users_network_keeps_its_snapshots(tmp_path):
    settings = {"league": {"snapshot_every": 128, "size": 3}}
    folder = run("republic-league", tmp_path, network=Remembering, settings=settings).folder
    with pytest.raises(InputError, match=r"own_networks:Remembering.*--allow-imports"):
        resume(folder)
    resume(folder, steps=384, progress=False, allow_imports=True)
    assert len(json.loads((folder / "run.json").read_text())["league"]) == 3
    trainer = trainer_for("republic-league", "own_networks:Flat", settings)
    start = flat(trainer.network)
    trainer.iterate(0)
    first, second = (flat(each.network()) for each in trainer.league._snapshots[:2])
    assert torch.equal(first, start)
    assert torch.equal(second, flat(trainer.network))
    assert torch.equal(second, flat(trainer.league.current.network()))


def test_a_critic_sees_the_state_and_the_policy_does_not(game, monkeypatch):
    keys = set()
    forward = Flat.forward
    monkeypatch.setattr(
        Flat, "forward", lambda self, seen: keys.update(seen) or forward(self, seen)
    )
    trainer = trainer_for(game, "own_networks:Flat", {"network": {"critic": "state"}})
    critic = copy.deepcopy(trainer.model.policy.critic)
    store = trainer.collector.stores[0]
    trainer.iterate(0)
    assert keys == {"observation", "action_mask"}
    assert {each.dtype.itemsize for each in store.observations.values()} == {1}
    values = critic(torch.from_numpy(store.observations["state"][0])).tolist()
    assert trainer.model.rollout_buffer.values[0] == pytest.approx(values, abs=1e-6)
    assert not torch.equal(flat(critic), flat(trainer.model.policy.critic))


def test_nan_stops_a_run_and_keeps_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    heads = Flat.heads
    calls = iter(range(10**6))
    with monkeypatch.context() as patch, pytest.raises(DivergenceError, match="Flat returned NaN"):  # noqa: PT012
        patch.setattr(
            Flat,
            "heads",
            lambda self, x: heads(
                self, x * (torch.nan if next(calls) > 19 and not torch.is_grad_enabled() else 1)
            ),
        )
        run("republic", tmp_path, 1024, network=Flat)
    assert json.loads((tmp_path / "run.json").read_text())["steps"] > 0
    assert resume(tmp_path, progress=False, allow_imports=True).steps == 1024


class Frozen(Flat):
    def forward(self, observation):
        return tuple(each.detach() for each in super().forward(observation))


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        ("junqi-league", {"network": Flat}, r"cannot play the 12 x \d+ board of preset"),
        ("republic", {"network": "conv"}, "it needs a board"),
        ("junqi", {"network": "cards"}, "it needs Republic's cards"),
        ("republic", {"network": "cnv"}, "did you mean 'conv'"),
        ("republic", {"network": "os:getcwd"}, "not a subclass of torch.nn.Module"),
        ("republic", {"network": torch.nn.ReLU()}, "pass it as init"),
        ("republic", {"network": Frozen}, "no parameter that can learn"),
        (
            "republic",
            {"network": Flat, "settings": {"network": {"options": {"widht": 1}}}},
            "widht",
        ),
        ("republic", {"settings": {"network": {"options": {"width": 1}}}}, "give network.hidden"),
        (
            "junqi",
            {"network": "conv", "settings": {"ppo": {"envs": 16384, "rollout_steps": 64}}},
            "would take about",
        ),
        ("republic", {"init": "greedy"}, "imitate clones any agent"),
        ("republic", {"init": "pretrained", "network": "cards"}, "class scorer, not cards"),
    ],
)
def test_a_refused_network_leaves_no_folder(recipe, options, message, tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenranks._common.memory._available", lambda: 4 << 30)
    with pytest.raises(InputError, match=message):
        run(recipe, tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


def test_init_continues_any_networks_weights_under_other_rules(tmp_path):
    still = {"ppo": TINY["ppo"] | {"learning_rate": 1e-9}}
    sizes = {"network": {"options": {"width": 4}}}
    conv = run("junqi", tmp_path / "conv", 128, network="conv", settings=sizes).folder
    module = built(Flat, started("junqi", preset="classic"))
    sources = {
        "pretrained": agents.load("pretrained").network("junqi"),
        conv: agents.load(conv).network(),
        module: module,
    }
    for number, (init, network) in enumerate(sources.items()):
        folder = run(
            "junqi",
            tmp_path / str(number),
            128,
            init=init,
            rules={"preset": "classic"},
            settings=still,
        ).folder
        assert torch.allclose(
            flat(agents.load(folder, allow_imports=True).network()), flat(network), atol=1e-6
        )
    assert tomllib.loads((tmp_path / "1" / "config.toml").read_text())["network"]["options"] == {
        "width": 4
    }
    shutil.rmtree(conv)
    for folder in ("1", "2"):
        assert resume(tmp_path / folder, steps=256, progress=False, allow_imports=True).steps == 256
    with pytest.raises(InputError, match="built for the 12 x 5 board"):
        run("junqi", tmp_path / "wide", init=tmp_path / "2", allow_imports=True)


def test_an_exploiter_and_its_target_may_be_any_networks(tmp_path):
    target = built(Remembering, started("republic"))
    result = exploit(
        "republic", target, method="train", steps=1, games=8, out=tmp_path, network=Flat
    )
    assert (result.evaluation.opponent, read_weights(tmp_path).design.name) == (
        "Remembering",
        "own_networks:Flat",
    )
    with pytest.raises(InputError, match="was given as an object"):
        resume(tmp_path, allow_imports=True)


def test_a_sweep_varies_a_networks_options_on_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(own_networks.__file__, "swept_nets.py")
    config = QUIET | {
        "game": "republic",
        "steps": 128,
        "seeds": 1,
        "network": {"class": "swept_nets:Flat"},
    }
    sweep(
        config | {"grid": {"network.options.width": [3, 4]}}, out="out", workers=2, progress=False
    )
    found = [
        read_weights(each).tensors["hidden.bias"].size for each in tmp_path.glob("out/runs/*/*")
    ]
    assert sorted(found) == [3, 4]


def test_a_scripts_network_loads_later_from_the_runs_own_copy(tmp_path, cli):
    script = tmp_path / "home" / "my_script.py"
    script.parent.mkdir()
    main = "from hiddenranks.train import train\nif __name__ == '__main__':\n"
    main += f"    train('republic', network=Flat, steps=128, out='run', settings={QUIET})"
    script.write_text(f"{Path(own_networks.__file__).read_text()}\n{main}")
    subprocess.run([sys.executable, script], check=True)
    shutil.rmtree(script.parent)
    assert cli("eval republic run greedy --games 4 --allow-imports")[0] == 0
    assert cli("train --resume run --steps 256 --allow-imports")[0] == 0
