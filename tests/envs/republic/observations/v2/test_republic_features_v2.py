import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs.republic.observations import features as first
from hiddenranks.envs.republic.observations.v2.features import Feature, Summary
from hiddenranks.envs.republic.observations.v2.record import Votes
from playing import SEEDS, legal, over, part, play, started
from republic_table import IMPEACH, OPPOSE, SUPPORT, about_to_impeach

V2 = {"observation": "features_v2"}


def rows_of(env):
    return dict(zip(legal(env), env.last()[0]["observation"] / 64, strict=False))


def votes_of(env, seat):
    summary = env.observe(f"player_{seat % 4}")["summary"][-Summary.width() :] / 64
    return summary[Summary.VOTES :]


def delay(heights, row):
    """By appointing, each time, to the first open row at or below this one."""
    heights, made = [*heights, 99], 0
    while heights[row] >= heights[row + 1]:
        heights[next(at for at in range(row, 6) if heights[at] < heights[at + 1])] += 1
        made += 1
    return made


@given(SEEDS, st.integers(3, 6))
def test_the_pyramid_and_the_last_turns_finish_are_those_of_the_next_board(seed, players):
    env, player = started("republic", seed, num_players=players, **V2), agents.load("heuristic")
    while not over(env):
        now = env.snapshot()
        for action, row in rows_of(env).items() if now["phase"] == "appoint" else ():
            if row[first.Feature.DISMISSALS]:
                continue
            added, after = row[-Feature.width() :], play(env.clone(), action).snapshot()
            heights = [len(cards) for cards in after["board"]]
            for office, delays in enumerate(part(added, Feature.DELAYS).reshape(3, -1)):
                assert delays.tolist() == [delay(heights, office) == each for each in range(6)]
            if not now["deck"]:
                leads = after["chips"][now["actor"]] == max(after["chips"])
                assert added[Feature.STAYS_AHEAD + 1] == leads
        env.step(player.act(env))


def test_a_lead_that_no_card_can_overturn_is_safe_and_a_smaller_one_is_not():
    env, player = started("republic", 3, **V2), agents.load("heuristic")
    while env.snapshot()["phase"] != "appoint" or len(env.snapshot()["deck"]) != 3:
        env.step(player.act(env))
    best, chances = agents.load("greedy").act(env), []
    for chips in range(0, 200, 2):
        purses = np.roll([chips, 100, 100, 100], env.snapshot()["actor"])
        env.raw_states["public"]["chips"][0, :4] = purses
        chances.append(part(rows_of(env)[best][-Feature.width() :], Feature.STAYS_AHEAD))
    of_next, of_all = np.transpose(chances)
    assert (of_next[0], of_all[-1]) == (0, 1)
    assert (np.diff(of_next) >= 0).all()
    assert len(set(of_next)) > 2
    assert of_all == pytest.approx(of_next**3, abs=0.04)  # The three rivals are alike.


def test_the_record_says_who_voted_for_whom_once_the_ballots_are_counted():
    env = about_to_impeach(lambda seen: not any(seen["out"]), topped_up=True, **V2)
    mover = env.snapshot()["actor"]
    for tally in ("motions", "carried", "supports", "opposes", "backers"):
        env.raw_states["public"][tally] = 0
    play(env, IMPEACH, SUPPORT, OPPOSE)
    during = votes_of(env, mover + 3)
    assert (during[Votes.UNTESTED], during[Votes.DECIDES], during[Votes.FAILED]) == (1, 0.5, 0)
    assert not part(votes_of(env, mover), Votes.BACKING).any()

    play(env, OPPOSE)
    own = votes_of(env, mover)
    assert part(own, Votes.BACKING).tolist() == [0.5, -0.5, -0.5]
    assert part(own, Votes.FAILED).tolist() == [0, 1]
    assert part(own, Votes.TABLE).tolist() == [0.25, 0.5]
    friend, foe = (2 * (1 + 3 / 8) / 2 + 1) / 3, 2 * (3 / 8) / 2 / 3
    carries = foe**2 + 2 * friend * foe * (1 - foe)
    assert own[Votes.OWN_MOTION] == pytest.approx(carries, abs=1 / 64)
