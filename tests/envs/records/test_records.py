import codecs
import dataclasses
import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs import InputError, records
from hiddenranks.eval import evaluate
from junqi_board import duel
from playing import MODULES, RULES, SEEDS, over, same, started


def finished(env, player="greedy"):
    agent, seen = agents.load(player), []
    while not over(env):
        seen.append((env.agent_selection, env.last()[0]))
        env.step(agent.act(env))
    return seen


@pytest.mark.parametrize("name", MODULES)
@settings(max_examples=10)
@given(data=st.data(), seed=SEEDS, observation=st.sampled_from(["planes", "features"]))
def test_a_record_gives_back_every_observation(name, tmp_path_factory, data, seed, observation):
    env = started(name, seed, observation=observation, **data.draw(RULES[name]))
    seen, path = finished(env), tmp_path_factory.mktemp("records") / "games.jsonl"
    assert records.write(path, records.GameRecord.of(env)) == 1
    (record,) = records.read(path)
    assert record == records.GameRecord.of(env)
    for step, (agent, shown) in zip(record.steps(observation), seen, strict=True):
        assert (f"player_{step.seat}", step.reward) == (agent, env.rewards[agent])
        assert same(step.observation, shown)
    assert record.env().snapshot() == env.snapshot()


def test_a_junqi_position_and_a_forfeit_are_recorded(tmp_path):
    env = duel("rock general", "rock major", round=4, illegal="forfeit").attack().env
    env.step(0)
    records.write(tmp_path / "a", [records.GameRecord.of(env, ["me", "军棋"])])
    (record,) = records.read(tmp_path / "a")
    assert (record.forfeit, record.agents, record.start["position"]["round"]) == (
        True,
        ["me", "军棋"],
        4,
    )
    assert record.env().snapshot() == env.snapshot()


def test_only_a_whole_game_has_a_record_and_a_resampled_one_keeps_no_past():
    env = started("republic")
    with pytest.raises(InputError, match="not over"):
        records.GameRecord.of(env)
    env.step(agents.load("greedy").act(env))
    twin = env.resample("player_0", 0)
    assert (twin.log.whole, twin.log.actions) == (False, [])
    finished(twin)
    with pytest.raises(InputError, match="resampled"):
        records.GameRecord.of(twin)


def test_eval_records_the_games_that_it_scores(game, tmp_path):
    result = evaluate(game, "heuristic", "random", 8, record=tmp_path / "new" / "a.jsonl")
    assert result == evaluate(game, "heuristic", "random", 8)
    games = list(records.read(tmp_path / "new" / "a.jsonl"))
    rewards = [each.rewards[each.agents.index("heuristic")] for each in games]
    seats = len(games[0].agents)
    assert (1 + (seats - 1) * sum(rewards) / 8) / seats == pytest.approx(result.score)


@pytest.fixture
def lines(tmp_path):
    evaluate("republic", "greedy", "greedy", 4, record=tmp_path / "clean")
    return (tmp_path / "clean").read_text().splitlines()


def changed(line, **changes):
    return json.dumps(json.loads(line) | changes)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda line: line[:200], "the JSON is cut off"),
        (lambda line: line + "}", "not valid JSON at column"),
        (lambda line: changed(line, format=2, more=1), "format is 2.*upgrade hiddenranks"),
        (lambda line: changed(line, actions=[383]), r"actions\[0\]: player_0 cannot play 383"),
        (lambda line: changed(line, actions=[10**30]), "actions run from 0 to 383"),
        (lambda line: changed(line, actions=[]), "not over after its 0 actions"),
        (lambda line: changed(line, actions=json.loads(line)["actions"] * 2), "is over after"),
        (lambda line: changed(line, rewards=[0, 0, 0, 0.5]), "but the game gives"),
        (lambda line: changed(line, agents=["a"]), "must name 4 seats"),
        (lambda line: changed(line, start={}), "start: it must hold one key"),
        (lambda line: changed(line, action=[]), "did you mean 'actions'"),
        (lambda line: line.replace('"open_ballot":false', '"open_ballot":true'), "it was edited"),
        (lambda line: "[" * 100_000, "nested too deeply"),
        (lambda line: "x" * (17 << 20), "at most 16 MB"),
    ],
)
def test_a_bad_line_is_named_and_the_games_before_it_are_read(lines, tmp_path, edit, message):
    (tmp_path / "bad").write_text("\n".join([*lines[:2], "", edit(lines[2]), lines[3]]))
    games = records.read(tmp_path / "bad")
    assert [next(games), next(games)] == list(records.read(tmp_path / "clean"))[:2]
    with pytest.raises(InputError, match=f"bad, line 4: .*{message}"):
        next(games)


@pytest.mark.parametrize("start", [{"position": "a.json"}, {"setups": {"red": "a", "blue": "b"}}])
def test_a_junqi_record_opens_no_other_file(start, lines, tmp_path):
    (tmp_path / "bad").write_text(changed(lines[0], game="junqi", rules={}, start=start))
    with pytest.raises(InputError, match="must be written out"):
        list(records.read(tmp_path / "bad"))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: re.sub(r"(?<=[:,[])(\d+)(?=[,\]])", r"\1.0", text).encode(),
        lambda text: text.replace('"game":"republic"', '"GAME": "Republic"').encode(),
        lambda text: text.replace("\n", "\n\ufeff").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(save, lines, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "棋 谱.jsonl").write_bytes(save("\n".join(lines)))
    assert list(records.read("~/棋 谱.jsonl")) == list(records.read(tmp_path / "clean"))


def test_writing_adds_to_a_file_and_never_spoils_one(lines, tmp_path):
    path, games = tmp_path / "mine", list(records.read(tmp_path / "clean"))
    path.write_text(lines[0])
    renamed = dataclasses.replace(games[1], agents=list("abcd"))
    records.write(path, [renamed])
    assert list(records.read(path)) == [games[0], renamed]
    for other in (b"my thesis", f"{lines[0]}\n{lines[1][:99]}".encode(), lines[0].encode("utf-16")):
        path.write_bytes(other)
        with pytest.raises(InputError, match="cannot add games to"):
            records.write(path, games)
        assert path.read_bytes() == other


def test_a_file_is_read_as_a_stream(lines):
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        print(lines[0], file=pipe, flush=True)
        assert next(records.read(f"/dev/fd/{reading}")).game == "republic"
    os.close(reading)
