import csv
import json
import signal

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.agents.networks.weights import read_weights
from hiddenranks.envs import AgentError, InputError, records, republic_v0
from hiddenranks.envs.encoder import Encoder, unstack
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate
from hiddenranks.train import imitate, learn_beliefs, resume, sweep, train
from hiddenranks.train.algorithms.imitation import recorded as recorded_teachers
from hiddenranks.train.algorithms.imitation.demonstrations import Demonstrations
from hiddenranks.train.algorithms.imitation.recorded import RecordedTeacher
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.trainer import Trainer
from planning import in_threads, trainer_of
from playing import same

pytestmark = pytest.mark.usefixtures("one_thread")


def teacher_of(path):
    return RecordedTeacher(make_game("republic"), path, None, 10)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "games"
    evaluate("republic", "heuristic", "random", 240, rules={"num_players": 3}, record=path)
    return path


@pytest.mark.parametrize(("source", "network"), [("pretrained", None), ("heuristic", "recurrent")])
def test_a_clone_agrees_with_its_source_and_plays_like_it(source, network, tmp_path):
    result = imitate(
        "republic", source, network=network, steps=40_000, out=tmp_path, progress=False
    )
    assert result.chance < 0.25 < 0.55 < result.agreement < 1
    assert 2000 < result.held_out < 5000
    assert evaluate("republic", tmp_path, "greedy", 400).score > 0.2
    assert json.loads((tmp_path / "imitation.json").read_text())["agreement"] == result.agreement


def test_a_record_file_teaches_one_players_seats(recorded, cli):
    found = {}
    for player in ("heuristic", "random"):
        status, out, _ = cli(f"imitate republic {recorded} --player {player} --steps 2e4 --json")
        found[player] = json.loads(out)
    assert status == 0
    assert found["heuristic"]["agreement"] > 0.55
    assert found["random"]["agreement"] == pytest.approx(found["random"]["chance"], abs=0.08)


def test_no_game_is_on_both_sides_even_if_the_file_holds_it_twice(recorded, tmp_path):
    (tmp_path / "twice").write_bytes(2 * recorded.read_bytes())
    teacher = teacher_of(tmp_path / "twice")
    held, taught = (
        {tuple(each.actions) for each in teacher.one_pass(side)} for side in (True, False)
    )
    assert not held & taught
    assert len(held) + len(taught) == 240
    assert 12 < len(held) < 48


def test_the_examples_are_each_seats_real_decisions_in_order(recorded):
    game = make_game("republic")
    record = next(records.read(recorded))
    found = Demonstrations(game, teacher_of(recorded).games(np.arange(2), None, held_out=True))
    for seat in range(3):
        steps = [
            x for x in record.steps() if x.seat == seat and x.observation["action_mask"].sum() > 1
        ]
        assert found.lengths[seat] == len(steps)
        decisions = found.firsts[seat] + np.arange(len(steps))
        examples = found.examples(decisions, Encoder(game, "planes"))
        for number, step in enumerate(steps):
            assert same(unstack(examples.observation, number), step.observation)
            assert examples.targets[number].argmax() == step.action
            assert examples.returns[number] == step.reward
    order = found.shuffled(np.random.default_rng(0), in_sequence=True)
    assert sorted(order) == list(range(len(found))) != order.tolist()
    assert ((np.diff(order) == 1) | np.isin(order[1:], found.firsts)).all()


def test_a_files_games_are_numbered_on_through_its_passes(recorded, monkeypatch):
    monkeypatch.setattr(recorded_teachers, "_MOST_CACHED", 5)
    every = [each.actions for each in teacher_of(recorded).one_pass(held_out=False)]
    numbers = np.array([3, 9, len(every) + 2, len(every) + 8, 2 * len(every) + 7])
    found = teacher_of(recorded).games(numbers, None)
    assert [each.actions for each in found] == [every[at] for at in (3, 9, 2, 8, 7)]


def interrupt_at(monkeypatch, steps):
    iterate = Trainer.iterate

    def interrupted(self, progress):
        if self.steps >= steps:
            signal.raise_signal(signal.SIGINT)
        return iterate(self, progress)

    monkeypatch.setattr(Trainer, "iterate", interrupted)


@pytest.mark.parametrize(
    ("source", "network"), [("greedy", None), ("pretrained", "recurrent"), (None, None)]
)
def test_an_interrupted_imitation_resumes_to_the_very_same_clone(
    source, network, recorded, tmp_path, monkeypatch
):
    small = {"algorithm.options.batch_size": 16}  # So that it stops in the middle of a round.
    given = {"steps": 1600, "network": network, "settings": small, "progress": False}
    whole = imitate("republic", source or recorded, out=tmp_path / "whole", **given)
    with monkeypatch.context() as patch:
        interrupt_at(patch, 300)
        with pytest.raises(KeyboardInterrupt, match="carry on with --resume"):
            imitate("republic", source or recorded, out=tmp_path / "cut", **given)
    assert agents.load(tmp_path / "cut").traits.mode == "sampled"
    found = resume(tmp_path / "cut", progress=False)
    assert (found.steps, found.test["agreement"]) == (1600, whole.agreement)
    one, other = ((tmp_path / x / "weights.safetensors").read_bytes() for x in ("whole", "cut"))
    assert one == other
    assert json.loads((tmp_path / "cut/imitation.json").read_text())["steps"] == 1600


def test_interrupted_beliefs_resume_to_the_very_same_file(tmp_path, monkeypatch, cli):
    line = "beliefs republic greedy --games 24 --set algorithm.options.games_per_round=8 --json"
    whole = json.loads(cli(f"{line} --out whole")[1])
    with monkeypatch.context() as patch:
        interrupt_at(patch, 8)
        assert cli(f"{line} --out cut")[0] == 130
    status, out, _ = cli("train --resume cut")
    assert (status, f"log-loss: {whole['log_loss']:.3f}" in out) == (0, True)
    one, other = ((tmp_path / x / "beliefs.safetensors").read_bytes() for x in ("whole", "cut"))
    assert one == other
    rows = csv.DictReader((tmp_path / "cut/metrics.csv").read_text().splitlines())
    assert [row["steps"] for row in rows] == ["8", "16", "24"]
    agents.Beliefs(tmp_path / "cut").check_game(make_game("republic"))


@pytest.mark.parametrize("name", ["imitation", "beliefs"])
def test_workers_play_their_own_games_and_keep_one_network(name):
    algorithm = {"class": name, "options": {"teacher": "greedy", "batch_size": 64}}
    changes = {"algorithm": algorithm, "workers": 2, "steps": 200, "device": "cpu"}
    recipe = load_recipe("republic", [changes], False)
    trainers, _ = in_threads(recipe, lambda leader: leader.iterate(0) and leader.tensors())
    alone = trainer_of(load_recipe("republic", [changes, {"workers": 1}], False))
    alone.begin()
    alone.iterate(0)
    leader, follower, single = (list(x.network.parameters())[-1] for x in (*trainers, alone))
    assert trainers[0].steps == trainers[1].steps > 0
    assert leader.grad.equal(follower.grad)
    assert leader.equal(follower)
    assert not leader.equal(single)


class Counting(agents.Lookahead):
    decisions = 0

    def search(self, games):
        self.decisions += len(games)
        return super().search(games)


def test_the_budget_bounds_a_searchs_work_with_the_held_out_games(game, tmp_path):
    teacher = Counting("pretrained", worlds=1, depth=1, candidates=2)
    small = {"algorithm.options.batch_size": 32}
    imitate(game, teacher, steps=96, out=tmp_path, settings=small, progress=False)
    assert 96 <= teacher.decisions <= 2 * 96
    again = {"algorithm.options.teacher": teacher}
    assert resume(tmp_path, steps=128, settings=again, progress=False).steps == 128
    assert read_weights(tmp_path).reward == teacher.reward_in(make_game(game))


class Opinionated:
    """It plays the first legal action, while its policy is uniform and its value 0.7."""

    def act_batch(self, games):
        return games.observe()["action_mask"].argmax(axis=1)

    def policy(self, games):
        masks = games.observe()["action_mask"]
        return masks / masks.sum(axis=1, keepdims=True)

    def value(self, games):
        return np.full(len(games), 0.7)


class Searching(agents.Lookahead):
    def search(self, games):
        found = super().search(games)
        return found._replace(policy=Opinionated().policy(games), value=Opinionated().value(games))


@pytest.mark.parametrize("teacher", [Opinionated, lambda: Searching("pretrained", candidates=1)])
def test_a_teachers_whole_policy_and_its_values_are_learned(teacher, tmp_path):
    quick = {"algorithm.options": {"batch_size": 16, "warm_up_updates": 1, "learning_rate": 0.01}}
    imitate("republic", teacher(), steps=1200, out=tmp_path, settings=quick, progress=False)
    games = republic_v0.batch(50, seed=1)
    clone = agents.load(tmp_path)
    assert clone.value(games) == pytest.approx(0.7, abs=0.1)
    assert clone.policy(games) == pytest.approx(Opinionated().policy(games), abs=0.02)


def test_a_teacher_whose_policy_is_not_legal_is_named(tmp_path):
    class Careless(Opinionated):
        def policy(self, games):
            return np.full((len(games), 384), 1 / 384)

    with pytest.raises(AgentError, match=r"Careless: .* probabilities of legal actions"):
        imitate("republic", Careless(), steps=1, out=tmp_path, progress=False)


def test_imitation_is_a_recipe_that_repeats_and_sweeps(tmp_path):
    clone = imitate("republic", "greedy", steps=512, out=tmp_path / "a", progress=False).folder
    again = train(clone / "config.toml", out=tmp_path / "b", progress=False)
    assert (again.folder / "weights.safetensors").read_bytes() == (
        clone / "weights.safetensors"
    ).read_bytes()
    assert len(again.to_frame()) == 1
    config = {"game": "republic", "steps": 256, "seeds": 1, "algorithm": "imitation"}
    config |= {"grid": {"algorithm.options.teacher": ["greedy", "random"]}}
    small = {"evaluation": {"games": 8, "anchor_games": 8}}
    assert len(sweep(config | small, out=tmp_path / "c", progress=False).cases) == 2


def test_settings_that_mean_nothing_to_a_supervised_run_are_not_passed_over(tmp_path):
    with pytest.warns(UserWarning, match="the setting ppo is ignored"):
        learn_beliefs("republic", "greedy", folder=tmp_path, games=8, settings={"ppo.epochs": 2})
    with pytest.raises(InputError, match="teacher cannot be set here"):
        imitate("republic", "greedy", settings={"algorithm.options.teacher": "random"})
    three = {"folder": tmp_path / "three", "games": 8, "settings": {"rules.num_players": 3}}
    recipe = load_recipe(
        learn_beliefs("republic", "greedy", **three).folder / "config.toml", [], False
    )
    assert [each.game.num_seats for each in recipe.allotments()] == [3]
    with pytest.raises(InputError, match="did you mean 'batch_size'"):
        imitate("republic", "greedy", settings={"algorithm.options.batchsize": 2})


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("junqi", 9, "holds no games of junqi"),
        ("republic", 1, "needs more games"),
        ("republic", 0, "no games"),
    ],
)
def test_a_file_with_too_few_games_is_refused(name, lines, message, recorded, tmp_path):
    (tmp_path / "few").write_text("".join(recorded.read_text().splitlines(True)[:lines]))
    with pytest.raises(InputError, match=message):
        imitate(name, tmp_path / "few", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


class Crash:
    def act_batch(self, games):
        raise RuntimeError("no key")


def test_a_player_that_never_chose_is_refused_and_its_rival_still_teaches(tmp_path):
    evaluate("republic", Crash(), "greedy", 40, on_error="forfeit", record=tmp_path / "games")
    given = {"steps": 256, "out": tmp_path / "clone", "progress": False}
    with pytest.raises(InputError, match="in which Crash had a choice"):
        imitate("republic", tmp_path / "games", player="Crash", **given)
    assert imitate("republic", tmp_path / "games", player="greedy", **given).held_out > 0


def test_a_file_that_is_emptied_midway_ends_the_demonstrations(recorded, tmp_path):
    (tmp_path / "games").write_bytes(recorded.read_bytes())
    teacher = teacher_of(tmp_path / "games")
    (tmp_path / "games").write_text("")
    with pytest.raises(InputError, match="needs more games"):
        teacher.games(np.arange(1), None)
