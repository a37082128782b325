import io
import json
import os
import signal
import subprocess
import sys
import urllib.request

import numpy as np
import pytest
from PIL import Image

from hiddenranks.envs import records
from hiddenranks.envs.junqi_v0 import Setup
from setups import jql


@pytest.fixture
def typing(cli, monkeypatch):
    def typing(line, *typed):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(typed)))
        status, out, error = cli(line)
        assert status == 0, error
        return out

    return typing


def test_republic_in_the_terminal(typing, cli):
    cards = [value + suit for value in [*"A23456789TJQK"] for suit in "sHdC"] + ["joker"]
    tries = [f"{card} Soldier" for card in cards] + [f"dismiss {card}" for card in cards]
    lines = ["9z lord", "help", "hint", "moves", *[*tries, "SETTLE", "yes"] * 30]
    out = typing("play republic greedy --terminal --seat 2 --record a.jsonl", *lines)
    for words in (
        "No: '9z' is no card",
        "pretrained would play",
        "is not in the hand (R5)",
        "Won by",
    ):
        assert words in out
    assert next(records.read("a.jsonl")).agents == ["greedy", "greedy", "human", "greedy"]
    assert json.loads(cli("replay a.jsonl --check --json")[1])["games"] == 1


def test_the_terminal_deals_afresh_unless_given_the_seed_that_it_shows(typing):
    one, other = (typing("play republic greedy --terminal", "resign") for _ in range(2))
    assert one.split()[-1] != other.split()[-1]
    assert typing(f"play republic greedy --terminal --seed {one.split()[-1]}", "resign") == one


def test_junqi_in_the_terminal(typing, tmp_path):
    (tmp_path / "my layout.jql").write_bytes(jql())
    setting_up = [
        'load "my layout.jql"',
        "b1 a6",
        "A6 E6",
        "save my own.txt",
        "save notes",
        "start",
    ]
    (tmp_path / "notes").write_text("keep me")
    line = "play junqi greedy --terminal --rule preset=classic --rule deployment=players --record a"
    out = typing(line, *setting_up, "b1 b2", "C6-C7", "resign")
    for words in (
        "must stand in a headquarters (J4)",
        "never moves (J6)",
        "brigadier on c6 attacked",
    ):
        assert words in out
    assert Setup.load("my own.txt").to_jql() == [(jql((0, 4)), "rock")]
    assert next(records.read("a")).forfeit
    assert ("exists and is not a set-up" in out, (tmp_path / "notes").read_text()) == (
        True,
        "keep me",
    )
    (tmp_path / "my own.txt").rename(tmp_path / "mine.txt")
    assert "You left" in typing(
        "play junqi greedy --terminal --seat blue --setup mine.txt --rule arms=1"
    )


def test_replay_shows_a_game_from_any_seat_and_as_a_gif(typing, cli):
    cli("eval republic greedy random --games 3 --rule num_players=3 --record a")
    record = list(records.read("a"))[1]
    assert "holds" in typing("replay a --game 2")
    assert record.env(render_mode="ansi").render("player_1") in typing("replay a --game 2 --seat 1")
    typing("replay a --game 2 --seat 1 --gif a.gif")
    with Image.open("a.gif") as gif:
        assert gif.n_frames == len(record.actions) + 1
        gif.seek(gif.n_frames - 1)
        last = np.array(gif.convert("RGB"), int)
    assert np.abs(last - record.env(render_mode="rgb_array").render("player_1")).mean() < 3


def test_replay_names_a_bad_line_and_still_shows_the_games_before_it(cli, typing, tmp_path):
    cli("eval republic greedy greedy --games 4 --record a")
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-50])
    status, _, error = cli("replay a --check")
    assert (status, error) == (
        2,
        "Error: a, line 4: the JSON is cut off\nThe 3 games before that line can be read.\n",
    )
    assert "Won by" in typing("replay a --game 3")
    assert "so no game 9" in cli("replay a --game 9")[2]


def test_the_terminal_needs_no_extra_and_no_utf8(tmp_path):
    code = "import sys; sys.modules.update(fastapi=None, uvicorn=None, starlette=None)\n"
    code += "from hiddenranks.__main__ import main; main()"
    line = [sys.executable, "-c", code, "play", "republic", "greedy", "--seat", "3"]
    settings = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [*line, "--terminal"], input=b"\xff\xe5\nresign", env=settings, capture_output=True
    )
    assert (done.returncode, b"Player 0 appointed" in done.stdout, b"\\u26" in done.stdout) == (
        0,
        True,
        False,
    )
    assert b"`web` extra" in subprocess.run(line, capture_output=True).stderr


def test_play_serves_on_loopback_until_ctrl_c():
    line = [sys.executable, "-m", "hiddenranks", "play", "republic", "random", "--no-browser"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().split()[1]
            assert address.startswith("http://127.0.0.1:")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert json.load(direct.open(f"{address}api/lobby"))["agents"] == ["random"]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
    assert server.returncode == 0
