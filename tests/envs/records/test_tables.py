"""Records as tables, against the histories of the same games."""

import dataclasses

import pandas as pd
import pytest

from hiddenranks.envs import InputError, records
from hiddenranks.envs.records.replay import numbered, stretches
from hiddenranks.envs.republic.cards import card_name
from hiddenranks.eval import evaluate, export

RULES = {
    "republic": [{}, {"challenges": True, "num_players": 5}],
    "junqi": [{"preset": "total", "camp_limit": "all"}, {"preset": "small", "last_stand": True}],
}


@pytest.fixture
def file(game, tmp_path):
    for rules in RULES[game]:
        agent = "heuristic" if game == "republic" else "greedy"
        evaluate(game, agent, "random", 2, rules=rules, record=tmp_path / "games")
    return tmp_path / "games"


def frame(source, *more):
    return records.table(source, *more).read_pandas()


def cells(rows, *columns):
    found = rows[list(columns)].astype(object)
    return [tuple(row) for row in found.where(found.notna(), None).to_numpy()]


def test_games_and_decisions_are_the_records(file):
    games, decisions = frame(file, "games"), frame(file, "decisions")
    for number, record in enumerate(records.read(file), 1):
        row, own = games.iloc[number - 1], decisions[decisions["game"] == number]
        assert (row["game"], row["ending"]) == (number, record.env().snapshot()["ending"])
        assert (row["agent_1"], row["reward_1"]) == (record.agents[1], record.rewards[1])
        assert own["action"].tolist() == record.actions
        env = record.env(0)
        for seat, agent, action, name in cells(own[:50], "seat", "agent", "action", "name"):
            assert (f"player_{seat}", agent) == (env.agent_selection, record.agents[seat])
            assert env.parse_action(name) == [action]
            env.step(action)


@pytest.mark.parametrize("view", ["referee", "player_0", "player_1"])
def test_events_are_those_of_the_history(game, file, view):
    events = frame(file, "events", view)
    for number, record in enumerate(records.read(file), 1):
        own, history = events[events["game"] == number], record.env().history(view)

        def rows(*names, own=own):
            return own[own["event"].isin(names)]

        def told(*names, history=history):
            return [each for each in history if each["event"] in names]

        if game == "republic":
            for kind in "appoint", "dismiss", "draw":
                named = [
                    (x["seat"], x["card"] is not None and card_name(x["card"])) for x in told(kind)
                ]
                assert cells(rows(kind), "seat", "card") == [(a, b or None) for a, b in named]
            assert rows("motion")["carried"].tolist() == [x["carried"] for x in told("count")]
            assert rows("vote")["ballot"].tolist() == [
                y for x in told("count") for y in x["ballots"] if y
            ]
            assert rows("challenge")["correct"].tolist() == [
                x["correct"] for x in told("challenge")
            ]
            assert rows("bankrupt")["seat"].tolist() == [x["seat"] for x in told("bankrupt")]
        else:
            moves = [(x["source"], x["target"], x["fight"]) for x in told("move")]
            assert cells(rows("move", "fight"), "post", "target", "result") == moves
            changes = cells(rows("promotion", "demotion", "conversion"), "post", "becomes")
            assert sorted(changes) == sorted((x["post"], x["kind"]) for x in told("change"))
            assert sorted(rows("removal")["post"]) == sorted(x["post"] for x in told("removal"))


def test_a_junqi_seat_sees_no_kind_and_only_the_arms_that_fights_show(tmp_path):
    evaluate("junqi", "greedy", "heuristic", 2, record=(file := tmp_path / "games"))
    seen, truth = frame(file, "events", "blue"), frame(file)
    theirs, mine = seen[seen["seat"] == 0], seen[seen["seat"] == 1]
    assert {*theirs["event"]} == {"place", "move", "fight"}
    assert theirs["kind"].isna().all()
    assert mine["enemy_kind"].isna().all()
    assert seen["bluff"].isna().all()
    revealed = {}
    fights = truth[truth["event"].isin(["move", "fight"])]
    for row, true in zip(
        seen[seen["event"].isin(["move", "fight"])].itertuples(), fights.itertuples(), strict=True
    ):
        shown, arm, true_arm = revealed.setdefault(row.game, set()), row.arm, true.arm
        if row.seat == 0:
            known = row.post in shown or row.result == "won"
            shown -= {row.post}
            shown |= {row.target} if known and row.result not in ("lost", "both") else set()
        else:
            known, arm, true_arm = (
                row.target in shown or row.result == "lost",
                row.enemy_arm,
                true.enemy_arm,
            )
            shown -= {row.target}
            shown |= {row.target} if row.result == "lost" else set()
        assert (arm == true_arm) if known else pd.isna(arm)
    assert {*frame(file, "decisions", 1)["seat"]} == {1}


def test_files_hold_the_table_and_names_stay_text(file, tmp_path, cli):
    games = [dataclasses.replace(x, agents=["=1+1", *x.agents[1:]]) for x in records.read(file)]
    expected = frame(games)
    assert (
        export(games, tmp_path / "it.parquet")
        == export(games, tmp_path / "it.CSV")
        == len(expected)
    )
    assert pd.read_parquet(tmp_path / "it.parquet").equals(expected)
    read = pd.read_csv(tmp_path / "it.CSV")
    assert read["event"].tolist() == expected["event"].tolist()
    assert {*read[read["seat"] == 0]["agent"]} == {"'=1+1"}
    assert cli("export games it.csv --rows games --seat 0")[:2] == (
        0,
        f"Wrote {len(games)} rows to it.csv\n",
    )


def test_a_bad_line_is_named_and_what_came_before_it_is_kept(file, tmp_path, cli):
    good = len(frame(file, "games"))
    file.write_text(file.read_text() + "\n{}\n")
    status, _, error = cli("export games it.parquet --rows games")
    assert (status, len(pd.read_parquet(tmp_path / "it.parquet"))) == (2, good)
    assert f"line {good + 2}" in error
    assert f"holds the {good} rows before it" in error
    for arguments, cause in [(("rows",), "kind of rows"), (("games", 9), "player_9")]:
        with pytest.raises(InputError, match=cause):
            records.table(file, *arguments)
    for source, cause in [([], "no games"), ([1], "hold 1"), (1, "not 1")]:
        with pytest.raises(InputError, match=cause):
            records.table(source)


def test_rules_that_alternate_are_replayed_together_and_stay_in_order(tmp_path):
    by_rules = []
    for seats in (4, 5):
        file = tmp_path / str(seats)
        evaluate("republic", "heuristic", "greedy", 20, rules={"num_players": seats}, record=file)
        by_rules.append(list(records.read(file)))
    mixed = [record for pair in zip(*by_rules, strict=True) for record in pair]
    assert [[len(x.records) for x in each] for each in stretches(numbered(mixed))] == [[20, 20]]
    for rows in ("games", "events"):
        table, alone = frame(mixed, rows), frame(by_rules[1], rows)
        assert table["game"].is_monotonic_increasing
        even = table[table["game"] % 2 == 0].assign(game=lambda x: x["game"] // 2)
        pd.testing.assert_frame_equal(even.reset_index(drop=True), alone, check_dtype=False)
