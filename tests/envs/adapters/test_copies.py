"""Clones, worlds, ids, the referee's array, and the batch's options."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs import IllegalActionError, InputError
from hiddenranks.envs.encoder import unstack
from hiddenranks.envs.records import GameRecord
from hiddenranks.envs.republic.observations.planes import Plane
from hiddenranks.envs.republic.observations.secrets import Secret
from playing import MODULES, RULES, SEEDS, legal, over, same, started


def advanced(game, seed, steps, **settings):
    env, player = started(game, seed, **settings), agents.load("heuristic")
    for _ in range(steps):
        if not over(env):
            env.step(player.act(env))
    return env


def played_out(games):
    total = 0
    while not games.done.all():
        rewards, done = games.step(games.random_actions())
        assert np.array_equal(done, games.done)
        total += rewards
    return total


def test_a_clone_plays_on_alike_and_apart(game):
    env = advanced(game, 1, 20)
    twin, before = env.clone(), env.snapshot()
    ends = []
    for each in (twin, env):
        assert each.snapshot() == before
        for _ in each.agent_iter():
            if over(each) and len(each.agents) == len(each.possible_agents):
                ends.append((GameRecord.of(each), dict(each.rewards)))
            each.step(None if over(each) else legal(each)[0])
    assert ends[0] == ends[1]


def test_every_game_and_every_copy_has_an_id_of_its_own(game):
    env, games = started(game), MODULES[game].batch(3, seed=0)
    first = env.game_id
    env.step(legal(env)[0])
    assert env.game_id == first
    envs = [env, env.clone(), copy.deepcopy(env), pickle.loads(pickle.dumps(env)), games.env(0)]
    envs += [env.resample("player_0", 0), started(game)]
    batches = [games, games.take([0, 0]), copy.deepcopy(games), env.worlds("player_0", 2, 0)]
    ids = [each.game_id for each in envs] + [x for each in batches for x in each.ids.tolist()]
    start = GameRecord.of(advanced(game, 0, 9999)).start
    for options in (None, start, start):
        env.reset(seed=0, options=options)
        games.reset(seed=0, options=options)
        ids += [env.game_id, *games.ids.tolist()]
    assert len(set(ids)) == len(ids)
    for _ in range(150):
        before = games.ids
        assert np.array_equal(games.step(games.random_actions())[1], games.ids != before)


@pytest.mark.parametrize("name", MODULES)
@given(data=st.data(), seed=SEEDS, steps=st.integers(0, 200), seat=st.integers(0, 1))
def test_worlds_depend_only_on_what_the_seat_knows(name, data, seed, steps, seat):
    env, agent = advanced(name, seed, steps, **data.draw(RULES[name])), f"player_{seat}"
    worlds, others = (each.worlds(agent, 5, seed=1) for each in (env, env.resample(agent, seed)))
    seen = worlds.observe(seat)
    assert all(same(unstack(seen, at), env.observe(agent)) for at in range(5))
    assert np.array_equal(worlds.state(), others.state())
    assert worlds.env(0).snapshot() == env.resample(agent, 1).snapshot()
    for each in (worlds, others):  # Nor do later deals, or random actions, tell the real game.
        each.step(each.random_actions())
        each.reset(where=np.arange(5) < 2)
    assert np.array_equal(worlds.state(), others.state())


def test_worlds_differ_from_each_other_and_by_seed(game):
    env = advanced(game, 0, 10)
    states = np.concatenate([env.worlds("player_0", 8, seed).state() for seed in (0, 1)])
    assert len(np.unique(states, axis=0)) == 16


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("observation", ["planes", "features"])
def test_without_autoreset_a_game_pays_once_and_stays(game, threads, observation):
    games = MODULES[game].batch(6, 0, autoreset=False, threads=threads, observation=observation)
    total, ended = played_out(games), games.state()
    for at in range(6):
        env = games.env(at)
        assert total[at].tolist() == pytest.approx(list(env.rewards.values()))
        for seat, agent in enumerate(env.possible_agents):
            assert same(unstack(games.observe(seat), at), env.observe(agent))
    rewards, done = games.step(np.full(6, 999))
    assert (rewards.any(), done.all(), set(games.seats)) == (False, True, {-1})
    assert same(games.observe(), games.observe(games.seats))
    assert not games.observe()["action_mask"].any()
    assert np.array_equal(games.state(), ended)


def test_a_partial_reset_deals_what_autoreset_would(game):
    auto, manual = (MODULES[game].batch(5, 3, autoreset=each) for each in (True, False))
    endings = 0
    for _ in range(300):
        actions = auto.random_actions()
        (rewards, done), (others, _) = auto.step(actions), manual.step(actions)
        manual.reset(where=manual.done)
        assert np.array_equal(rewards, others)
        assert same(auto.observe(), manual.observe())
        endings += done.sum()
    assert endings > 3
    with pytest.raises(IllegalActionError, match="game 0"):
        manual.step(np.full(5, 999))


def test_a_reset_can_seed_or_fix_some_games(game):
    games, where = MODULES[game].batch(3, 0), np.array([False, True, False])
    before, seeded, fixed = games.state(), MODULES[game].batch(3, 7).state(), started(game, 9)
    games.reset(7, where=where)
    assert np.array_equal(games.state(), [before[0], seeded[1], before[2]])
    games.reset(options=GameRecord.of(advanced(game, 9, 9999)).start, where=~where)
    assert np.array_equal(games.state(), [fixed.state(), seeded[1], fixed.state()])


@pytest.mark.parametrize("autoreset", [True, False])
def test_skipping_forced_decisions_changes_only_what_is_asked(game, autoreset):
    games = MODULES[game].batch(1, 2, skip_forced=True, autoreset=autoreset)
    env, skipped, done = started(game, 2), 0, [False]
    while not done[0]:
        assert same(unstack(games.observe(), 0), env.observe(env.agent_selection))
        assert len(legal(env)) > 1
        env.step((actions := games.random_actions())[0])
        rewards, done = games.step(actions)
        while len(legal(env)) == 1:
            env.step(legal(env)[0])
            skipped += 1
    assert skipped
    assert rewards[0].tolist() == pytest.approx(list(env.rewards.values()))


def test_taken_games_are_exact_copies_that_go_their_own_way(game):
    games = MODULES[game].batch(4, 0)
    seen, before = games.observe(), games.state()
    kept, taken = copy.deepcopy(seen), games.take([3, 3, 1])
    assert np.array_equal(taken.state(), before[[3, 3, 1]])
    assert np.array_equal(games.take(np.arange(4) == 2).state(), before[[2]])
    taken.step(taken.random_actions())
    games.observe(1)
    assert same(seen, kept)
    assert np.array_equal(games.state(), before)
    assert len(games.take([])) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda games: games.take([4]),
        lambda games: games.take([-1]),
        lambda games: games.take([0.5]),
        lambda games: games.take([True]),
        lambda games: games.env(4),
        lambda games: games.observe(4),
        lambda games: games.observe(-1),
        lambda games: games.observe([0, 1]),
        lambda games: games.reset(where=[0, 1, 0, 1]),
        lambda games: games.reset(1, options={"deck": []}),
        lambda games: games.env(0).worlds("player_9", 2),
        lambda games: games.env(0).worlds("player_0", 10**9),
    ],
)
def test_a_bad_request_changes_nothing(call):
    games = MODULES["republic"].batch(4, 0)
    before = games.raw_states.tobytes()
    with pytest.raises(InputError):
        call(games)
    assert games.raw_states.tobytes() == before


@given(rules=RULES["republic"], seed=SEEDS, steps=st.integers(0, 60))
def test_republics_state_holds_every_hand_and_the_deck(rules, seed, steps):
    env = advanced("republic", seed, steps, **rules)
    state, truth = env.state(), env.snapshot()
    seat, secret = truth["actor"] or 0, state[Plane.width() :]
    assert env.state_space.contains(state)
    assert np.array_equal(state[: Plane.width()], env.observe(f"player_{seat}")["observation"])
    hands = [np.flatnonzero(each).tolist() for each in secret[: Secret.HANDS.size].reshape(5, -1)]
    others = truth["hands"][seat + 1 :] + truth["hands"][:seat]
    assert hands == others + [[]] * (5 - len(others))
    assert secret[Secret.DRAW_ORDER :][truth["deck"]].tolist() == [
        *range(1, len(truth["deck"]) + 1)
    ]


def test_junqis_state_shows_both_armies_on_one_board():
    env = advanced("junqi", 0, 100)
    own, enemy = np.split(env.state(), 2)
    assert env.state_space.contains(env.state())
    assert np.array_equal(enemy[:13].any(axis=0), own[16:20].any(axis=0))
