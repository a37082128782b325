"""Figures of runs, and names that Matplotlib's own font cannot show."""

import csv
import io
import shutil
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from hiddenranks._reports import fonts
from hiddenranks._reports.figures import plots
from hiddenranks.train import resume, train
from playing import TINY


def drawn(*names):
    ratings = [{"agent": name, "rating": 0, "low": -1, "high": 1} for name in names]
    return plots({"ratings": ratings, "pairs": []})["ratings"].draw()


@pytest.fixture
def installed(monkeypatch):
    """The font files that the machine seems to have."""
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    fonts._installed_with.cache_clear()
    fonts._say_what_to_install.cache_clear()
    paths = []
    yield paths
    fonts._installed_with.cache_clear()


def write_font(path, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((900, 0))
    pen.closePath()
    builder, glyph = FontBuilder(1000), pen.glyph()
    builder.setupGlyphOrder([".notdef", "mark"])
    builder.setupCharacterMap({ord(each): "mark" for each in characters})
    builder.setupGlyf({".notdef": glyph, "mark": glyph})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "mark": (1000, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_a_name_in_chinese_uses_an_installed_font_that_has_it(installed, tmp_path, capsys):
    (tmp_path / "Broken.ttf").write_text("no font")
    installed += [str(tmp_path / "Broken.ttf"), write_font(tmp_path / "Other.ttf", "棋")]
    installed += [write_font(tmp_path / "Ranks.ttf", "司令")]
    figure = drawn("司令", "greedy")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns of each glyph that it lacks.
        figure.draw_without_rendering()
    assert figure.axes[0].get_yticklabels()[0].get_fontfamily() == ["sans-serif", "Ranks"]
    assert not capsys.readouterr().err


def test_without_such_a_font_it_says_once_which_to_install(installed, capsys):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for name in "司令", "军长", "café":
            drawn(name).savefig(io.BytesIO(), format="png")
    assert capsys.readouterr().err.count("Noto Sans CJK") == 1


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text())))


def test_a_run_without_anchors_has_its_training_curve(trained, cli, tmp_path):
    run = shutil.copytree(trained("republic"), tmp_path / "run")
    assert cli("figures run")[0] == 0
    scores = [float(row["score"]) for row in rows_of(run / "metrics.csv") if row["score"]]
    assert [float(row["score"]) for row in rows_of(run / "figures/curves.csv")] == scores != []
    assert (run / "figures/curves.pdf").read_bytes().startswith(b"%PDF")
    line = resume(run, progress=False).figure().axes[0].lines[0]
    assert line.get_ydata().tolist() == pytest.approx(scores)
    assert "holds no run" in cli("figures .")[2]
    (run / "metrics.csv").write_text("steps,games,score\n1,2,high\n")
    assert "metrics.csv: line 2" in cli("figures run")[2]


def test_a_junqi_run_has_its_anchors_and_its_nash_conv(cli, tmp_path):
    evaluation = {"games": 0, "anchors": ["random"], "anchor_games": 4, "anchor_every": 128}
    settings = TINY | {"evaluation": evaluation | {"nash_conv": True}}
    rules = {"preset": "tiny", "idle_limit": 1}
    result = train("junqi", steps=256, rules=rules, settings=settings, out=tmp_path / "run")
    assert cli("figures run --format png")[0] == cli("figures run --format png")[0] == 0
    for name, key, rows in [
        ("curves", "score", result.anchors),
        ("nash_conv", "nash_conv", result.nash_conv),
    ]:
        found = [float(row[key]) for row in rows_of(tmp_path / f"run/figures/{name}.csv")]
        assert found == pytest.approx([row[key] for row in rows], abs=1e-4)
