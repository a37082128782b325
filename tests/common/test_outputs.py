"""No command replaces or deletes what it did not write."""

import shutil

import pytest

from hiddenranks import agents, openspiel
from hiddenranks._common import files, outputs
from hiddenranks.agents import TextAgent
from hiddenranks.agents.search import beliefs
from hiddenranks.envs import FolderLockedError, InputError, records
from hiddenranks.eval import analyse, evaluate, export, tournament
from hiddenranks.train import learn_beliefs, resume, sweep

MINE = "game,agent\nmy own data\n"
WAY_OUT = "choose another path, or move it away"
LEAST = {"preset": "tiny", "idle_limit": 1}
ANY = outputs.Kind("anything", lambda path: True)


@pytest.fixture
def games(tmp_path):
    evaluate("republic", "greedy", "random", 3, rules={"preset": "tiny"}, record=tmp_path / "games")
    return tmp_path / "games"


def contents(folder):
    return {x: x.read_bytes() for x in folder.rglob("*") if x.is_file() and x.name != ".lock"}


@pytest.mark.parametrize(
    ("line", "theirs"),
    [
        ("export games it.csv", "it.csv"),
        ("export games it.parquet --rows games", "it.parquet"),
        ("export games it.csv --rows decisions --seat 1", "it.csv"),
        ("replay games --gif it.gif", "it.gif"),
        ("analyse games --out it", "it/measures.csv"),
        ("analyse games --out it", "it/results.json"),
        ("analyse games --out it", "it/report.html"),
        ("analyse games --out it --agent pretrained", "it/values.csv"),
        ("figures held --out it", "it/pairs.csv"),
        ("figures held --out it --format png", "it/ratings.png"),
        ("figures held --out it --format svg", "it/ratings.svg"),
        ("tournament republic greedy random --games 8 --out it", "it/games.csv"),
    ],
)
def test_a_command_replaces_its_own_output_and_nothing_else(line, theirs, games, cli, tmp_path):
    if line.startswith("figures"):
        tournament("republic", ["greedy", "random"], 8, out=tmp_path / "held")
    assert cli(line)[0] == cli(line)[0] == 0
    (tmp_path / theirs).write_text(MINE)
    before = contents(tmp_path)
    status, _, error = cli(line)
    assert (status, WAY_OUT in error) == (2, True)
    assert contents(tmp_path) == before


def test_an_export_that_was_saved_again_is_the_users(games, tmp_path):
    frame = records.table(games).read_pandas()
    frame.to_csv(tmp_path / "it.csv", index=False, encoding="utf-8-sig")
    frame.to_parquet(tmp_path / "it.parquet")
    for name in "it.csv", "it.parquet":
        with pytest.raises(InputError, match=WAY_OUT):
            export(games, tmp_path / name)


def test_an_analysis_deletes_only_a_table_that_it_wrote(games, tmp_path, monkeypatch):
    analyse(games, out=tmp_path / "it")
    # As in a game that has no `champion`, the next analysis has no values.
    monkeypatch.setattr("hiddenranks.eval.analysis.one_game.usual_judge", lambda record: None)
    (tmp_path / "it/values.csv").write_text(MINE)
    analyse(games, out=tmp_path / "it")
    assert (tmp_path / "it/values.csv").read_text() == MINE
    assert not (tmp_path / "it/turning_points.csv").exists()


def test_reports_of_different_kinds_never_share_a_folder(games, cli, tmp_path):
    for name in "one", "other":
        tournament("republic", ["greedy", "random"], 8, out=tmp_path / name)
    before = contents(tmp_path)
    for line in "figures one --out other", "figures one --out one", "analyse games --out one":
        assert WAY_OUT in cli(line)[2]
    assert contents(tmp_path) == before


def test_a_sweep_keeps_the_users_files_in_its_folder(tmp_path):
    config = {"game": "republic", "play": {"agents": ["greedy"], "games": 4}}
    sweep(config, out=tmp_path, progress=False)
    (tmp_path / "ratings.csv").write_text("case,my rating\n")
    sweep(config | {"grid": {"num_players": [3, 4]}}, out=tmp_path, progress=False)
    assert (tmp_path / "ratings.csv").exists()
    (tmp_path / "sweep.toml").write_text("# my next sweep\n")
    with pytest.raises(InputError, match=WAY_OUT):
        sweep(config, out=tmp_path, progress=False)


def test_junqi_weights_replace_only_their_own_kind_and_never_a_runs(trained, tmp_path):
    run = shutil.copytree(trained("junqi"), tmp_path / "run")
    network, before = agents.load(run).network(), contents(run)
    for _ in range(2):
        saved = agents.save(network, tmp_path / "saved")
        openspiel.solve("junqi", tmp_path / "solved", rules=LEAST, iterations=1, progress=False)
    for path in run, next(run.glob("checkpoints/*")), tmp_path / "solved":
        with pytest.raises(InputError, match=WAY_OUT):
            agents.save(network, path)
    for path, rules in (run, LEAST), (saved, LEAST), (tmp_path / "solved", {"preset": "tiny"}):
        with pytest.raises(InputError, match=WAY_OUT):
            openspiel.solve("junqi", path, rules=rules, iterations=1, progress=False)
    assert contents(run) == before


def test_a_file_that_appears_while_beliefs_are_learned_is_left(
    tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.chdir(tmp_path_factory.mktemp("home"))
    pack = beliefs.pack

    def appearing(model):
        (tmp_path / "it").write_text(MINE)
        return pack(model)

    monkeypatch.setattr(beliefs, "pack", appearing)
    with pytest.raises(InputError, match=WAY_OUT):
        learn_beliefs("republic", "greedy", tmp_path / "it", games=8, progress=False)
    assert contents(tmp_path) == {tmp_path / "it": MINE.encode()}


def test_a_transcript_is_never_added_to_another_file(games, tmp_path):
    for _ in range(2):
        agent = TextAgent(lambda prompt: "?", retries=0, transcript=tmp_path / "talk")
        evaluate("republic", agent, "greedy", 3, rules={"preset": "tiny"})
    with pytest.raises(InputError, match=WAY_OUT):
        TextAgent(str, transcript=games)


def test_a_run_sets_a_table_with_other_columns_aside(trained, tmp_path):
    run = shutil.copytree(trained("republic"), tmp_path / "run")
    (run / "metrics.csv").write_text(MINE)
    resume(run, progress=False)
    assert (run / "metrics.kept-1.csv").read_text() == MINE
    assert (run / "metrics.csv").read_text().startswith("steps,")


def test_a_second_writer_is_refused_and_leaves_the_first_alone(games, tmp_path):
    with outputs.writing(tmp_path / "out/it.csv", ANY) as file:
        file.write(b"first")
        with pytest.raises(FolderLockedError, match="another process is writing"):
            export(games, tmp_path / "out/it.csv")
    assert contents(tmp_path / "out") == {tmp_path / "out/it.csv": b"first"}


def test_two_writers_never_mix_their_bytes(tmp_path):
    with files.replacing(tmp_path / "it") as slow:
        slow.write(b"slow" * 10_000)
        files.write(tmp_path / "it", b"quick")
        assert (tmp_path / "it").read_bytes() == b"quick"
    assert contents(tmp_path) == {tmp_path / "it": b"slow" * 10_000}


def test_what_a_killed_writer_left_is_cleared_away(tmp_path):
    for name in ".it.0123abcd.partial", ".other.0123abcd.partial":
        (tmp_path / name).write_text("half")
    with outputs.writing(tmp_path / "it", ANY):
        pass
    assert {each.name for each in tmp_path.iterdir()} == {"it", ".other.0123abcd.partial"}


def test_a_folders_command_leaves_other_unfinished_files_alone(tmp_path):
    (tmp_path / ".draft.partial").write_text(MINE)
    (tmp_path / ".run.json.0123abcd.partial").write_text("half")
    with outputs.writing(tmp_path / "it", ANY) as file, outputs.locked(tmp_path, "working"):
        file.write(b"whole")
    assert contents(tmp_path) == {
        tmp_path / ".draft.partial": MINE.encode(),
        tmp_path / "it": b"whole",
    }
