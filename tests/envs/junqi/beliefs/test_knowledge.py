"""What a side knows of enemy pieces, and the armies that `resample` draws from it."""

import collections
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs.junqi.pieces import ARM_NAMES, ARMY, BOMB, KIND_NAMES, KINDS, MINE
from hiddenranks.envs.junqi.state import GRAVE_ARMS
from playing import OBSERVATIONS, RULES, SEEDS, legal, over, play, same, started

STYLES = st.sampled_from(["greedy", "heuristic", "random"])
SIDES = ("red", "blue")
FULL_ARMY = {
    (arm, kind): count
    for arm in ARM_NAMES
    for kind, count in zip(KIND_NAMES, ARMY[1:], strict=True)
    if count
}


def steps(env, style, seed, most=1500):
    """Fights are scripted, but choices are random so that every conversion is made."""
    player, chooser = agents.load(style, seed), agents.load("random", seed)
    for _ in range(most):
        if over(env):
            return
        moving = env.raw_states[0].seats[env.raw_states[0].actor].phase <= 1
        env.step((player if moving else chooser).act(env))
        yield


def possible(view, posts):
    suspects = view.suspects[:posts].astype(int)
    return suspects | (suspects & 1) << BOMB | (suspects >> KINDS & 1) << MINE


def pieces(env, side):
    return [piece for piece in env.snapshot()["pieces"] if piece["side"] == side]


def army(env, side):
    return collections.Counter((piece["arm"], piece["kind"]) for piece in pieces(env, side))


def scattered(seed, **rules):
    env = started("junqi", seed, **rules)
    env.game.scatter(env.raw_states, np.zeros(1, np.int64))
    env.adopt(env.raw_states)
    return env


@settings(max_examples=60)
@given(rules=RULES["junqi"], seed=SEEDS, style=STYLES, from_position=st.booleans())
def test_the_truth_is_never_ruled_out(rules, seed, style, from_position):
    env = scattered(seed, **rules) if from_position else started("junqi", seed, **rules)
    state = env.raw_states[0]
    posts = state.rules.posts
    for _ in steps(env, style, seed):
        for me, other in (state.seats, state.seats[::-1]):
            kinds = other.kind[:posts][::-1].astype(int)
            seen = (kinds > 0) & (me.enemy[:posts] > 0)
            assert (possible(me, posts) >> kinds & 1)[seen].all()
            dead = me.enemies_at_start - me.enemy_count
            if dead == other.losses.sum() > 0 and not other.fighter.won:
                grave = np.int64(me.graves[dead - 1])
                assert grave >> (GRAVE_ARMS + other.fighter.arm) & 1
                makes = rules["conversion"] or rules["last_stand"]
                may_be_made = makes and other.fighter.kind in (BOMB, MINE)
                assert may_be_made or grave >> (other.fighter.kind - 1) & 1


@given(rules=RULES["junqi"], seed=SEEDS, style=STYLES, from_position=st.booleans())
def test_a_sample_looks_the_same_fits_what_is_known_and_plays_on(rules, seed, style, from_position):
    rules = rules | {"observation": OBSERVATIONS[seed % len(OBSERVATIONS)]}
    env = scattered(seed, **rules) if from_position else started("junqi", seed, **rules)
    posts, phases, twin = env.raw_states[0].rules.posts, set(), None
    for step, _ in enumerate(steps(env, style, seed, 700)):
        phase = tuple(env.raw_states[0].seats["phase"]), env.agent_selection
        if step % 40 and phase in phases and not over(env):
            continue
        phases.add(phase)
        for seat, agent in enumerate(env.possible_agents):
            sample = env.resample(agent, step)
            assert same(sample.observe(agent), env.observe(agent))
            assert over(sample) == over(env)
            assert over(env) or legal(sample)
            me, drawn = env.raw_states[0].seats[seat], sample.raw_states[0].seats[1 - seat]
            kinds, seen = drawn.kind[:posts][::-1].astype(int), me.enemy[:posts] > 0
            assert (possible(me, posts) >> kinds & 1)[seen].all()
            known = seen & (me.enemy[:posts] <= 3)
            assert np.array_equal(drawn.arm[:posts][::-1][known], me.enemy[:posts][known])
            assert (
                drawn.army.sum(1) <= sample.raw_states[0].public.armies[1 - seat].sum(1)
            ).all() or (sample.raw_states[0].public.deploying)
            twin = twin if over(sample) else sample
            for _ in steps(sample, style, seed, 6):
                sample.render()
    if twin is not None:
        collections.deque(steps(twin, "greedy", seed, 100_000))
        assert over(twin)


@given(rules=RULES["junqi"], seed=SEEDS, style=STYLES, length=st.integers(0, 500))
def test_a_sample_never_depends_on_the_hidden_state(rules, seed, style, length):
    env = started("junqi", seed, **rules)
    collections.deque(steps(env, style, seed, length))
    for agent in env.possible_agents:
        # Another world that the agent cannot tell from this one gives the same sample, to the byte.
        elsewhere = env.resample(agent, 1)
        assert pickle.dumps(elsewhere.resample(agent, 2)) == pickle.dumps(env.resample(agent, 2))


@given(seed=SEEDS, length=st.integers(0, 400), copies=st.sampled_from([1, 2]))
def test_without_changes_of_kind_a_sample_is_part_of_the_starting_army(seed, length, copies):
    env = started("junqi", seed, promotion=False, conversion=False, copies=copies)
    collections.deque(steps(env, "greedy", seed, length))
    drawn = army(env.resample("player_0", seed), "blue")
    assert drawn.total() == army(env, "blue").total()
    assert all(count <= copies * FULL_ARMY[piece] for piece, count in drawn.items())


def test_at_the_start_samples_are_whole_armies_spread_evenly_within_j4():
    env, flags, marshals = started("junqi"), collections.Counter(), collections.Counter()
    for seed in range(600):
        sample = env.resample("player_0", seed)
        assert army(sample, "blue") == FULL_ARMY
        for piece in pieces(sample, "blue"):
            row = piece["post"] // 15
            assert {"mine": row < 2, "bomb": row < 5}.get(piece["kind"], True)
            flags[piece["post"]] += piece["kind"] == "flag"
            marshals[row == 5] += piece["kind"] == "marshal"
    assert {post for post, count in flags.items() if count} == {1, 3, 6, 8, 11, 13}
    assert all(250 < count < 350 for count in flags.values() if count)
    assert marshals[True] / 1800 == pytest.approx(15 / 57, abs=0.04)


def test_fights_at_the_front_leave_every_flag_and_mine_alive_at_the_back():
    env = started("junqi", 3)
    collections.deque(steps(env, "greedy", 0, 24))
    assert army(env, "blue").total() < 75
    for seed in range(20):
        drawn = pieces(env.resample("player_0", seed), "blue")
        assert sum(piece["kind"] == "flag" for piece in drawn) == 3
        assert [piece["post"] < 30 for piece in drawn if piece["kind"] == "mine"] == [True] * 9


def position(*rows):
    keys = ("post", "side", "arm", "kind")
    return {"position": {"pieces": [dict(zip(keys, row, strict=True)) for row in rows]}}


def kinds_drawn(env, post):
    samples = [env.resample("player_0", seed) for seed in range(150)]
    return {p["kind"] for each in samples for p in pieces(each, "blue") if p["post"] == post}


DUEL = position(
    (176, "red", "rock", "flag"),
    (150, "red", "rock", "captain"),
    (90, "red", "rock", "colonel"),
    (75, "blue", "rock", "general"),
    (1, "blue", "rock", "lieutenant"),
    (40, "blue", "rock", "flag"),
    (60, "blue", "rock", "mine"),
    (20, "blue", "rock", "bomb"),
)


def test_after_a_position_start_j4_tells_nothing():
    env = started("junqi", options=DUEL)
    assert kinds_drawn(env, 75) == {"general", "lieutenant", "flag", "mine", "bomb"}


def test_a_piece_that_beat_a_colonel_and_then_moved_outranks_it():
    env = play(started("junqi", options=DUEL, promotion=False), 90, 75)
    assert kinds_drawn(env, 75) == {"general", "mine"}
    play(env, 179 - 75, 179 - 76)
    assert kinds_drawn(env, 76) == {"general"}


def test_after_an_enemy_win_another_officer_may_have_been_promoted():
    env = started("junqi", options=DUEL)
    play(env, 90, 75, 179 - 1)
    assert "captain" in set().union(*(kinds_drawn(env, post) for post in (1, 20, 40)))
