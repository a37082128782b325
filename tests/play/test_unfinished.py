"""Games in progress as files. Never regenerate the samples: add new ones."""

import json
import os
import shutil
from pathlib import Path

import pytest

from hiddenranks._play.session_store import SessionStore
from hiddenranks.envs import InputError, records
from hiddenranks.envs.registry import make_game

KEYS = {"republic": "1" * 24, "junqi": "2" * 24}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "golden" / "unfinished", tmp_path / "kept")


def store_of(game, folder):
    return SessionStore(make_game(game), ["greedy"], seat=0, seed=None, unfinished=folder)


def test_a_game_left_in_format_1_goes_on_where_it_stood(game, folder):
    store = store_of(game, folder)
    assert list(store.unfinished()) == [KEYS[game]]
    table = store.table(KEYS[game])
    assert (table.log[-1].en, table.guesses) == {
        "republic": ("You dismissed A♣; the fine is 50.", {}),
        "junqi": (
            "Red's piece on e5 attacked your bomb on e8, and both died.",
            {58: {"kind": "flag"}},
        ),
    }[game]
    assert table.may_take_back == (game == "republic")
    table.resign()
    store.save(KEYS[game])
    assert store.unfinished() == {}


def test_r17_a_game_goes_on_under_its_own_pay_and_chips(tmp_path):
    store = store_of("republic", tmp_path)
    key = store.open({"pay": [9, 8, 7, 6, 5, 4], "chips": 3}, 1, ["greedy"] * 3)
    store.close()
    view = store_of("republic", tmp_path).table(key).view
    assert (view["pay"], view["chips"]) == ([9, 8, 7, 6, 5, 4], [3, 3, 3, 3])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "upgrade hiddenranks"),
        ({"actions": [383]}, "cannot play 383"),
        ({"actions": [10**30]}, "cannot play 1"),
        ({"seat": 9, "players": ["greedy"] * 3}, "seat must be"),
        ({"seed": -1}, "seed must be"),
        ({"rules": {"jokers": 3}}, "unknown option 'jokers'"),
        ({"players": ["own_agents:Seeded"] * 4}, "unknown opponent"),
        ({"guesses": {"3": {}}}, "no pieces to guess at"),
        ({"setup": "R1"}, "6 rows"),
    ],
)
def test_a_damaged_file_is_named_with_its_cause_and_kept(folder, change, cause):
    path = folder / f"{KEYS['republic']}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
        store_of("republic", folder).table(KEYS["republic"])
    assert path.exists()


@pytest.mark.parametrize("seat", [0, 1])
def test_a_small_junqi_resumes_at_any_point_of_placing(tmp_path, seat):
    store = store_of("junqi", tmp_path)
    table = store.table(key := store.open({"preset": "small"}, seat, ["greedy"]))
    table.play_on()
    for _ in range(5):
        table.act(table.legal()[:1])
        store.save(key)
        store.close()
        again = store.table(key)
        assert again is not table
        assert (again.view, again.log) == (table.view, table.log)
        table = again


def test_a_game_has_one_writer_until_that_lets_go(tmp_path):
    first, second = (store_of("republic", tmp_path) for _ in range(2))
    key = first.open({}, 0, ["greedy"] * 3)
    table = first.table(key)
    table.act(table.legal()[:1])
    first.save(key)
    for use in second.table, second.discard:
        with pytest.raises(InputError, match="has this game open"):
            use(key)
    assert (first.is_open_elsewhere(key), second.is_open_elsewhere(key)) == (False, True)

    first.close()
    assert second.table(key).actions == table.actions
    assert first.is_open_elsewhere(key)
    second.table(key).resign()
    second.save(key)
    assert [path.name for path in tmp_path.iterdir()] == ["finished"]


@pytest.mark.parametrize("resigns", [False, True])
def test_a_finished_game_outlasts_the_server_and_is_recorded_once(game, tmp_path, resigns):
    def store():
        made = make_game(game, {"preset": "tiny"})
        places = {"unfinished": tmp_path, "record": tmp_path / "games.jsonl"}
        return SessionStore(made, ["greedy"], seat=0, seed=0, **places)

    first = store()
    key = first.open({"preset": "tiny"}, 0, ["greedy"] * (first.game.num_seats - 1))
    table = first.table(key)
    while not table.over:
        table.resign() if resigns and table.turn else table.act(
            table.hint()["choices"][0]["actions"]
        )
    first.save(key)
    again = store().table(key)
    assert (again.record(), again.log, store().unfinished()) == (table.record(), table.log, {})
    assert list(records.read(tmp_path / "games.jsonl")) == [table.record()]


def test_only_the_latest_finished_games_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenranks._play.unfinished._MOST_FINISHED", 2)
    store = store_of("republic", tmp_path)
    keys = [store.open({}, 0, ["greedy"] * 3) for _ in range(3)]
    for age, key in enumerate(keys):
        store.table(key).resign()
        store.save(key)
        os.utime(tmp_path / "finished" / f"{key}.json", (age, age))
    assert {path.stem for path in (tmp_path / "finished").iterdir()} == set(keys[1:])
