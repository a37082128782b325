"""The benchmarks' own arithmetic, on cases whose answers are known."""

import itertools
import re

import pandas as pd
import pytest
from scipy.stats import trim_mean

from benchmarks import beside, results, strangers
from benchmarks.checkouts import in_turns, ratios
from benchmarks.exchange import Exchange
from benchmarks.publish import publish
from benchmarks.setups import guessed, setups_of
from benchmarks.text import regrets_of, steps_of
from hiddenranks import __version__, agents
from hiddenranks.envs import republic_v0
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval import evaluate
from hiddenranks.eval.protocols.protocol import protocol_names
from hiddenranks.text import Coach, TextEnv
from hiddenranks.train.sweeps.config import load_sweep
from manual.blocks import ROOT, blocks_in


def test_a_machine_that_slows_down_favours_neither_side():
    speeds = iter([1, 1, *(0.9**call for call in range(8))])
    sides = [lambda: 100 * next(speeds), lambda: 300 * next(speeds)]
    assert ratios(sides, rounds=4) == [pytest.approx(3, rel=0.01)]
    assert in_turns([lambda: 1, lambda: 2], rounds=2) == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("checksum", "verdict"), [(7, "the same bytes"), (8, "OTHER bytes")])
def test_features_are_compared_in_speed_and_in_bytes(checksum, verdict):
    sides = [lambda name, **_: (1000, 7), lambda name, **_: (2500, checksum)]
    for row in beside.features(sides, rounds=3):
        assert row.endswith(f"| 1,000 | 2,500 | 2.50x (2.50 to 2.50) | {verdict}")


def test_an_exchange_among_many_follows_the_ring():
    cost = Exchange(latency=1, whole=5)
    assert [cost.among(workers) for workers in (1, 2, 4)] == [0, 5, 3 + 6]


def test_a_setup_is_guessed_from_the_earlier_half_alone():
    (usual,) = setups_of("random", 1, seed=0)
    rows = [list(row) for row in usual.rows]
    other = next(column for column, piece in enumerate(rows[0]) if piece != rows[0][0])
    rows[0][0], rows[0][other] = rows[0][other], rows[0][0]
    swapped = Setup(tuple(map(tuple, rows)))
    assert guessed([usual, usual, swapped, usual, swapped, swapped]) == [1, 23 / 25, 23 / 25]


@pytest.mark.parametrize("raider", strangers.RAIDERS)
def test_a_raider_takes_the_flag_of_a_random_player(raider):
    result = evaluate("junqi", raider(), "random", 20, rules={"preset": "classic"})
    assert result.wins >= 16
    assert result.endings["flags"] >= 16


def test_the_careful_stranger_never_trusts_a_vote():
    env, careful, impeacher = republic_v0.env(), strangers.Careful(), agents.load("impeacher")
    env.reset(seed=0)
    while not env.view("player_0")["winners"]:
        env.step((careful if env.agent_selection == "player_0" else impeacher).act(env))
    own = [event for event in env.history("player_0") if event.get("seat") == 0]
    assert {event["ballot"] for event in own if event["event"] == "vote"} == {"oppose"}
    assert "impeach" not in {event["event"] for event in own}
    assert evaluate("republic", careful, "random", 40).low > 0.25


def test_a_text_step_is_timed_alone_and_numbered_within_its_game():
    ticks = itertools.count()
    steps = list(steps_of(TextEnv("republic"), 2, clock=lambda: next(ticks)))
    assert {step.seconds for step in steps} == {1}
    assert [step.number for step in steps].count(0) == 2
    assert all("Legal actions: " in step.prompt for step in steps)


def test_a_regret_is_that_of_the_agents_own_move():
    env = republic_v0.env()
    env.reset(seed=0)
    found = Coach().judge(env)
    move = env.action_name(agents.load("random").act(env))
    assert regrets_of(["random"], [env], Coach()) == found.regrets[found.moves.index(move)] > 0


PLACE = "Before.\n\n<!-- generated: sums -->\nstale\n<!-- end of generated -->\n\nAfter.\n"


def test_a_table_reaches_its_page_with_its_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.orig_argv", ["/some/python3", "-m", "benchmarks.sums", "--to", "2"])
    page = tmp_path / "README.md"
    page.write_text(PLACE)
    results.report("sums", ["n", "twice"], ([n, 2 * n] for n in (1, 2)))
    assert publish(results.RESULTS, tmp_path) == ["sums.md"]
    table, caption = blocks_in(page)["sums"].split("\n\n")
    assert table == "| n | twice |\n|---|---|\n| 1 | 2 |\n| 2 | 4 |"
    assert f"`python -m benchmarks.sums --to 2`: hiddenranks {__version__} on" in caption
    assert page.read_text().startswith("Before.")
    assert page.read_text().endswith("After.\n")


def test_a_broken_table_is_not_kept_and_one_without_a_place_changes_no_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.md").write_text(PLACE)
    with pytest.raises(ValueError, match="2 columns"):
        results.report("sums", ["n", "twice"], [[1, 2], [2]])
    assert not results.RESULTS.exists()

    results.report("sums", ["n"], [[1]])
    results.report("products", ["n"], [[1]])
    with pytest.raises(LookupError, match="products"):
        publish(results.RESULTS, tmp_path)
    assert (tmp_path / "README.md").read_text() == PLACE


@pytest.mark.parametrize("name", ["results", "performance", "validation"])
def test_every_table_of_the_manual_was_measured_with_this_release(name):
    tables = blocks_in(ROOT / "docs" / f"{name}.md")
    assert tables
    for title, table in tables.items():
        found = re.search(r"From `python -m benchmarks.*`: hiddenranks (\S+) on", table)
        assert found, title
        assert found[1] == __version__ or ".dev" in __version__, title


@pytest.mark.parametrize("protocol", protocol_names())
def test_the_baselines_files_agree_with_their_sweep_and_the_manual(protocol):
    def rows(table):
        return pd.read_csv(ROOT / "docs" / "baselines" / f"{protocol}-{table}.csv")

    config = load_sweep(f"{protocol.removesuffix('-v1')}-baselines", None, None)
    last = rows("curves").groupby(["case", "seed"])["steps"].max()
    assert set(last.index) == {(case.name, seed) for case in config.cases for seed in config.seeds}
    assert (last >= config.base["steps"]).all()

    shown = blocks_in(ROOT / "docs" / "results.md")[f"baselines-{protocol}"]
    means = dict(re.findall(r"^\| `?([^`|]+?)`? \| ([\d.]+) ", shown, re.MULTILINE))
    played = rows("agents")
    by_name = played.groupby(played["method"].fillna(played["agent"]))["mean"]
    for name, runs in by_name:
        assert float(means[name]) == pytest.approx(100 * trim_mean(runs, 0.25), abs=0.06)
