import numpy as np
import pytest

from benchmarks import aivat as measuring
from benchmarks.aivat import Crank
from hiddenranks import agents
from hiddenranks.envs import AgentError, InputError
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate, exploitability
from hiddenranks.eval.stats.control_variates import without_luck

TINY = {"preset": "tiny"}


def test_the_exact_score_agrees_with_the_exact_values(game):
    values = exploitability(game, "random", rules=TINY).values
    assert measuring.exact_score(game, "random", "random") == pytest.approx(1 / len(values))
    plain = evaluate(game, "pretrained", "random", 6000, rules=TINY)
    assert plain.low < measuring.exact_score(game, "pretrained", "random") < plain.high


@pytest.mark.parametrize("judge", ["expert", Crank], ids=["expert", "crank"])
def test_a_tiny_games_corrected_score_is_the_exact_one_whatever_the_judge(game, judge):
    """All of the luck is taken off here, so no fitted share can hide a bias."""
    judge = judge if isinstance(judge, str) else judge()
    mean, error = measuring.corrected_score(game, "random", "pretrained", judge, games=3600)
    assert mean == pytest.approx(measuring.exact_score(game, "random", "pretrained"), abs=3 * error)
    assert error < 0.02
    assert judge == "expert" or judge.valued > 1000


def test_a_cranks_values_add_no_luck_to_a_full_game():
    luck = measuring.luck_in("republic", {}, "greedy", "heuristic", Crank("opposer"), games=800)[1]
    assert abs(luck.mean()) < 3 * luck.std() / len(luck) ** 0.5
    assert luck.std() > 0.05


def test_it_plays_the_same_games_and_narrows_the_interval():
    plain = evaluate("republic", "pretrained", "heuristic", 160)
    found = evaluate("republic", "pretrained", "heuristic", 160, aivat="pretrained")
    assert (found.by_seat, found.aivat["plain_score"]) == (plain.by_seat, plain.score)
    assert found.aivat["gain"] > 2
    assert found.high - found.low < 0.8 * (plain.high - plain.low)
    assert plain.low < found.score < plain.high


def test_the_agent_is_asked_nothing_more():
    class Counting:
        traits = agents.Traits("sampled", stateless=True)
        asked = 0

        def act_batch(self, games):
            self.asked += len(games)
            return agents.load("greedy").act_batch(games)

    plain, rated = Counting(), Counting()
    evaluate("republic", plain, "greedy", 8)
    evaluate("republic", rated, "greedy", 8, aivat="pretrained")
    assert plain.asked == rated.asked


def test_a_fixed_deck_is_not_luck():
    """Scripts play one deck alike in every rollout, so nothing is left to take off."""
    deck = np.random.default_rng(0).permutation(54).tolist()
    judge = Crank("heuristic")
    found = measuring.luck_in("republic", {}, "opposer", "greedy", judge, 4, starts=[deck])
    assert found[1] == pytest.approx([0])


def test_a_forfeit_still_loses():
    class Quitter:
        def act_batch(self, games):
            return np.full(len(games), -1)

        def reseed(self, seed): ...

    found = evaluate("republic", Quitter(), "greedy", 40, aivat="pretrained", on_error="forfeit")
    assert (found.score, found.low) == (0, 0)


def test_reshuffling_moves_only_the_undrawn_cards_and_favours_none():
    game = make_game("republic")
    states = game.new_states(1)
    game.loops.deal(states, np.arange(1))
    copies = game.copies(states, np.zeros(6600, np.int64))
    game.loops.seed(copies, 0, np.arange(6600))
    game.reshuffle(copies)
    real = states["deck"][0]
    assert (copies["deck"][:, :21] == real[:21]).all()
    assert (np.sort(copies["deck"][:, 21:]) == np.sort(real[21:])).all()
    for place in (21, 53):
        counts = np.bincount(copies["deck"][:, place], minlength=54)[real[21:]]
        assert counts == pytest.approx(np.full(33, 200), abs=55)


def test_the_share_of_luck_that_is_taken_off_cannot_bias_a_score():
    """Over all the ways that three samples can come out, with skewed luck of expectation zero."""
    cases = [(1.0, 0.8, 0.2), (0.0, -0.3, 0.4), (0.5, -0.1, 0.4)]  # score, luck, probability
    expected = 0
    for picks in np.ndindex(3, 3, 3, 3):
        scores, luck, chances = np.array([cases[pick] for pick in picks]).T
        expected += chances.prod() * without_luck(scores, luck, np.arange(4)).mean()
    assert expected == pytest.approx(0.4, abs=1e-12)


def test_luck_that_is_only_noise_is_left_out():
    scores, noise = np.random.default_rng(0).normal(size=(2, 2000))
    assert without_luck(scores, 5 * noise, np.arange(2000)).var() < 1.01 * scores.var()


def test_bad_judges_are_refused():
    with pytest.raises(InputError, match="greedy has none"):
        evaluate("republic", "greedy", "greedy", 4, aivat="greedy")
    with pytest.raises(InputError, match="cannot be used with aivat"):
        evaluate("republic", "greedy", "greedy", aivat="expert", until_decided=True)
    broken = Crank()
    broken.value = lambda games: np.full(len(games), np.nan)
    with pytest.raises(AgentError, match="a number for each game"):
        evaluate("republic", "greedy", "greedy", 4, aivat=broken)
