"""Actions as words."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hiddenranks.envs import IllegalActionError, InputError
from hiddenranks.envs.actions import legal_actions
from playing import RULES, SEEDS, started


@given(data=st.data(), seed=SEEDS)
@pytest.mark.parametrize("name", RULES)
def test_a_name_parses_to_its_action_in_any_case(name, data, seed):
    env, generator = started(name, seed, **data.draw(RULES[name])), np.random.default_rng(seed)
    for step in range(400):
        if not env.in_play:
            break
        action = generator.choice(legal := legal_actions(env.raw_states[0]))
        if step % 8 == 0 or len(legal) < 5:
            text = env.action_name(action)
            assert env.parse_action(text.upper() if step % 3 else text.title()) == [action]
        env.step(action)


def test_every_action_has_its_own_name(game):
    env = started(game)
    count = env.action_space("player_0").n
    assert len({env.action_name(action).lower() for action in range(count)}) == count
    with pytest.raises(InputError, match="from 0 to"):
        env.action_name(count)


def test_a_junqi_move_is_two_actions_or_its_second_half():
    env = started("junqi", preset="classic")
    twin, source = env.clone(), legal_actions(env.raw_states[0])[0]
    twin.step(source)
    target = legal_actions(twin.raw_states[0])[0]
    text = f"{env.action_name(source)}-{twin.action_name(target)}"
    assert (env.parse_action(text), twin.parse_action(text)) == ([source, target], [target])


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("republic", "As king", r"fewer cards than the row below it \(R5\); .*As soldier"),
        ("republic", "as soldeir", "the nearest: As soldier"),
        ("republic", "support", "the decision now is to appoint a card"),
        ("republic", " ", "it is empty; for example: As soldier"),
        ("junqi", "b1 b2", r"never moves \(J6\)"),
        ("junqi", "z99", "no post"),
        ("republic", "I am not sure", "one or two words"),
        ("junqi", "a6 a7 a8", "one decision at a time"),
    ],
)
def test_a_refusal_names_the_rule_and_near_misses(name, text, told):
    env = started(name, options={"deck": list(range(54))} if name == "republic" else None)
    with pytest.raises(IllegalActionError, match=told):
        env.parse_action(text)


def test_a_refused_number_is_named_too():
    with pytest.raises(IllegalActionError, match="That action is `support`"):
        started("republic").step(380)


@given(text=st.text(max_size=12))
@pytest.mark.parametrize("name", RULES)
def test_a_refusal_is_the_same_in_every_world(name, text):
    def answer(env):
        try:
            return env.parse_action(text)
        except IllegalActionError as error:
            return str(error)

    env = started(name)
    assert answer(env) == answer(env.resample("player_0", 1))
