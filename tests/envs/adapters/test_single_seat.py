import gymnasium
import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import AgentError, InputError, SingleSeatEnv
from hiddenranks.envs.adapters.single_seat import Seating
from hiddenranks.envs.registry import make_game

DECK = {"deck": list(range(54))}


@pytest.mark.parametrize("opponent", ["random", "search:16"])
def test_opponents_follow_the_seed_from_a_fixed_start(opponent):
    env = gymnasium.make("hiddenranks/Republic-v0", opponent=opponent, seat=2)
    seeds = [*range(8), 0]
    seen = [env.reset(seed=seed, options=DECK)[0]["observation"].tobytes() for seed in seeds]
    assert len(set(seen)) >= 3
    assert seen[0] == seen[-1]


def test_after_an_opponent_raises_the_learner_never_gets_its_seat():
    class Broken:
        observation = np.zeros(3)  # Not a request for an encoder.

        def act(self, env):
            raise KeyError("oops")

    env = SingleSeatEnv("republic", Broken(), seat=0)
    env.reset(seed=0)
    with pytest.raises(AgentError, match="Broken raised KeyError"):
        env.step(env.action_masks().argmax())
    for call in (env.action_masks, lambda: env.step(0)):
        with pytest.raises(InputError, match="opponent failed"):
            call()
    assert env.reset()[0]["action_mask"].any()


@pytest.mark.parametrize(("alike", "expected"), [(0, 0.25), (0.6, 0.7), (1, 1)])
def test_alike_tables_and_huge_weights(alike, expected):
    opponents = [(agents.load(name), 1e308) for name in ("greedy", "opposer")]
    seating = Seating(make_game("republic"), opponents, 2000, "planes", 0, np.True_, alike=alike)
    seating.reset(0)
    rivals = seating.lineup.owners[:, 1:]
    assert rivals.mean() == pytest.approx(0.5, abs=0.04)
    assert (rivals.min(axis=1) == rivals.max(axis=1)).mean() == pytest.approx(expected, abs=0.04)


def test_each_game_at_a_table_draws_its_opponents_anew():
    opponents = [(agents.load("greedy"), 3), (agents.load("opposer"), 1)]
    seating, drawn = Seating(make_game("republic"), opponents, 1, "planes", 0, False), []
    for game in range(400):
        seating.reset(None if game else 0)
        drawn.append(seating.lineup.owners[0, 1:].copy())
    assert np.mean(drawn, axis=0) == pytest.approx([0.25] * 3, abs=0.07)
