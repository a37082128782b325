"""Fixed starts and forfeits, and how results show themselves."""

import itertools
import json

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks._reports.figures import plots
from hiddenranks.envs import AgentError, InputError, records
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval import evaluate, exploitability, tournament
from hiddenranks.train import sweep
from playing import SMALL_SWEEP, started

DECKS = [np.random.default_rng(seed).permutation(54).tolist() for seed in range(3)]


def starts_of(file):
    return [each.start for each in records.read(file)]


def test_decks_are_taken_in_turn_and_each_is_rotated(tmp_path, cli):
    evaluate("republic", "greedy", "random", 16, starts=DECKS, record=tmp_path / "a")
    assert starts_of(tmp_path / "a") == [{"deck": DECKS[x // 4 % 3]} for x in range(16)]
    (tmp_path / "decks.jsonl").write_text(
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, DECKS)), "utf-8"
    )
    line = "tournament republic greedy random --games 16 --out it"
    found = json.loads(cli(f"{line} --starts decks.jsonl --record b --json")[1])
    assert starts_of(tmp_path / "b") == starts_of(tmp_path / "a")
    assert found["command"].endswith("--starts decks.jsonl")
    assert "other starts" in cli(line)[2]
    (tmp_path / "b").rename(tmp_path / "b.jsonl")
    assert cli("eval republic greedy random --games 4 --starts b.jsonl --record c")[0] == 0
    assert starts_of(tmp_path / "c") == [{"deck": DECKS[0]}] * 4


@pytest.mark.parametrize("starts", [DECKS, [{"Deck": deck} for deck in DECKS]])
def test_a_list_saved_as_json_is_that_list(tmp_path, starts):
    (file := tmp_path / "it.json").write_text(json.dumps(starts, indent=2))
    evaluate("republic", "greedy", "random", 12, starts=file, record=tmp_path / "a")
    assert starts_of(tmp_path / "a")[::4] == [{"deck": deck} for deck in DECKS]


def test_a_folder_of_junqi_setups_or_positions(tmp_path):
    rules, texts = {"preset": "classic"}, []
    for folder in "setups", "positions":
        (tmp_path / folder).mkdir()
    for seed, name in enumerate(["a.txt", "b.JQL", "c.txt"]):
        env = started("junqi", seed, **rules)
        (setup := Setup.from_view(env.view("player_0"))).save(tmp_path / "setups" / name)
        texts.append(setup.to_text())
    (tmp_path / "positions/one.json").write_text(json.dumps(env.snapshot()))
    for folder, games in ("setups", 12), ("positions", 2):
        file = tmp_path / f"{folder}.jsonl"
        evaluate(
            "junqi", "greedy", "random", games, rules=rules, starts=tmp_path / folder, record=file
        )
    pairs = [
        tuple(map(texts.index, x["setups"].values())) for x in starts_of(tmp_path / "setups.jsonl")
    ]
    assert pairs[::2] == pairs[1::2] == [(0, 1), (1, 2), (2, 0), (0, 2), (1, 0), (2, 1)]
    assert starts_of(file)[1]["position"]["pieces"] == env.snapshot()["pieces"]


def test_a_bad_start_is_named_before_any_game(tmp_path):
    (tmp_path / "it.jsonl").write_text(f"{DECKS[0]}\n\n[1]\n")
    (tmp_path / "it.json").write_text(f"[{DECKS[0]}, [1]]")
    (tmp_path / "indented.jsonl").write_text(json.dumps(DECKS, indent=2))
    (tmp_path / "empty").mkdir()
    for starts, cause in [
        (tmp_path / "it.json", "start 2: deck must"),
        (tmp_path / "indented.jsonl", "line 1: .* a whole start on each line"),
        (tmp_path / "it.jsonl", "line 3: deck must"),
        ([DECKS[0], {"deck": None}], r"starts\[1\]: it fixes nothing"),
        (tmp_path / "empty", "holds no file"),
        (tmp_path / "absent", "cannot be read"),
        ([], "number of starts"),
        (7, "a list, a file or a folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            evaluate("republic", "greedy", "random", starts=starts, record=tmp_path / "games")
    assert not (tmp_path / "games").exists()


class Clumsy:
    def act(self, env):
        seat = env.possible_agents.index(env.agent_selection)
        return agents.load("greedy").act(env) if seat > 1 else (None if seat else 1 // 0)


class ClumsyBatches:
    def act_batch(self, games):
        if not games.seats.all():
            raise ValueError
        return np.where(games.seats == 1, 383, agents.load("greedy").act_batch(games))


@pytest.mark.parametrize("agent", [Clumsy, ClumsyBatches])
def test_errors_can_lose_only_their_games(agent, tmp_path):
    with pytest.raises(AgentError):
        evaluate("republic", agent(), "greedy", 8)
    result = evaluate("republic", agent(), "greedy", 8, on_error="forfeit", record=tmp_path / "it")
    assert (result.endings["forfeit"], result.by_seat[:2]) == (4, [0, 0])
    assert [(x["games"], x["cause"].split()[0]) for x in result.forfeits] == [
        (2, "raised"),
        (2, "player_1"),
    ]
    assert [each.forfeit for each in records.read(tmp_path / "it")] == [
        True,
        True,
        False,
        False,
    ] * 2


def test_results_are_frames_escaped_html_and_figures(tmp_path, cli):
    name = "<i>$a_$"
    result = tournament("republic", {name: "greedy", "b": "random"}, 40, out=tmp_path / "it")
    assert result.to_frame()["agent"].tolist() == [name, "b"]
    assert len(result.to_frame("pairs")) == 2
    assert "&lt;i&gt;" in result._repr_html_()
    assert result.figure().get_figwidth() < 3.5
    assert cli("figures it --format SVG")[0] == cli("figures it")[0] == 0
    assert {x.name for x in (tmp_path / "it/figures").iterdir()} == {
        f"{stem}.{kind}" for stem in ("ratings", "pairs") for kind in ("pdf", "svg", "csv")
    }
    assert b"Type3" not in (tmp_path / "it/figures/pairs.pdf").read_bytes()

    (tmp_path / "sweep.toml").write_text(SMALL_SWEEP)
    swept = sweep(tmp_path / "sweep.toml", out=tmp_path / "swept")
    assert swept.to_frame()["ppo.entropy"].tolist() == [0.01, 0.1]
    drawn = swept.figure().axes[0].lines[1].get_ydata().tolist()
    assert drawn == [point["score"] for point in swept.cases[1]["curve"]]
    assert exploitability("republic", "greedy", rules={"preset": "tiny"}).to_frame().shape == (3, 3)
    (tmp_path / "it/results.json").write_text('{"format": 1, "ratings": [1]}')
    assert "not a tournament's" in cli("figures it")[2]


def test_a_record_file_gives_each_of_its_deals_once(tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    evaluate("republic", "heuristic", "greedy", 40, record=first)
    evaluate("republic", "heuristic", "greedy", 40, record=second, starts=first)
    one, other = (sorted(x.start["deck"] for x in records.read(path)) for path in (first, second))
    assert one == other


@pytest.mark.parametrize("count", [2, 6, 12, 30])
def test_figures_tell_long_names_apart_and_no_text_overlaps(count):
    names = [f"runs/sweep/rate=0.{at}/seed-0/checkpoints/final.safetensors" for at in range(count)]
    ratings = [{"agent": name, "rating": 0, "low": -1, "high": 1} for name in names]
    pairs = [{"agent": x, "opponent": y, "score": 1.0} for x in names for y in names]
    for plot in plots({"ratings": ratings, "pairs": pairs}).values():
        (figure := plot.draw()).draw_without_rendering()
        axes = figure.axes[0]
        labels = [each.get_text().split()[-1] for each in axes.get_yticklabels()]
        assert labels == [f"…/rate=0.{at}/…" for at in range(count)]
        boxes = [each.get_window_extent() for each in (*axes.texts, *axes.get_xticklabels())]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("name", "text"), [("it.json", "[" + "[],\n" * 9 + "oops"), ("it.jsonl", "[]\n" * 9 + "oops")]
)
def test_too_many_starts_are_refused_before_the_rest_is_read(name, text, tmp_path, monkeypatch):
    monkeypatch.setattr("hiddenranks.envs.start_files.MOST_STARTS", 5)
    (tmp_path / name).write_text(text)
    for number in range(3):
        (tmp_path / f"setups/{number}.txt").parent.mkdir(exist_ok=True)
        (tmp_path / f"setups/{number}.txt").write_text("oops")
    for starts in tmp_path / name, tmp_path / "setups", [None] * 6:
        with pytest.raises(InputError, match="starts may be at most 5"):
            evaluate("junqi", "greedy", "greedy", starts=starts)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[1], [2]", "cut off"),
        ("[[1] [2]]", "column 5: Expecting ','"),
        ("[[1],]", "column 6: Expecting value"),
        ("[[1]] 2", "Extra data"),
        ('[{"deck": 1, "deck": 2}]', "given twice"),
        ("[" * 40 + "]" * 40, "nested too deeply"),
    ],
)
def test_a_list_of_starts_is_read_as_strictly_as_any_json(text, cause, tmp_path):
    (tmp_path / "it.json").write_text(text)
    with pytest.raises(InputError, match=f"it.json: .*{cause}"):
        evaluate("republic", "greedy", "greedy", starts=tmp_path / "it.json")
