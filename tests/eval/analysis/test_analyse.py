"""Reports of how agents play."""

import collections
import dataclasses
import json

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import InputError, records
from hiddenranks.eval import analyse, evaluate
from hiddenranks.eval.stats.intervals import Running
from republic_table import IMPEACH, SETTLE


def shares(file):
    return {(x["agent"], x["section"], x["measure"]): x["share"] for x in analyse(file).measures}


def test_it_finds_what_republics_scripts_are_known_to_do(tmp_path):
    played = evaluate("republic", "opposer", "impeacher", 200, record=(file := tmp_path / "games"))
    found = shares(file)
    assert found["opposer", "Results", "score"] == pytest.approx(played.score)
    assert found["opposer", "Motions that it supports", "all"] == 0
    assert found["impeacher", "Its motions", "made, when the fine exceeds the bonus"] > 0.95
    assert found["opposer", "Who gains, of its votes", "it gained chips"] == 0
    offices = [x for key, x in found.items() if key[0] == "opposer" and "Offices" in key[1]]
    assert sum(offices) == pytest.approx(1)


def test_r17_the_measures_hold_for_rows_that_pay_nothing_or_an_unusual_amount(tmp_path):
    rules = {"pay": [15, 15, 15, 15, 0, 0], "challenges": True}
    evaluate("republic", "impeacher", "random", 8, rules=rules, record=(file := tmp_path / "games"))
    cases = collections.Counter()
    for each in analyse(file).measures:
        cases[each["measure"]] += each["cases"]
    assert cases["that pay supporters 11 to 19"] > 0 == cases["that pay supporters 20 or more"]
    choices = 0
    for record in records.read(file):
        env = record.env(0)
        for action in record.actions:
            view = env.view("referee")
            ends_dismissals = view["phase"] == "dismiss" and action in (SETTLE, IMPEACH)
            choices += ends_dismissals and bool(view["just_dismissed"])
            env.step(action)
    made = [f"made, when the fine {words} the bonus" for words in ("exceeds", "is within")]
    assert sum(cases[name] for name in made) == choices


def test_it_finds_what_junqis_rules_and_scripts_imply(tmp_path):
    rules, file = {"preset": "classic", "deployment": "players"}, tmp_path / "games"
    evaluate("junqi", "heuristic", "random", 12, rules=rules, record=file)
    found = shares(file)
    assert found["random", "Where its bombs start", "front row"] == 0
    assert found["random", "Where its bombs start", "second row"] > 0
    for section, name in [("Its moves", "were attacks"), ("Its flags", "beside 1 or more mines")]:
        assert found["heuristic", section, name] > found["random", section, name]
    assert (
        found["heuristic", "Its attacks", "killed both"]
        == found["random", "Its defences", "killed both"]
    )


def test_intervals_cover_the_truth_when_a_games_events_go_together():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(400):
        x = generator.integers(1, 20, 60).astype(float)
        y = generator.binomial(x.astype(int), generator.beta(1, 3, 60)).astype(float)
        (running := Running()).add(y, x)
        covered += running.as_share()["low"] < 0.25 < running.as_share()["high"]
    assert 0.92 < covered / 400 < 0.98


def test_the_report_with_a_networks_values(game, tmp_path, cli):
    evaluate(game, "greedy", "heuristic", 2, rules={"preset": "tiny"}, record=tmp_path / "raw")
    games = [
        dataclasses.replace(x, agents=["<b>", *x.agents[1:]])
        for x in records.read(tmp_path / "raw")
    ]
    records.write(tmp_path / "games", games)
    found = json.loads(cli("analyse games --agent pretrained --game 2 --out it --json")[1])
    first = agents.load("pretrained").value(games[1].env(0))
    assert found["values"][0]["value"] == pytest.approx(float(first))
    page = (tmp_path / "it/report.html").read_text()
    assert ("&lt;b&gt;" in page, "<td><b></td>" in page, "Turning points" in page) == (
        True,
        False,
        True,
    )
    for options, cause in [
        ({"agent": "greedy"}, "only a network"),
        ({"agent": "pretrained", "game": 9}, "no game 9"),
    ]:
        with pytest.raises(InputError, match=cause):
            analyse(games, **options)

    (tmp_path / "games").write_text((tmp_path / "games").read_text() + "oops")
    status, _, error = cli("analyse games --out it")
    assert (status, f"line {len(games) + 1}" in error) == (2, True)
    assert json.loads((tmp_path / "it/results.json").read_text())["games"] == len(games)


def test_champion_judges_the_chosen_game_unless_another_is_named(game, tmp_path):
    evaluate(game, "greedy", "heuristic", 2, record=tmp_path / "games")
    games = list(records.read(tmp_path / "games"))
    found = analyse(games, game=2)
    assert found.values == analyse(games, game=2, agent="champion").values
    assert found.values[0]["value"] == pytest.approx(agents.load("champion").value(games[1].env(0)))
    with pytest.raises(InputError, match="no game 9"):
        analyse(games, game=9)


def test_a_repair_is_no_chance_to_impeach(tmp_path):
    path = tmp_path / "games.jsonl"
    evaluate("republic", "random", "random", 200, rules={"challenges": True}, record=path)
    rows = analyse(path, out=tmp_path / "out").measures
    (row,) = (x for x in rows if x["measure"] == "made, when the fine exceeds the bonus")
    assert row["low"] < 0.5 < row["high"]  # `random` settles or impeaches alike.
