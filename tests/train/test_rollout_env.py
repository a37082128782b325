"""The games of a training run, when its recipe has several variants."""

import json

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.agents.spec import Parser
from hiddenranks.envs import InputError
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.train import resume, train
from hiddenranks.train.algorithms.ppo.packed_env import PackedEnv
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.rollout_env import RolloutEnv
from hiddenranks.train.runs.starting import plan_run
from planning import StopAt, plan_of, trainer_of
from playing import TINY, started

pytestmark = pytest.mark.usefixtures("one_thread")


def env_for(*variants):
    changes = {"ppo": {"envs": 16, "shaping": 0}, "variants": [{"rules": v} for v in variants]}
    return PackedEnv(
        plan_of(load_recipe("republic", [changes], False)), [(agents.load("greedy"), 1)]
    )


def test_every_game_of_every_variant_has_a_deal_of_its_own():
    env = env_for({}, {"open_ballot": True})
    env.reset()
    decks = np.concatenate([part.seating.states["deck"] for part in env.parts])
    assert len(np.unique(decks, axis=0)) == 16


def test_an_episode_ends_in_the_game_that_is_rewarded():
    env = env_for({"num_players": 3}, {"num_players": 6})
    endings = np.zeros(16)
    env.reset()
    for _ in range(40):
        _, rewards, done, _ = env.step(env.first_actions())
        assert np.array_equal(done, rewards[:, 0] != 0)
        endings += done
    assert endings.all()


@pytest.mark.parametrize("all_seats", [False, True])
def test_a_junqi_seat_pays_for_each_move_that_undoes_its_last(all_seats):
    changes = {"ppo": {"envs": 4, "shaping": 0, "undo_penalty": 0.25}, "rules": {"idle_limit": 99}}
    changes |= {"opponents": {}, "league": {"current": 1, "all_seats": all_seats}}
    env = PackedEnv(plan_of(load_recipe("junqi", [changes], False)), [(agents.load("hider"), 1)])
    seen = env.reset()
    rng = np.random.default_rng(0)
    charged = 0
    seating = env.parts[0].seating
    for _ in range(300):
        before = seating.states["public"]["last"].copy()
        counts = seen["counts"]
        rows = counts.cumsum() - counts + rng.integers(np.minimum(counts, 3))
        seen, rewards, _, _ = env.step(env.row_actions[rows])
        for game, column in np.ndindex(rewards.shape):
            seat = column if all_seats else seating.seats[game]
            old = before[game, seat]
            new = seating.states["public"]["last"][game, seat]
            undone = new.tolist() == (old.target, old.source, 0) and not old.outcome
            assert rewards[game, column] == -0.25 * undone
            charged += undone
    assert charged > 10


@pytest.mark.parametrize("network", ["scorer", "own_networks:Flat"])
def test_the_learner_chooses_among_the_actions_of_the_visible_states(network, monkeypatch):
    def with_one_legal_action(env, part):
        states = part.seating.states.copy()
        for words in states["legal"]:
            first = np.flatnonzero(words)[0]
            words[first : first + 1] &= -words[first : first + 1]  # its lowest bit
            words[first + 1 :] = 0
        return states

    monkeypatch.setattr(RolloutEnv, "visible_states", with_one_legal_action)
    trainer = trainer_of(load_recipe("republic", [TINY, {"network": {"class": network}}], True))
    trainer.begin()
    assert trainer.iterate(0)["entropy"] == 0
    assert not trainer.model.rollout_buffer.log_probs.any()


def test_the_result_and_the_lead_each_have_their_weight():
    rewards = {}
    for weights in ((1, 0), (0, 1), (3, 0.5)):
        ppo = {"envs": 16, "result_weight": weights[0], "shaping": weights[1]}
        plan = plan_of(load_recipe("republic", [{"ppo": ppo}], False))
        env = PackedEnv(plan, [(agents.load("greedy"), 1)])
        env.reset()
        rewards[weights] = np.array([env.step(env.first_actions())[1] for _ in range(30)])
    assert rewards[1, 0].any()
    assert rewards[0, 1].any()
    assert rewards[3, 0.5] == pytest.approx(3 * rewards[1, 0] + 0.5 * rewards[0, 1])


DECKS = [np.random.default_rng(seed).permutation(54).tolist() for seed in range(3)]


def test_every_game_begins_from_one_of_the_starts_and_each_meets_every_seat():
    plan = plan_run("republic", [{"ppo": {"envs": 96}}], Parser(False), DECKS)
    env = PackedEnv(plan, [(agents.load("greedy"), 1)])
    env.reset()
    (seating,) = (part.seating for part in env.parts)
    met = set()
    for _ in range(30):
        env.step(env.first_actions())
        decks = map(DECKS.index, seating.states["deck"].tolist())
        met |= {*zip(decks, seating.seats.tolist(), strict=True)}
    assert len(met) == 3 * 4


def test_a_start_that_fixes_one_side_leaves_the_other_to_chance():
    setup = Setup.from_view(started("junqi").view("player_0"), "red")
    plan = plan_run("junqi", [{"ppo": {"envs": 4}}], Parser(False), [{"setups": {"Red": setup}}])
    assert plan.starts == [{"setups": {"red": setup.to_text()}}]
    env = PackedEnv(plan, [(agents.load("hider"), 1)])
    env.reset()
    log = env.parts[0].seating.lineup.log
    unmoved = env.parts[0].seating.states[log.lengths == 0]["seats"]["kind"]
    assert [len(np.unique(unmoved[:, side], axis=0)) for side in range(2)] == [1, 2]


def test_a_run_keeps_its_starts_and_resumes_without_their_file(tmp_path):
    (tmp_path / "decks.json").write_text(json.dumps(DECKS))
    given = {"steps": 512, "settings": TINY, "progress": False}
    train("republic", out=tmp_path / "dealt", **given)
    train("republic", out=tmp_path / "whole", starts=DECKS, **given)
    path = tmp_path / "decks.json"
    train("republic", out=tmp_path / "cut", starts=path, callback=StopAt(200), **given)
    path.unlink()
    resume((tmp_path / "cut").rename(tmp_path / "moved"), progress=False)
    train(tmp_path / "whole" / "config.toml", out=tmp_path / "again", progress=False)
    dealt, *fixed = (
        (tmp_path / name / "weights.safetensors").read_bytes()
        for name in ("dealt", "whole", "moved", "again")
    )
    assert len({*fixed}) == 1
    assert dealt not in fixed
    tiny = {"variants": [{}, {"rules": {"preset": "tiny"}}]}
    with pytest.raises(InputError, match=r"variants\[1\]: starts\[0\]: deck must"):
        train("republic", out=tmp_path / "refused", starts=DECKS, settings=tiny)
