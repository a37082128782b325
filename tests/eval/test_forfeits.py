"""A forfeit never pays, and tells nothing about the others."""

import itertools

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks._common import tensor_files
from hiddenranks.envs import records
from hiddenranks.eval import analyse, evaluate, tournament
from hiddenranks.eval.stats.ratings import WHOLE, Deals, rate
from playing import started

FIELD = {name: name for name in ("greedy", "random", "heuristic", "impeacher")}


class Crash:
    def act_batch(self, games):
        raise RuntimeError("boom")


class CrashesInSeatZero:
    def act_batch(self, games):
        return np.where(games.seats == 0, -1, agents.load("heuristic").act_batch(games))


class CrashesLate:
    """It plays on until some rival is bankrupt."""

    def act(self, env):
        if any(env.view(env.agent_selection)["out"]):
            raise RuntimeError("boom")
        return agents.load("greedy").act(env)


def elo(field, games):
    result = tournament("republic", field, games, on_error="forfeit")
    return {row["agent"]: row for row in result.ratings}


def test_no_seat_of_the_forfeiter_has_a_share_anywhere(game, tmp_path):
    file = tmp_path / "games"
    result = evaluate(game, "heuristic", Crash(), 8, on_error="forfeit", record=file)
    assert (result.score, result.wins, result.draws, result.losses) == (1, 8, 0, 0)
    for record in records.read(file):
        assert [x == 1 for x in record.rewards] == [x == "heuristic" for x in record.agents]
        assert list(record.env().rewards.values()) == record.rewards
    table = records.table(file, "games").read_pandas()
    assert (table[table["agent_1"] == "Crash"]["reward_1"] < 0).all()
    scores = {x["agent"]: x["share"] for x in analyse(file).measures if x["measure"] == "score"}
    assert scores == {"Crash": 0, "heuristic": 1}


def test_a_bankrupt_rival_wins_rather_than_the_forfeiter():
    result = evaluate("republic", "random", CrashesLate(), 40, on_error="forfeit")
    assert result.wins >= result.endings["forfeit"] > 30


def test_a_record_of_an_environment_follows_the_names_given():
    env = started("republic", illegal="forfeit")
    env.step(383)
    record = records.GameRecord.of(env, ["mine", "mine", "one", "other"])
    assert record.rewards == pytest.approx([-1 / 3, -1 / 3, 1 / 3, 1 / 3])
    assert records.GameRecord.of(env).rewards == list(env.rewards.values())


def test_one_object_in_both_roles_is_counted_once():
    crash = Crash()
    result = evaluate("republic", crash, crash, 8, on_error="forfeit")
    assert (result.score, [row["games"] for row in result.forfeits]) == (pytest.approx(0.25), [8])


def test_a_tournaments_forfeiter_wins_nothing_with_two_seats():
    rows = elo({"greedy": "greedy", "crash": Crash}, 80)
    assert (rows["crash"]["score"], rows["greedy"]["score"]) == (0, 0.5)
    assert rows["crash"]["high"] < 0


@pytest.mark.parametrize("forfeiter", [Crash, CrashesInSeatZero])
def test_a_forfeiter_leaves_the_other_ratings_within_their_intervals(forfeiter):
    clean, dirty = elo(FIELD, 600), elo(FIELD | {"crash": forfeiter}, 1200)
    for name in FIELD:
        assert dirty[name]["low"] <= clean[name]["high"]
        assert clean[name]["low"] <= dirty[name]["high"]
    assert dirty["random"]["high"] < -500
    assert dirty["crash"]["rating"] < dirty["greedy"]["rating"]


def test_with_a_forfeiter_at_every_table_the_others_play_by_themselves(tmp_path):
    field = {"greedy": "greedy", "random": "random", "heuristic": "heuristic"}
    given = {"on_error": "forfeit", "out": tmp_path / "it", "record": tmp_path / "games"}
    for _ in range(2):
        result = tournament("republic", field | {"crash": Crash}, 240, **given)
    *others, last = result.ratings
    for row, alone in zip(others, elo(field, 240).values(), strict=True):
        assert (row["agent"], row["rating"]) == (alone["agent"], pytest.approx(alone["rating"]))
    assert (last["agent"], result.games, result.rematch_games) == ("crash", 240, 240)
    assert {row["games"] for row in result.ratings} == {240}
    assert len(list(records.read(tmp_path / "games"))) == 480


@pytest.mark.parametrize("finished", [0, 30])
def test_forfeits_move_no_rating_but_the_forfeiters(finished):
    def ratings(agents, forfeited):
        deals = Deals(agents, 2)
        for table, won in [((0, 1), 30), ((1, 0), 10), ((1, 2), 25), ((2, 1), 5)]:
            deals.add(np.tile(table, (won, 1)), np.tile([2 * WHOLE, 0], (won, 1)))
        if agents == 4 and finished:
            deals.add(np.tile([0, 3], (finished, 1)), np.full((finished, 2), WHOLE))
        for rival, _ in itertools.product(range(3), range(forfeited)):
            deals.add(np.array([[rival, 3]]), np.zeros((1, 2), int), np.array([[0, 2]]))
        return rate(deals, 0, 0, 10)[0].value

    few, many = ratings(4, 1), ratings(4, 20)
    assert few[:3] == pytest.approx(many[:3], abs=1e-6)
    assert many[:3] == pytest.approx(ratings(3, 0), abs=1e-6 if not finished else 1)
    assert many[3] < few[3] < 0


def test_a_job_that_does_not_say_who_forfeited_is_played_again(tmp_path):
    def run():
        field = {"greedy": "greedy", "crash": Crash}
        return tournament("republic", field, 8, on_error="forfeit", out=tmp_path).as_dict()

    first, (job,) = run(), tmp_path.glob("jobs/*")
    tensors, about = tensor_files.unpack(job, 1)
    del tensors["forfeiters"]
    tensors["winners"][:] = 0b1110
    job.write_bytes(tensor_files.pack(tensors, about, checksum=True))
    assert run() == first
