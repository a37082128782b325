"""A game that is only registered gets all that ours get."""

import io

import numpy as np
import pytest
from pettingzoo.test import api_test

from hiddenranks import agents
from hiddenranks._play.registry import PRESENTERS
from hiddenranks.agents.registry import AGENTS
from hiddenranks.envs import Batch, InputError, SingleSeatEnv, records
from hiddenranks.envs.registry import GAMES, make_game
from hiddenranks.eval import evaluate, tournament
from hiddenranks.train import exploit, resume, sweep, train


@pytest.fixture
def kuhn():
    import kuhn

    kuhn.register()
    yield kuhn
    for registry in (GAMES, AGENTS, PRESENTERS):
        registry.pop("kuhn", None)


def test_each_of_our_games_has_all_three_descriptions():
    assert list(GAMES) == list(AGENTS) == list(PRESENTERS) == [make_game(x).name for x in GAMES]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("observation", ["planes", "features"])
def test_it_is_a_pettingzoo_environment(kuhn, observation):
    api_test(kuhn.game.env(observation), 30)
    env = kuhn.game.env(observation, "ansi")
    env.reset(options={"cards": [0, 2]})
    env.step(0)
    assert (env.render(), env.render("referee")) == ("king: pass", "jack against king: pass")
    assert env.observe("player_0")["action_mask"].tolist() == [0, 0]
    assert env.observe("player_1")["action_mask"].tolist() == [1, 1]
    worlds = {tuple(env.resample("player_1", seed).snapshot()["cards"]) for seed in range(20)}
    assert worlds == {(0, 2), (1, 2)}
    with pytest.raises(InputError, match="choose from: cards"):
        env.reset(options={"deck": []})


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_plays_it(kuhn, threads):
    games = Batch(make_game("kuhn"), 600, seed=0, threads=threads)
    cards = games.observe()["observation"][:, :3].argmax(axis=1)
    assert games.observe()["action_mask"].all()
    assert not games.step(np.ones(600, int))[1].any()
    theirs = games.observe()["observation"][:, :3].argmax(axis=1)
    rewards, done = games.step(np.ones(600, int))
    assert done.all()
    assert rewards[:, 0].tolist() == np.sign(cards - theirs).tolist() == (-rewards[:, 1]).tolist()


@pytest.mark.parametrize("actions", [1, 2, 63, 64, 65, 383, 384])
def test_a_mask_of_any_length_is_written_whole_and_nothing_beside_it(kuhn, actions):
    game, legal = make_game("kuhn"), np.random.default_rng(actions).random(384) < 0.5
    legal[actions:] = False
    states, room = game.new_states(1), np.full(600, 7, np.int8)
    states["legal"], states["actor"] = np.packbits(legal, bitorder="little").view("<i8"), 0
    game.loops.planes_one(states, 0, np.empty(7, np.uint8), room[100 : 100 + actions])
    assert room.tolist() == [7] * 100 + legal[:actions].tolist() + [7] * (500 - actions)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((2, 385), "number of actions must be a whole number from 1 to 384, not 385"),
        ((2, 0), "number of actions"),
        ((1, 2), "number of seats"),
        ((3, 2), "number of seats must be a whole number from 2 to 2"),  # Its state holds two.
    ],
)
def test_a_game_past_the_limits_is_refused(kuhn, monkeypatch, sizes, message):
    monkeypatch.setattr(kuhn.Kuhn, "sizes", lambda self: sizes)
    with pytest.raises(InputError, match=message):
        make_game("kuhn")


def test_seven_seats_are_refused_even_with_room_for_them(kuhn, monkeypatch):
    monkeypatch.setattr(kuhn.Kuhn, "sizes", lambda self: (7, 2))
    monkeypatch.setattr(kuhn.Kuhn, "state_dtype", np.dtype([("seats", np.int8, 8)]))
    with pytest.raises(InputError, match="from 2 to 6, not 7"):
        make_game("kuhn")


def test_it_is_offered_only_the_agents_that_it_has(kuhn):
    assert agents.names("Kuhn") == ["random", "greedy", "timid"]
    assert agents.names()[-6:] == ["timid", "search", "pretrained", "expert", "champion", "master"]
    for name in ("search", "search:8", "pretrained", "expert", "champion", "master", "heuristic"):
        with pytest.raises(InputError, match="only republic and junqi; for kuhn choose from: ran"):
            evaluate("kuhn", name, "greedy", 2)
    with pytest.raises(InputError, match="'timid' plays only kuhn"):
        evaluate("republic", "timid", "greedy", 4)
    with pytest.raises(InputError, match="kuhn has no recipe for an exploiter"):
        exploit("kuhn", "greedy")


def test_one_seat_plays_it_among_opponents(kuhn):
    env = SingleSeatEnv("kuhn", agents.load("timid"), seat=0, render_mode="rgb_array")
    env.reset(seed=0, options={"cards": [0, 1]})
    assert env.render().shape == (8, 8, 3)
    assert env.step(1)[1:3] == (1.0, True)


def test_training_finds_the_best_response(kuhn, tmp_path):
    """`timid` folds to any bet unless it holds the king, so two games in three can be won."""
    result = train("kuhn", out=tmp_path, progress=False)
    assert result.evaluation.score == pytest.approx(2 / 3, abs=0.01)
    assert evaluate("kuhn", "random", "timid", 600).score < 0.62
    assert resume(tmp_path, steps=4352, progress=False).evaluation.score > 0.65
    searcher = agents.Lookahead(tmp_path, 16, rival="timid")
    assert evaluate("kuhn", searcher, "timid", 200).score > 0.6


@pytest.mark.parametrize("workers", [1, 2])
def test_a_tournament_rates_it_and_its_records_replay(kuhn, tmp_path, workers):
    path, field = tmp_path / "games.jsonl", ["timid", "greedy"]
    result = tournament("kuhn", field, 600, workers=workers, out=tmp_path / "out", record=path)
    assert result.matrix["greedy"]["timid"] == pytest.approx(2 / 3, abs=0.05)
    assert "Kuhn tournament" in (tmp_path / "out" / "report.html").read_text()
    games = list(records.read(path))
    assert len(games) == 600
    for record in games:
        timid = record.agents.index("timid")
        assert record.rewards[timid] == (1 if record.start["cards"][timid] == 2 else -1)
    assert [step.action for step in games[0].steps("features")] == games[0].actions


def test_a_sweep_varies_its_rules(kuhn, tmp_path):
    config = {"game": "kuhn", "grid": {"first": [0, 1]}, "play": {"agents": ["random"]}}
    one, other = sweep(config, out=tmp_path, progress=False).cases
    assert one["seats"][0]["share"] > 0.53 > 0.47 > other["seats"][0]["share"]


def test_a_person_plays_it_and_looks_back(kuhn, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nraise\nPASS\npass\n"))
    status, out, _ = cli("play kuhn --terminal --record games.jsonl")
    assert status == 0
    for words in ("human, greedy", "No: 'pretrained' plays only", "unknown action", "You folded."):
        assert words in out
    assert "Player 0 folded.\n  Player 1 won." in cli("replay games.jsonl")[1]
