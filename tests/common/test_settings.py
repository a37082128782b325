"""What a user is told about options that do not fit."""

import functools

import gymnasium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from hiddenranks._common.settings import Settings
from hiddenranks.envs import InputError
from hiddenranks.envs.junqi.options import PRESETS as JUNQI
from hiddenranks.envs.junqi.options import Piece
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.republic.options import PRESETS as REPUBLIC
from playing import MODULES, RULES

ONE_SEAT = ["observation", "render_mode", "seat", "skip_forced", "opponent"]


def test_a_misspelt_keyword_is_suggested_beside_the_rules(game):
    name, rule = f"hiddenranks/{game.title()}-v0", {"republic": "num_players", "junqi": "preset"}
    for build, keywords in [
        (MODULES[game].env, ["observation", "illegal", "render_mode"]),
        (functools.partial(MODULES[game].batch, 2), ["observation", "illegal", "threads", "seed"]),
        (functools.partial(gymnasium.make, name), ONE_SEAT),
        (functools.partial(gymnasium.make_vec, name, 2), [*ONE_SEAT, "autoreset_mode"]),
    ]:
        for keyword in [*keywords, rule[game]]:
            with pytest.raises(InputError, match=f"did you mean '{keyword}'.*{rule[game]}"):
                build(**{keyword + "x": 1})
        with pytest.raises(InputError, match=r"'Observation' \(did you mean 'observation'"):
            build(Observation="features")


def test_only_a_constructors_own_keywords_are_offered():
    with pytest.raises(InputError) as refused:
        MODULES["republic"].env(thread=2)
    assert "threads" not in str(refused.value)


class Network(Settings):
    hidden: list[int] = Field([8], min_length=1, max_length=3)
    name: str = Field("small", min_length=2)


class Recipe(Settings):
    network: Network


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hidden": []}, "network.hidden must have at least 1 item, not 0"),
        ({"hidden": (8,) * 5}, "network.hidden must have at most 3 items, not 5"),
        ({"name": ""}, "network.name cannot be '': String should have at least 2 characters"),
    ],
)
def test_a_wrong_length_reads_well(values, message):
    with pytest.raises(InputError) as refused:
        Recipe.parse({"network": values})
    assert str(refused.value) == message


@pytest.mark.parametrize(
    ("field", "names"), [("side", SIDE_NAMES), ("arm", ARM_NAMES), ("kind", KIND_NAMES)]
)
def test_a_piece_takes_exactly_the_games_names(field, names):
    piece = {"post": 0, "side": "red", "arm": "rock", "kind": "flag"}
    assert tuple(getattr(Piece.parse(piece | {field: n.upper()}), field) for n in names) == names
    with pytest.raises(InputError, match=f"{field} must be one of '{names[0]}'"):
        Piece.parse(piece | {field: "green"})


@given(data=st.data())
@pytest.mark.parametrize(("name", "presets"), [("junqi", JUNQI), ("republic", REPUBLIC)])
def test_the_chosen_options_make_the_same_game(name, presets, data):
    rules = data.draw(RULES[name]) | {"preset": data.draw(st.sampled_from(list(presets)))}
    options = make_game(name, rules | ({"cards": 54} if name == "republic" else {})).options
    assert make_game(name, options.chosen()).options == options
    assert make_game(name).options.chosen() == {}
