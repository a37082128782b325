"""Users' agents with `act_batch`."""

import collections

import gymnasium
import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import AgentError
from hiddenranks.eval import evaluate, tournament
from hiddenranks.train import train
from playing import TINY


class Tallying:
    """Its action depends on how many decisions its seat has made in this game."""

    def __init__(self):
        self.made, self.sizes = collections.Counter(), []

    def choose(self, game_id, seat, mask):
        self.made[game_id, seat] += 1
        return (legal := np.flatnonzero(mask))[self.made[game_id, seat] % len(legal)]

    def act(self, env):
        mask = env.observe(env.agent_selection)["action_mask"]
        return self.choose(env.game_id, env.agent_selection, mask)


class Batched(Tallying):
    act = None

    def act_batch(self, games):
        self.sizes.append(len(games))
        actions = list(map(self.choose, games.ids, games.seats, games.observe()["action_mask"]))
        games.step(games.random_actions())  # They are copies.
        return actions


def test_a_batched_agent_with_memory_plays_as_it_would_alone(game):
    batched, single = Batched(), Tallying()
    results = [evaluate(game, each, "greedy", 8) for each in (batched, single)]
    assert (results[0].by_seat, results[0].length) == (results[1].by_seat, results[1].length)
    assert sorted(batched.made.values()) == sorted(single.made.values())
    assert (max(batched.sizes), len(batched.made)) == (8, 8)


def test_it_is_batched_in_vector_environments_and_in_training(tmp_path):
    opponent, rival = Batched(), Batched()
    gymnasium.make_vec("hiddenranks/Republic-v0", 16, opponent=opponent).reset(seed=0)
    settings = TINY | {"opponents": {rival: 1}}
    train("republic", steps=128, out=tmp_path, settings=settings, progress=False)
    assert min(max(opponent.sizes), max(rival.sizes)) >= 12


def test_a_tournament_does_not_depend_on_its_workers():
    class Drawing:
        def __init__(self, seed):
            self.rng = np.random.default_rng(seed)

        def act_batch(self, games):
            noise = self.rng.random(len(games)) < 0.05
            return np.where(noise, games.random_actions(), agents.load("greedy").act_batch(games))

    one, two = (tournament("republic", [Drawing, "greedy"], 4200, workers=n) for n in (1, 2))
    assert one.as_dict() == two.as_dict()
    assert 0 < one.matrix["Drawing"]["greedy"] < 0.5


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (lambda games: [383] * len(games), AgentError, "player_0 cannot play 383"),
        (lambda games: [0] * 99, AgentError, "must have shape"),
        (lambda games: games.random_actions() / 1, AgentError, "whole numbers"),
        (lambda games: 1 / 0, AgentError, "raised ZeroDivisionError.*test_user_agents.py"),
    ],
)
def test_a_bad_answer_names_the_agent(answer, error, message):
    agent = type("Faulty", (), {"act_batch": staticmethod(answer)})()
    with pytest.raises(error, match=f"agent Faulty.*{message}"):
        evaluate("republic", agent, "greedy", 8)
