import codecs
import json

import gymnasium
import pytest

from hiddenranks import agents
from hiddenranks.envs import InputError
from hiddenranks.envs.junqi_v0 import Setup
from junqi_board import duel
from playing import same, started
from setups import CELLS, jql

GRID = Setup.from_jql([jql()] * 3).to_text()


def army(env, side):
    return Setup.from_view(env.view("referee"), side)


def test_a_layout_stands_front_row_first_from_its_owners_left():
    env = started("junqi", options={"setups": {"red": jql(), "blue": jql()}}, preset="classic")
    kinds = {piece["post"]: piece["kind"] for piece in env.snapshot()["pieces"]}
    assert [kinds[post] for post in (30, 34, 44, 56)] == [
        "major_general",
        "general",
        "marshal",
        "flag",
    ]
    assert all(kinds[post] == kinds[59 - post] for post in kinds)


def test_each_sector_has_its_own_layout_and_arm(tmp_path):
    (tmp_path / "布 局.JQL").write_bytes(jql((0, 4)))
    sectors = [(jql(), "Paper"), (tmp_path / "布 局.JQL", "rock"), (jql(), "scissors")]
    for given in (sectors, {arm: layout for layout, arm in sectors}):
        found = army(started("junqi", options={"setups": {"Blue": given}}), "blue")
        assert found.to_jql() == [(jql(), "paper"), (jql((0, 4)), "rock"), (jql(), "scissors")]
    names = found.save(tmp_path / "mine.jql")
    assert names[1] == str(tmp_path / "mine-2-rock.jql")
    assert Setup.from_jql(names, ["paper", "rock", "scissors"]) == found


@pytest.mark.parametrize("rules", [{}, {"preset": "double"}, {"arms": 1}, {"arms": 1, "copies": 2}])
def test_a_saved_deal_is_the_same_game_again(rules, tmp_path):
    dealt, agent = started("junqi", 5, **rules), agents.load("heuristic")
    paths = {side: army(dealt, side).save(tmp_path / f"{side}.txt")[0] for side in ("red", "blue")}
    again = started("junqi", 6, {"setups": paths}, **rules)
    for _ in range(60):
        assert same(dealt.last()[0], again.last()[0])
        dealt.step(action := agent.act(dealt))
        again.step(action)


def test_the_side_without_a_setup_deploys_as_the_rules_say():
    options = {"setups": {"blue": GRID}}
    assert army(started("junqi", 3, options), "red") == army(started("junqi", 3), "red")
    env, agent = started("junqi", 0, options, deployment="players"), agents.load("heuristic")
    for _ in range(75):
        assert {piece["side"] for piece in env.view("player_0")["pieces"]} <= {"red"}
        assert env.agent_selection == "player_0"
        env.step(agent.act(env))
    assert (env.snapshot()["phase"], army(env, "blue").to_text()) == ("pick", GRID)


def test_each_game_of_a_vector_environment_draws_its_own_other_side():
    envs = gymnasium.make_vec("hiddenranks/Junqi-v0", 2, seat=1)
    seen = envs.reset(seed=0, options={"setups": {"red": GRID}})[0]["observation"]
    assert (seen[0] != seen[1]).any()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (jql((26, 0)), r"rock flag on row 1, column 1 must stand in a headquarters \(J4\)"),
        (jql((20, 15)), r"rock mine on row 4, column 1 must stand in the back two rows \(J4\)"),
        (jql((9, 4)), r"rock bomb on row 1, column 5 may not stand in the front row \(J4\)"),
        (jql((6, 7)), r"rock colonel on row 2, column 2 is in a camp"),
        (jql(cells=[0, *CELLS[1:]]), r"row 1, column 1 is empty, and only camps may be \(J4\)"),
        (jql(cells=[5, *CELLS[1:]]), r"2 of rock marshal, not 1 \(J3\)"),
        (jql(cells=[99, *CELLS[1:]]), "holds 99, which is no piece"),
        (jql()[:-1], "has 50 bytes, not 49"),
        (b"hello", "not a .jql layout"),
        ([jql()] * 6, "30 columns, and this board has 15"),
        ([(jql(), "rock")] * 3, r"\(J3\)"),
        ([(jql(), "lizard")] * 3, "unknown arm"),
        (GRID.replace("R7", "Q7"), "line 2: 'Q7' is no piece"),
        (GRID.replace("R7 ", ""), "row 1 has 14 cells"),
        (GRID.replace("format 1", "format 2"), "upgrade hiddenranks"),
        ("missing.txt", "missing.txt: cannot be read"),
    ],
    ids=lambda each: None if isinstance(each, str) and "\n" not in each else "",
)
def test_a_bad_setup_is_refused_with_the_piece_and_the_rule(given, message):
    env = started("junqi")
    before = env.snapshot()
    with pytest.raises(InputError, match=f"red's set-up: .*{message}"):
        env.reset(seed=1, options={"setups": {"red": given}})
    assert env.snapshot() == before


def test_a_setup_that_mixes_arms_has_no_jql(tmp_path):
    with pytest.raises(InputError, match="save a text grid: it mixes arms"):
        army(started("junqi"), "red").save(tmp_path / "a.jql")
    assert not list(tmp_path.iterdir())


SAVES = [
    lambda text: codecs.BOM_UTF8 + text.encode(),
    lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16"),
    lambda text: text.swapcase().replace("FALSE", "false").encode(),
]


@pytest.mark.parametrize(
    "save", [*SAVES, lambda text: f"# 我的\n{text[9:].replace(' ', ',')}".encode()]
)
def test_a_grid_reads_the_same_however_it_is_saved(save, tmp_path):
    (tmp_path / "a.txt").write_bytes(save(GRID))
    assert Setup.load(tmp_path / "a.txt").to_text() == GRID


@pytest.mark.parametrize("save", SAVES)
def test_a_position_file_reads_the_same_however_it_is_saved(save, tmp_path):
    board = duel("rock major", "paper bomb")
    (tmp_path / "a.json").write_bytes(save(json.dumps(board.position | {"format": 1}, indent=1)))
    assert (
        started("junqi", options={"position": tmp_path / "a.json"}).snapshot()
        == board.env.snapshot()
    )


def test_a_grid_typed_with_a_chinese_input_method_reads_like_a_plain_one():
    setup = Setup.from_view(started("junqi").view("player_0"))
    wide = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}
    for text in (setup.to_text(), setup.to_text().replace(".", "。").replace(" ", "、").lower()):
        assert Setup.from_text(text.translate(wide)) == setup
