"""The games of a training run, when its recipe has several variants."""

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.train.algorithms.ppo.packed_env import PackedEnv
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.rollout_env import RolloutEnv
from planning import trainer_of
from playing import TINY

pytestmark = pytest.mark.usefixtures("one_thread")


def env_for(*variants):
    changes = {"ppo": {"envs": 16, "shaping": 0}, "variants": [{"rules": v} for v in variants]}
    return PackedEnv(load_recipe("republic", [changes], False), [(agents.load("greedy"), 1)])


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
        _, rewards, done, _ = env.step(np.zeros(16, np.int64))
        assert np.array_equal(done, rewards[:, 0] != 0)
        endings += done
    assert endings.all()


@pytest.mark.parametrize("all_seats", [False, True])
def test_a_junqi_seat_pays_for_each_move_that_undoes_its_last(all_seats):
    changes = {"ppo": {"envs": 4, "shaping": 0, "undo_penalty": 0.25}, "rules": {"idle_limit": 99}}
    changes |= {"opponents": {}, "league": {"current": 1, "all_seats": all_seats}}
    env = PackedEnv(load_recipe("junqi", [changes], False), [(agents.load("hider"), 1)])
    seen = env.reset()
    rng = np.random.default_rng(0)
    charged = 0
    seating = env.parts[0].seating
    for _ in range(300):
        before = seating.states["public"]["last"].copy()
        seen, rewards, _, _ = env.step(rng.integers(np.minimum(seen["counts"], 3)))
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
