"""`history` and `information_state`: equal in just the games that a seat cannot tell apart."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks.envs import InputError
from hiddenranks.envs.actions import legal_actions
from hiddenranks.eval import evaluate
from playing import RULES, SEEDS, started

GOLDEN = Path(__file__).parents[2] / "golden"
SMALL = {
    "republic": [{"preset": "tiny"}, {"preset": "tiny", "challenges": True, "open_ballot": True}],
    "junqi": [
        {"preset": "tiny"},
        {"preset": "small", "demotion": True, "last_stand": True, "counter_promotion": True},
    ],
}


class Witness:
    """What a seat could write down: the actions that it sees, and each view that it is shown."""

    def __init__(self, env, seat):
        self.env, self.seat, self.agent = env, seat, env.possible_agents[seat]
        self.notes = [json.dumps(env.view(self.agent))]

    @property
    def in_the_dark(self):
        return self.env.in_play and self.env.game.unseen(self.env.raw_states[0], self.seat)

    def step(self, action):
        public = self.env.game.name == "republic" and action not in (380, 381)  # R15
        self.notes += [action] if public or self.env.agent_selection == self.agent else []
        self.env.step(action)
        if (
            not self.in_the_dark
            and (view := json.dumps(self.env.view(self.agent))) != self.notes[-1]
        ):
            self.notes.append(view)


def legal(env):
    return legal_actions(env.raw_states[0])


@pytest.mark.parametrize("case", [0, 1])
def test_in_small_games_the_strings_sort_games_as_a_witness_would(game, case):
    env, generator, found = started(game, **SMALL[game][case]), np.random.default_rng(0), []
    for number in range(90):
        env.reset(seed=number % 6)
        witness = Witness(env, number % env.num_agents)
        while env.in_play:
            witness.step(int(generator.choice(legal(env)[:2])))  # Few, so that games meet.
            if not witness.in_the_dark:
                text, history = env.information_state(witness.agent), env.history(witness.agent)
                found.append(
                    (tuple(witness.notes), text, json.dumps(history), env.raw_states.tobytes())
                )
    notes, texts, histories, states = map(set, zip(*found, strict=True))
    assert len(notes) == len(texts) == len(histories) == len({each[:3] for each in found})
    assert len(texts) < 0.9 * len(states)


@given(data=st.data(), seed=SEEDS)
@pytest.mark.parametrize("name", RULES)
def test_two_games_share_a_string_until_they_look_different(name, data, seed):
    env = started(name, seed, **data.draw(RULES[name]))
    seat, generator = seed % env.num_agents, np.random.default_rng(seed)
    agent = env.possible_agents[seat]
    pair = Witness(env, seat), Witness(env.resample(agent, seed), seat)
    for _ in range(80):
        one, other = (each.env for each in pair)
        if not any(each.in_the_dark for each in pair):
            same = one.information_state(agent) == other.information_state(agent)
            assert same == (pair[0].notes == pair[1].notes)
        shared = sorted({*legal(one)} & {*legal(other)})
        if not shared or one.agent_selection != other.agent_selection:
            break
        action = int(generator.choice(shared))
        for each in pair:
            each.step(action)


def test_junqi_does_not_betray_whether_the_winner_had_a_choice():
    def after_the_fight(*others):
        pieces = [(32, "red", "general"), (56, "red", "flag"), (27, "blue", "major")]
        pieces += [(1, "blue", "flag"), (5, "blue", "major")]
        pieces += [(post, "red", kind) for post, kind in zip((45, 49), others, strict=True)]
        keys = "post", "side", "kind"
        position = {"pieces": [dict(zip(keys, x, strict=True), arm="rock") for x in pieces]}
        env, told = started("junqi", options={"position": position}, arms=1), []
        for action in 32, 27:
            env.step(action)
        while env.agent_selection == "player_0":
            told.append((env.history("player_1"), env.information_state("player_1")))
            env.step(legal(env)[0])
        return [*told, (env.history("player_1"), env.information_state("player_1"))]

    choosing, not_choosing = after_the_fight("captain", "captain"), after_the_fight("bomb", "bomb")
    assert len(choosing) > len(not_choosing) == 1
    assert all(each == not_choosing[0] for each in choosing)


def test_copies_keep_the_past_and_a_world_keeps_only_its_seats(game):
    env = started(game)
    for _ in range(12):
        env.step(legal(env)[0])
    text, world = env.information_state("player_1"), env.resample("player_1", 0)
    for twin in env.clone(), pickle.loads(pickle.dumps(env)), world:
        assert twin.information_state("player_1") == text
    assert len(env.history("player_0")) > 1
    assert world.history("player_0") == [{"event": "start", "view": world.view("player_0")}]
    env.history("player_1")[-1].clear()
    assert env.history("player_1")[-1]
    with pytest.raises(InputError, match="referee"):
        env.information_state("referee")


def test_a_seated_agent_is_shown_the_whole_past(game):
    class Rememberer:
        def act(self, env):
            texts.append(env.information_state(env.agent_selection))
            return legal(env)[0]

    texts = []
    evaluate(game, Rememberer(), "random", 6, rules={"preset": "tiny"})
    assert max(each.count("\n") for each in texts) > 3


def test_the_strings_that_stored_tables_are_keyed_on_stay(game):
    env = started(game, preset="tiny")
    while env.in_play:
        env.step(legal(env)[-1])
    assert env.information_state("player_1") == (
        GOLDEN / f"{game}-information-state.txt"
    ).read_text("utf-8")
