import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import AgentError, InputError, records
from hiddenranks.eval import evaluate
from hiddenranks.eval.stats.intervals import interval
from playing import legal


class Plain:
    """A built-in agent behind a user's interface, noting the games that it meets."""

    traits = agents.Traits(stateless=True, games_at_once=1)

    def __init__(self, name="greedy", seed=0):
        self.inner, self.met = agents.load(name, seed), []

    def act(self, env):
        truth = env.snapshot()
        self.met.append((truth["actor"], tuple(truth.get("deck", ())[-4:])))
        return self.inner.act(env)


def test_each_deal_is_played_in_every_seat():
    agent = Plain()
    result = evaluate("republic", agent, "greedy", games=10, rules={"num_players": 3})
    games = list(dict.fromkeys(met for met in agent.met if len(met[1]) == 4))
    assert (result.games, result.deals) == (12, 4)
    assert [seat for seat, _ in games] == [0, 1, 2] * 4
    assert [len({deck for _, deck in games[at : at + 3]}) for at in range(0, 12, 3)] == [1] * 4
    assert len({deck for _, deck in games}) == 4


def test_a_player_scores_exactly_its_fair_share_against_itself(game):
    agent = agents.load("greedy")
    result = evaluate(game, agent, agent, games=40)
    assert result.score == pytest.approx(result.fair_share)
    assert np.mean(result.by_seat) == pytest.approx(result.score)
    assert sum(result.endings.values()) == 40
    assert result.length["min"] <= result.length["mean"] <= result.length["max"]


def test_results_do_not_depend_on_batching_and_do_on_the_seed(game):
    def played(agent, seed=0):
        result = evaluate(game, agent, "random", games=8, seed=seed)
        return result.by_seat, result.length, result.endings

    assert played("random") == played(Plain("random")) != played("random", seed=1)


def test_junqi_draws_count_half():
    result = evaluate(
        "junqi", "random", "random", 20, rules={"idle_limit": 1, "idle_result": "draw"}
    )
    assert (result.score, result.by_seat, result.endings) == (0.5, [0.5, 0.5], {"idle": 20})


def test_it_says_whether_actions_were_sampled(trained):
    folder = trained("republic")
    assert evaluate("republic", folder, "greedy", 4).sampled
    top = evaluate("republic", folder, "greedy", 4, deterministic=True)
    assert (top.sampled, top.agent_mode, top.opponent_mode) == (False, "top action", "scripted")


def test_a_users_agent_cannot_move_the_real_game_and_is_named_if_it_errs(tmp_path):
    class Honest:
        def act(self, env):
            return legal(env)[0]

    class Meddler:
        def act(self, env):
            action = legal(env)[0]
            env.step(legal(env)[-1])
            return action

    class Cheat:
        def act(self, env):
            return 383

    class Broken:
        def act(self, env):
            return 1 // 0

    with pytest.raises(AgentError, match=r"Broken raised ZeroDivisionError.*test_match.py, line"):
        evaluate("republic", "greedy", Broken(), 4)
    played = []
    for agent in (Honest(), Meddler()):
        path = tmp_path / type(agent).__name__
        assert evaluate("republic", agent, "greedy", 4, record=path).games == 4
        played.append([game.actions for game in records.read(path)])
    assert played[0] == played[1]
    with pytest.raises(AgentError, match="agent Cheat: player_0 cannot play 383"):
        evaluate("republic", Cheat(), "greedy", 4)


@pytest.mark.parametrize("games", [0, 1.5, 10**12])
def test_bad_game_counts_are_refused(games):
    with pytest.raises(InputError, match="games must be a whole number from 1"):
        evaluate("republic", "greedy", "greedy", games)


@pytest.mark.parametrize(
    ("chance", "seats", "deals", "luck"),
    [(0.5, 2, 50, 0), (0.33, 4, 25, 0), (0.33, 4, 250, 0.8), (0.97, 2, 100, 0), (0.9, 2, 500, 0.5)],
)
def test_the_interval_covers_the_truth_about_95_times_in_100(chance, seats, deals, luck):
    """`luck` is the chance that a deal decides all of its games alike."""
    dice, covered = np.random.default_rng(0), 0
    for _ in range(2000):
        wins = dice.random((deals, seats)) < chance
        wins = np.where(dice.random((deals, 1)) < luck, wins[:, :1], wins)
        low, high = interval(wins.mean(axis=1))
        covered += low <= chance <= high
    assert 0.935 <= covered / 2000 <= 0.98


def test_the_interval_never_claims_certainty():
    assert interval(np.ones(1)) == (0, 1)
    assert interval(np.ones(100)) == pytest.approx((0.963, 1), abs=0.001)
    assert interval(np.zeros(100)) == pytest.approx((0, 0.037), abs=0.001)


@pytest.mark.parametrize("keyword", [{"error": 0.01}, {"margin": 0.1}, {"deterministic": True}])
def test_a_keyword_that_can_have_no_effect_warns(keyword):
    with pytest.warns(UserWarning, match=f"{next(iter(keyword))} is ignored") as caught:
        evaluate("republic", agents.load("pretrained"), "greedy", 4, **keyword)
    assert caught[0].filename == __file__
