import itertools
import json
import signal

import pytest

from hiddenranks import agents
from hiddenranks.envs import InputError, records
from hiddenranks.envs.encoder import Encoder, unstack
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate
from hiddenranks.train import imitate
from hiddenranks.train.algorithms.imitation import api
from hiddenranks.train.algorithms.imitation.learner import Learner
from hiddenranks.train.algorithms.imitation.shuffle_buffer import ShuffleBuffer
from hiddenranks.train.algorithms.imitation.teachers import RecordedTeacher
from playing import same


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
    assert result.held_out > 10_000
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
    teacher = RecordedTeacher(make_game("republic"), tmp_path / "twice", None)
    held, taught = (
        {tuple(each.actions) for each in teacher.demonstrations(side)} for side in (True, False)
    )
    assert not held & taught
    assert len(held) + len(taught) == 240
    assert 12 < len(held) < 48


def test_a_lane_shows_a_seats_real_decisions_in_order(recorded):
    game = make_game("republic")
    record = next(records.read(recorded))
    three = itertools.islice(RecordedTeacher(game, recorded, None).demonstrations(True), 3)
    buffer = ShuffleBuffer(game, Encoder(game, "planes"), three, teacher_network=None, lanes=1)
    for seat in range(3):
        steps = [
            x for x in record.steps() if x.seat == seat and x.observation["action_mask"].sum() > 1
        ]
        for number, step in enumerate(steps):
            examples = buffer.next_examples()
            assert same(unstack(examples.observation, 0), step.observation)
            assert examples.targets[0].argmax() == step.action
            assert examples.returns[0] == step.reward
            assert examples.starts[0] == (number == 0)
    assert not len(buffer.active)


def test_the_same_seed_and_steps_give_the_same_clone(game, tmp_path, monkeypatch):
    monkeypatch.setattr(
        api, "IMITATION", api.IMITATION.model_copy(update={"held_out_decisions": 1})
    )
    a, b = (
        imitate(game, "greedy", steps=512, out=tmp_path / x, progress=False).folder for x in "ab"
    )
    assert (a / "weights.safetensors").read_bytes() == (b / "weights.safetensors").read_bytes()


def test_ctrl_c_keeps_the_clone(tmp_path, monkeypatch):
    update = Learner.update
    monkeypatch.setattr(
        Learner, "update", lambda *x: signal.raise_signal(signal.SIGINT) or update(*x)
    )
    with pytest.raises(KeyboardInterrupt, match="carry on with --init"):
        imitate("republic", "greedy", out=tmp_path, progress=False)
    assert agents.load(tmp_path).traits.mode == "sampled"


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
    teacher = RecordedTeacher(make_game("republic"), tmp_path / "games", None)
    (tmp_path / "games").write_text("")
    with pytest.raises(InputError, match="needs more games"):
        next(teacher.endless_demonstrations())
