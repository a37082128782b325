"""Data sets of positions, and grading replies to them."""

import json

import pandas as pd
import pytest

from hiddenranks.envs import InputError
from hiddenranks.text import Coach, Prompter, grade, write_positions
from playing import play, started

QUICK = {"coach": "champion+search:2", "players": ["heuristic", "random"], "progress": False}


def rows_in(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_a_row_is_what_its_seat_would_be_asked_and_told(game, tmp_path):
    given = {"per_game": 3, "format": "jsonl", "language": "zh", "test_share": 0}
    assert write_positions(game, tmp_path, 2, **given, **QUICK) == {"train": 6, "test": 0}
    assert not (tmp_path / "test.jsonl").exists()
    for row in rows_in(tmp_path / "train.jsonl"):
        env = play(started(game, row["deal"]), *row["actions"])
        found = Coach(QUICK["coach"]).judge(env)
        assert row["system"] == Prompter("zh").system(env)
        assert row["prompt"] == Prompter("zh").prompt(env)
        assert (row["legal"], row["values"]) == (found.moves, found.values.tolist())
        assert row["played"] in row["legal"]
        assert grade(row, f"Action: {row['best']}") == (row["best"], 0, None)
        assert grade(row, row["legal"][-1]).regret == found.regrets[-1]
        assert grade(row, "") == (None, None, "回复里没有答案")


def test_a_deal_that_comes_up_twice_stays_in_one_split(tmp_path):
    rules = {"preset": "tiny"}
    write_positions("republic", tmp_path, 120, per_game=1, test_share=0.5, rules=rules, **QUICK)
    decks = {}
    for split in "train", "test":
        deals = pd.read_parquet(tmp_path / f"{split}.parquet")["deal"]
        dealt = (started("republic", deal, **rules).snapshot() for deal in deals)
        decks[split] = [str([each["hands"], each["deck"]]) for each in dealt]
    assert len({*decks["train"], *decks["test"]}) < sum(map(len, decks.values()))
    assert not set(decks["train"]) & set(decks["test"])


def test_games_without_a_deal_are_split_too_and_set_ups_are_left_out(tmp_path):
    given = {"test_share": 0.5, "rules": {"preset": "small"}, "format": "jsonl"}
    assert all(write_positions("junqi", tmp_path, 8, **given, **QUICK).values())
    assert not any("Place your" in row["prompt"] for row in rows_in(tmp_path / "test.jsonl"))


def test_workers_and_an_interruption_change_nothing(tmp_path):
    def written(name, **more):
        write_positions("republic", tmp_path / name, 10, per_game=1, **QUICK, **more)
        return pd.read_parquet(tmp_path / name / "train.parquet").to_json()

    whole = written("one")
    (tmp_path / "one/jobs/8.part").unlink()
    (tmp_path / "one/train.parquet").unlink()
    assert written("one") == written("two", workers=2) == whole
    with pytest.raises(InputError, match="other language"):
        written("one", language="zh")


def test_a_split_that_its_user_has_edited_is_not_written_again(tmp_path):
    given = {"per_game": 2, "test_share": 0, "format": "jsonl", **QUICK}
    sizes = write_positions("republic", tmp_path, 1, **given)
    (tmp_path / "train.jsonl").write_text("my own rows\n")
    assert write_positions("republic", tmp_path, 1, **given) == sizes == {"train": 2, "test": 0}
    assert (tmp_path / "train.jsonl").read_text() == "my own rows\n"


def test_the_command_takes_a_template_as_people_save_it(cli, tmp_path):
    (tmp_path / "layout.txt").write_bytes(b"\xef\xbb\xbfGo.\r\n$legal\r\n")
    line = "positions republic data --games 1 --per-game 2 --test-share 0 --format JSONL"
    status, said, _ = cli(f"{line} --template layout.txt --coach champion+search:2")
    assert (status, said) == (0, "Wrote 2 positions to train on and 0 to test to data\n")
    row, _ = rows_in(tmp_path / "data/train.jsonl")
    assert row["prompt"] == f"Go.\nLegal actions: {', '.join(row['legal'])}"

    status, _, said = cli("positions republic . --games 1")
    assert (status, "already exists" in said) == (2, True)
    for change, cause in [
        ({"format": 2}, "format"),
        ({"legal": row["legal"][::-1]}, "not those of its deal"),
    ]:
        with pytest.raises(InputError, match=cause):
            grade(row | change, "settle")
    del row["actions"]
    with pytest.raises(InputError, match="no 'actions'"):
        grade(row, "settle")
