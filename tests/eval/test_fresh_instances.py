"""No instance of an agent meets one deal twice, and none repeats its draws from job to job."""

import collections
import json
import os
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import AgentError, records
from hiddenranks.eval import evaluate, tournament
from hiddenranks.train import train
from own_agents import legal
from playing import TINY


class Remembering:
    """It notes each deal that it meets, and each game's first draw."""

    met_twice, draws = [], []

    def __init__(self, seed=0):
        self.rng, self.deals = np.random.default_rng(seed), {}

    def act(self, env):
        if env.game_id not in self.deals:
            deck = env.raw_states["deck"].tobytes()
            self.met_twice.append(deck in self.deals.values())
            self.deals[env.game_id] = deck
            self.draws.append(self.rng.random())
        return legal(env)[0]


class Reseedable(Remembering):
    def reseed(self, seed):
        self.__init__(seed)


class WithoutSeed(Remembering):
    def __init__(self):
        super().__init__(0)


@pytest.fixture(autouse=True)
def _nothing_noted():
    Remembering.met_twice.clear()
    Remembering.draws.clear()


@pytest.mark.parametrize(
    ("make", "deals"),
    [(lambda: Remembering, 20), (Reseedable, 20), (Remembering, 80), (lambda: WithoutSeed, 80)],
    ids=["class", "reseed", "object", "class without a seed"],
)
@pytest.mark.parametrize("kind", ["evaluate", "tournament"])
def test_an_agent_never_meets_a_deal_twice_nor_repeats_a_draw(kind, make, deals, tmp_path):
    path = tmp_path / "games.jsonl"
    if kind == "evaluate":
        result = evaluate("republic", make(), "greedy", 80, record=path)
    else:
        result = tournament("republic", [make(), "greedy"], 80, record=path)
    assert (result.games, result.deals) == (80, deals)
    assert len({record.deal for record in records.read(path)}) == deals
    assert len(set(Remembering.draws)) == len(Remembering.draws) >= 70
    assert not any(Remembering.met_twice)


def test_an_agent_starts_afresh_before_a_fixed_start_comes_again():
    starts = [np.roll(np.arange(54), shift).tolist() for shift in range(3)]
    evaluate("republic", Reseedable(), "greedy", 40, starts=starts)
    assert Remembering.met_twice == [False] * 40


def test_one_that_cannot_start_afresh_is_told_that_it_meets_fixed_starts_again(capsys):
    evaluate("republic", Remembering(), "greedy", 4, starts=[list(range(54))])
    assert "give it a reseed" in capsys.readouterr().err


def test_an_object_that_cannot_be_reseeded_plays_in_this_process(capsys):
    tournament("republic", [Remembering(), "greedy"], 80, workers=2)
    assert len(Remembering.draws) >= 70
    assert "all games are played in this process" in capsys.readouterr().err


def test_an_object_that_has_played_is_still_the_one_that_began_the_tournament(tmp_path):
    field = [Remembering(), "greedy"]
    tournament("republic", field, 8, out=tmp_path)
    assert tournament("republic", field, 80, out=tmp_path).games == 80


def test_a_seed_decides_a_reseedable_objects_games_whatever_it_played_before():
    agent = Reseedable()
    evaluate("republic", agent, "greedy", 8, seed=1)
    first = Remembering.draws.copy()
    evaluate("republic", agent, "greedy", 8, seed=1)
    assert Remembering.draws == first * 2


def test_one_that_says_that_it_is_stateless_plays_duplicate_deals_in_one_batch():
    class First:
        traits = agents.Traits(stateless=True)

        def act_batch(self, games):
            sizes.append(len(games))
            return games.observe()["action_mask"].argmax(axis=1)

    sizes = []
    assert evaluate("republic", "greedy", First(), 40).deals == 10
    assert max(sizes) >= 30


class Listening:
    def __init__(self):
        self.heard = []

    def act_batch(self, games):
        return agents.load("greedy").act_batch(games)

    def game_over(self, env, seat):
        self.heard.append((env.game_id, seat, env.rewards[f"player_{seat}"]))
        assert env.history(f"player_{seat}")[-1]["event"] == "end"
        assert records.GameRecord.of(env).rewards == list(env.rewards.values())


def test_game_over_is_told_each_game_once_for_each_seat():
    agent, opponent = Listening(), Listening()
    result = evaluate("republic", agent, opponent, 12)
    assert [len(each.heard) for each in (agent, opponent)] == [12, 36]
    seats = collections.defaultdict(list)
    for game_id, seat, _ in agent.heard + opponent.heard:
        seats[game_id].append(seat)
    assert [sorted(each) for each in seats.values()] == [[0, 1, 2, 3]] * 12
    rewards = [reward for *_, reward in agent.heard]
    assert (3 * np.mean(rewards) + 1) / 4 == pytest.approx(result.score)


def test_game_over_reaches_an_environments_opponent():
    opponent = Listening()
    env = gymnasium.make("hiddenranks/Republic-v0", opponent=opponent)
    seen, _ = env.reset(seed=0)
    done = False
    while not done:
        seen, reward, done, *_ = env.step(seen["action_mask"].argmax())
    assert len(opponent.heard) == 3
    assert sum(each[2] for each in opponent.heard) == pytest.approx(-reward)


def test_a_fault_in_game_over_is_named_and_forfeits_nothing(capsys):
    agent = Listening()
    agent.heard = None
    with pytest.raises(AgentError, match="Listening raised AttributeError"):
        evaluate("republic", agent, "greedy", 4)
    assert evaluate("republic", agent, "greedy", 4, on_error="forfeit").forfeits == []
    assert "forfeits nothing" in capsys.readouterr().err


def test_a_text_agent_plays_duplicate_deals_only_if_its_function_can_forget():
    class Model:
        def __call__(self, prompt):
            return "?"

        def reseed(self, seed):
            pass

    functions = Model(), Model().__call__
    results = [evaluate("republic", agents.TextAgent(x, retries=0), "greedy", 8) for x in functions]
    assert [each.deals for each in results] == [2, 8]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_no_two_processes_give_out_the_same_game_id():
    code = (
        "import os; from hiddenranks.envs import republic_v0; republic_v0.batch(1, 0)\n"
        "child = os.fork(); child and os.wait(); print(republic_v0.batch(4, 0).ids.tolist())"
    )
    lines = b"".join(subprocess.check_output([sys.executable, "-c", code]) for _ in "12")
    assert len({each for line in lines.splitlines() for each in json.loads(line)}) == 16


def test_a_wrapper_that_forwards_attributes_is_asked_itself_and_promises_nothing():
    class Wrapper:
        inner, asked = agents.load("greedy"), 0

        def act_batch(self, games):
            self.asked += len(games)
            return self.inner.act_batch(games)

        def __getattr__(self, name):
            return getattr(self.inner, name)

    assert evaluate("republic", wrapper := Wrapper(), "greedy", 8).deals == 8
    assert wrapper.asked > 8


@pytest.mark.parametrize("locked", [False, True])
def test_measuring_a_run_never_reseeds_the_opponent_that_it_is_training_against(locked, tmp_path):
    agent = Reseedable()
    agent.lock = threading.Lock() if locked else None
    deals = agent.deals
    measured = {"games": 0, "anchors": [agent], "anchor_games": 4, "anchor_every": 128}
    settings = TINY | {"opponents": {agent: 1}, "evaluation": measured}
    run = train("republic", steps=256, out=tmp_path, settings=settings, progress=False)
    assert len(run.anchors) == 2
    assert agent.deals is deals
