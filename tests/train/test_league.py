import csv
import json

import numpy as np
import pytest

from hiddenranks._common import tensor_files
from hiddenranks.envs import InputError
from hiddenranks.envs.adapters.lineup import CALLER
from hiddenranks.envs.adapters.single_seat import StepResult
from hiddenranks.envs.republic.observations.features import Summary
from hiddenranks.envs.republic.state import VOTING
from hiddenranks.train import resume, train
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.runs.saver import Saver
from planning import trainer_of

pytestmark = pytest.mark.usefixtures("one_thread")

SMALL = {
    "device": "cpu",
    "network": {"hidden": [16], "value_hidden": [16]},
    "ppo": {"envs": 32, "rollout_steps": 8, "batch_size": 64},
    "league": {"size": 3, "snapshot_every": 512},
    "evaluation": {"games": 0, "anchor_games": 8, "anchor_every": 1024},
}


def trainer_for(game, *changes):
    trainer = trainer_of(load_recipe(f"{game}-league", [SMALL, *changes], False))
    trainer.begin()
    return trainer


def run(game, out, steps):
    return train(f"{game}-league", steps=steps, out=out, settings=SMALL, progress=False)


def test_a_league_run_repeats_logs_its_anchors_and_keeps_its_size(game, tmp_path):
    first, second = (run(game, tmp_path / name, 3072) for name in "ab")
    assert (first.folder / "weights.safetensors").read_bytes() == (
        second.folder / "weights.safetensors"
    ).read_bytes()
    rows = list(csv.DictReader((first.folder / "anchors.csv").read_text().splitlines()))
    assert [(int(row["steps"]), row["anchor"]) for row in rows] == [
        (steps, anchor) for steps in (1024, 2048, 3072) for anchor in ("greedy", "heuristic")
    ]
    assert all(row["low"] <= row["score"] <= row["high"] for row in first.anchors)
    assert len(json.loads((first.folder / "run.json").read_text())["league"]) == 3


def test_a_league_resumes_with_its_snapshots_their_records_and_its_reference(game, tmp_path):
    folder = run(game, tmp_path, 2304).folder
    saved, _ = tensor_files.unpack(folder / "checkpoint.safetensors", 3)
    trainer = trainer_of(load_recipe(folder / "config.toml", [], False))
    trainer.begin()
    Saver(folder, trainer)
    restored = trainer.tensors()
    kept = [name for name in saved if name.startswith(("league", "reference", "network", "adam"))]
    assert sum(name.endswith("row.weight") for name in kept if name.startswith("league")) >= 3
    assert all(np.array_equal(saved[name], restored[name]) for name in kept)
    assert not np.array_equal(saved["reference.row.weight"], saved["network.row.weight"])
    assert [row["steps"] for row in resume(folder, steps=2560, progress=False).anchors[::2]] == [
        1024,
        2048,
        2304,
        2560,
    ]


def test_snapshots_that_beat_the_learner_are_met_more_and_the_weakest_retires():
    league = trainer_for("junqi").league
    first = len(league.opponent_weights()) - 7
    for steps in (10, 20):
        league.add_snapshot(steps, set())
    for place, wins in enumerate((50, 10, 90)):
        lost = (np.arange(100) < wins).astype(float)
        rivals = np.tile([-1, first + place], (100, 1))
        shares = np.stack([1 - lost, lost], 1)
        league.record(league.tally([StepResult(None, None, None, 1 - lost, rivals, shares)]))
    even, weak, strong = league.opponent_weights()[first : first + 3]
    assert weak < even < strong
    assert even + weak + strong == pytest.approx(30)
    league.add_snapshot(30, set())
    assert [member["steps"] for member in league.members()] == [0, 20, 30]
    # A retired snapshot's place is not reused while a game still needs it.
    league.add_snapshot(40, {first + 1})
    assert league.opponent_weights()[first + 1] == 0


SCRIPT = 0
FIRST_SNAPSHOT = 5


def record(league, place, *, won=0, lost=0, neither=0):
    """Games at a table of three: the learner, the snapshot in this place, and a script."""
    shares = np.repeat(np.eye(3), [won, lost, neither], axis=0)
    rivals = np.tile([CALLER, FIRST_SNAPSHOT + place, SCRIPT], (len(shares), 1))
    league.record(league.tally([StepResult(None, None, None, shares[:, 0], rivals, shares)]))


def win_rates(league):
    return {member["steps"]: member["beats_learner"] for member in league.members()}


def test_snapshots_share_their_weight_by_the_square_of_their_win_rates():
    """A rate is of the games that the snapshot or the learner won, after a prior of 10 each."""
    league = trainer_for("republic").league
    league.add_snapshot(1, set())
    record(league, 0, won=70, lost=10, neither=50)
    record(league, 1, won=30, lost=50)
    assert win_rates(league) == {0: 0.2, 1: 0.6}
    assert league.opponent_weights()[FIRST_SNAPSHOT:] == pytest.approx([3, 27, 0, 0, 0, 0, 0])


def test_a_snapshot_that_always_loses_keeps_a_win_rate_of_one_in_a_hundred():
    league = trainer_for("republic").league
    record(league, 0, won=1980)
    assert win_rates(league) == {0: 0.01}


def test_all_earlier_games_together_count_as_2000():
    league = trainer_for("republic").league
    record(league, 0, won=9990, lost=9990)
    record(league, 0, lost=2000)
    assert win_rates(league) == {0: 0.75}


def test_a_snapshot_in_a_retired_ones_place_starts_from_the_prior():
    league = trainer_for("republic", {"league": {"size": 1}}).league
    record(league, 0, won=80)
    for steps in (1, 2):
        league.add_snapshot(steps, set())
    assert league.opponent_weights()[FIRST_SNAPSHOT] == 30
    assert win_rates(league) == {2: 0.5}


def test_the_policy_is_frozen_at_each_interval_as_a_snapshot_and_as_the_reference():
    trainer = trainer_for("republic")
    saved = []
    for _ in range(3):  # of 256 steps each
        trainer.iterate(0)
        saved.append(trainer.tensors())
    early, due, later = saved
    assert np.array_equal(early["reference.row.weight"], early["league.0.row.weight"])
    for name in ("reference.row.weight", "league.1.row.weight"):
        assert np.array_equal(later[name], due["network.row.weight"])
        assert not np.array_equal(later[name], later["network.row.weight"])


def test_training_records_who_wins():
    changes = {"opponents": {}, "league": {"current": 0, "snapshot_every": 10**6}}
    trainer = trainer_for("junqi", changes, {"variants": [{"rules": {"idle_limit": 1}}]})
    games = []
    for _ in range(4):
        games.append(trainer.iterate(0))
    played, won = (sum(each[key] for each in games) for key in ("games", "wins"))
    assert played > 50
    assert (
        win_rates(trainer.league) == {0: round((10 + played - won) / (20 + played), 4)} != {0: 0.5}
    )


def test_with_alike_at_1_one_opponent_fills_all_the_other_seats():
    kinds = []
    for alike in (0, 1):
        seating = trainer_for("republic", {"league": {"alike": alike}}).env.parts[0].seating
        kinds.append({len(set(table) - {CALLER}) for table in seating.lineup.owners.tolist()})
    assert (max(kinds[0]), kinds[1]) == (3, {1})


def test_a_variant_may_meet_the_league_more_often_or_less():
    changes = {
        "opponents": {"greedy": 1},
        "league": {"current": 1, "snapshots": 0, "alike": 0},
        "ppo": {"envs": 1200, "rollout_steps": 1},
        "variants": [{"league_scale": 1 / 3}, {}, {"league_scale": 3}],
    }
    tables = [part.seating.lineup.owners for part in trainer_for("republic", changes).env.parts]
    shares = [(owners == 1).sum() / (owners != CALLER).sum() for owners in tables]
    assert shares == pytest.approx([0.25, 0.5, 0.75], abs=0.05)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("republic", {}),
        ("junqi", {"league": {"all_seats": True}}),
        ("republic", {"network": {"class": "recurrent", "options": {"memory_size": 4}}}),
    ],
)
def test_a_resumed_league_learns_what_it_would_have(name, changes):
    """Its games are under way, against retired snapshots and opponents that remember."""
    often = {"league": {"size": 1, "snapshot_every": 1}}
    trainer, resumed = (trainer_for(name, often, changes) for _ in range(2))
    for _ in range(3):
        trainer.iterate(0)
    saved = trainer.tensors()
    assert sum(key.startswith("league") and key.endswith("row.weight") for key in saved) > 1
    assert saved["games.memories"].any() == ("network" in changes)
    resumed.restore(saved, trainer.steps)
    assert resumed.iterate(0) == trainer.iterate(0)
    after, wanted = resumed.tensors(), trainer.tensors()
    assert after.keys() == wanted.keys()
    assert all(np.array_equal(after[key], wanted[key]) for key in wanted)


def test_games_that_no_longer_fit_give_way_to_the_next_deals():
    trainer, resumed = trainer_for("republic"), trainer_for("republic")
    trainer.iterate(0)
    saved = trainer.tensors()
    saved["games.owners"][0, :] = 999
    saved["games.actions"][1, :] = 30_000
    resumed.restore(saved, trainer.steps)
    later = resumed.tensors()["games.episodes"] - saved["games.episodes"]
    assert later.tolist() == [1, 1] + [0] * 30


def test_each_seat_keeps_one_opponent_for_a_whole_game_and_all_kinds_are_met():
    trainer = trainer_for("republic")
    met = set()
    seating = trainer.env.parts[0].seating
    for _ in range(6):
        trainer.iterate(0)
    for _ in range(100):
        owners = seating.lineup.owners.copy()
        done = trainer.env.step(trainer.env.first_actions())[2][: len(owners)]
        assert np.array_equal(owners[~done], seating.lineup.owners[~done])
        met |= trainer.env.opponents_in_play()
    assert met >= set(range(5))
    assert len(met) >= 8


def test_republics_learner_votes_often_at_every_table_size():
    trainer = trainer_for("republic", {"ppo": {"envs": 256}})
    votes = np.zeros(256)
    for _ in range(40):
        seen = trainer.env.step(trainer.env.first_actions())[0]
        votes += seen["summary"][:, Summary.PHASE + VOTING] > 0
    rates = {
        part.seating.game.num_seats: votes[part.games].mean() / 40 for part in trainer.env.parts
    }
    assert rates.keys() == {3, 4, 5, 6}
    assert min(rates.values()) > 0.02


def test_junqis_learner_meets_every_preset_deployment_and_position_starts():
    seatings = [part.seating for part in trainer_for("junqi").env.parts]
    assert {each.game.options.preset for each in seatings} == {
        "standard",
        "total",
        "classic",
        "double",
    }
    assert any(each.states["public"]["deploying"].all() for each in seatings)
    assert sum(each.states["public"]["from_position"].all() for each in seatings) == 1


def test_the_kl_penalty_keeps_the_policy_near_its_reference():
    moved = []
    for kl in (1e-6, 20):
        changes = {"ppo": {"kl": kl, "learning_rate": 0.01}, "league": {"snapshot_every": 10**6}}
        trainer = trainer_for("republic", changes)
        moved.append([trainer.iterate(0)["reference_kl"] for _ in range(8)][-1])
    assert moved[1] < moved[0] / 5


def test_entropy_anneals_over_the_run():
    trainer = trainer_for("republic", {"ppo": {"entropy": 0.1, "final_entropy": 0.02}})
    trainer.iterate(0.75)
    assert trainer.model.ent_coef == pytest.approx(0.04)


def test_a_league_needs_no_script(tmp_path):
    settings = SMALL | {"opponents": {}}
    result = train("republic-league", steps=256, out=tmp_path, settings=settings, progress=False)
    assert result.steps == 256
    trainer = trainer_of(load_recipe(tmp_path / "config.toml", [], False))
    trainer.begin()
    drawn = [(agent.name, weight) for agent, weight in trainer.league.opponents() if weight]
    assert drawn == [("the learner", 35), ("a snapshot", 30)]
    assert trainer.env.opponents_in_play() == {CALLER, 0, 1}


def test_only_junqi_has_scattered_starts(tmp_path):
    with pytest.raises(InputError, match="republic has no scattered starts"):
        train("republic", out=tmp_path / "run", settings={"variants": [{"scattered": True}]})
    assert not list(tmp_path.iterdir())


def test_the_current_policys_weight_moves_by_a_steady_factor_and_resumes_where_it_was():
    changes = {"league": {"current": 10, "final_current": 1000}}
    trainer = trainer_for("republic", changes)
    resumed = trainer_for("republic", changes)
    assert trainer.league.opponent_weights()[FIRST_SNAPSHOT - 1] == 10
    trainer.iterate(0.5)
    resumed.restore(trainer.tensors(), trainer.steps)
    for each in (trainer, resumed):
        assert each.league.opponent_weights()[FIRST_SNAPSHOT - 1] == pytest.approx(100)
    with pytest.raises(InputError, match=r"final_current needs league\.current"):
        load_recipe("republic", [{"league": {"final_current": 1}}], False)
