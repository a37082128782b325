import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import InputError
from hiddenranks.eval import analyse, evaluate


class Diarist:
    """It notes what happens to it, a page for each time that it starts afresh."""

    def __init__(self):
        self.inner = agents.load("greedy")
        self.pages = []

    def reseed(self, seed):
        self.pages.append([])

    def act_batch(self, games):
        assert len(games) == 1
        return self.inner.act_batch(games)

    def game_over(self, env, seat):
        self.pages[-1].append((seat, env.raw_states["deck"].tobytes()))


def test_a_series_keeps_its_seats_has_fresh_deals_and_starts_afresh():
    agent = Diarist()
    result = evaluate("republic", agent, "greedy", games=17, series=4)
    assert (result.games, result.deals, result.series, len(result.by_game)) == (32, 8, 4, 4)
    assert [[seat for seat, _ in page] for page in agent.pages] == [[x] * 4 for x in range(4)] * 2
    decks = [[deck for _, deck in page] for page in agent.pages]
    assert decks == [decks[0]] * 4 + [decks[4]] * 4
    assert len({*decks[0], *decks[4]}) == 8


def test_a_rival_that_is_drawn_stays_for_the_whole_series():
    rivals = [Diarist(), Diarist()]
    evaluate("republic", "greedy", rivals, games=60, series=3)
    pages = [page for rival in rivals for page in rival.pages if page]
    for page in pages:
        seats = [seat for seat, _ in page]
        assert seats == seats[: len(seats) // 3] * 3
    assert len({len(page) for page in pages}) > 1


class Learner:
    """It gives up until it has seen two games end."""

    def __init__(self, seed=0):
        self.inner = agents.load("heuristic")
        self.seen = 0

    def act(self, env):
        return self.inner.act(env) if self.seen >= 2 else -1

    def game_over(self, env, seat):
        self.seen += 1


def test_each_game_of_a_series_is_scored_apart():
    result = evaluate("republic", Learner, "random", games=64, series=4, on_error="forfeit")
    assert result.by_game == [0, 0, 1, 1]
    assert result.score == 0.5
    assert result.by_game_low[0] == 0 < result.by_game_high[0] < 0.6


class Moody(Learner):
    """Its seed decides whether it gives up every game of a series."""

    def __init__(self, seed=0):
        super().__init__()
        self.seen = 2 if np.random.default_rng(seed).random() < 0.5 else -100


def test_a_series_is_one_sample():
    """So ten times the games, in series of ten, tell no more about this agent."""
    single, long = (
        evaluate("republic", Moody, "random", 48 * size, series=size, on_error="forfeit")
        for size in (1, 10)
    )
    assert long.high - long.low == pytest.approx(single.high - single.low, rel=0.4)


def test_players_without_memory_score_in_a_series_what_they_do_outside_one():
    plain = evaluate("republic", "heuristic", "greedy", 120)
    in_series = evaluate("republic", "heuristic", "greedy", 120, series=5)
    assert in_series.by_seat == plain.by_seat
    assert np.mean(in_series.by_game) == pytest.approx(plain.score)
    assert plain.by_game is None


def test_an_analysis_counts_a_series_once(tmp_path):
    evaluate("republic", "heuristic", "greedy", 60, series=5, record=tmp_path / "games")
    assert analyse(tmp_path / "games", agent=None).deals == 3


def test_a_learner_that_cannot_forget_is_refused():
    with pytest.raises(InputError, match="Learner has game_over, and cannot begin a new series"):
        evaluate("republic", Learner(), "random", games=16, series=2, on_error="forfeit")


def test_a_series_has_no_fixed_starts():
    with pytest.raises(InputError, match="fresh deals"):
        evaluate("republic", "greedy", "greedy", series=2, starts=[list(range(54))])
