"""The look-back's mistakes and luck, in a real browser."""

import contextlib
import threading

from benchmarks.judge import played
from browsing import key, serving
from hiddenranks._play.looking_back import Shelf
from hiddenranks._play.review import Review
from hiddenranks.envs import records
from hiddenranks.eval.analysis.one_game import Judge


@contextlib.contextmanager
def looking_back_on(page, record, folder):
    records.write(folder / "game.jsonl", record)
    with serving(Shelf(folder / "game.jsonl")) as address:
        page.goto(f"{address}/#review/1/0/0")
        yield


def test_a_planted_blunder_is_the_first_mistake(page, game, tmp_path):
    record, blunder = played(game, seed=3, blunder_from=10, short=True)
    moments = [moment.played for moment in Review(record, 0).moments]
    with looking_back_on(page, record, tmp_path):
        key(page, "mistake-0").click()
        page.locator("#counter", has_text=f"{moments.index(blunder)} /").wait_for()
        assert page.locator(".advised").count() == {"republic": 0, "junqi": 2}[game]


def test_the_judges_own_game_has_luck_and_no_mistake(page, game, tmp_path):
    with looking_back_on(page, played(game, seed=1, short=True)[0], tmp_path):
        assert "No move clearly cost anything." in page.locator("#mistakes").inner_text()
        assert page.locator("#luck h3").inner_text().startswith("Luck")
        assert page.locator("#luck button").count() == 5


def test_the_page_steps_on_while_the_judge_works(page, tmp_path, monkeypatch):
    may_finish = threading.Event()
    verdicts = Judge.verdicts

    def held_up(*given, **options):
        first, *rest = verdicts(*given, **options)
        yield first
        may_finish.wait(100)
        yield from rest

    monkeypatch.setattr(Judge, "verdicts", held_up)
    monkeypatch.setattr("hiddenranks._play.judgement._SLICE", -1)
    with looking_back_on(page, played("republic", seed=1)[0], tmp_path):
        try:
            page.locator("#advice progress").wait_for()
            key(page, "last").click()
            page.locator("#log li", has_text=" won.").first.wait_for()
        finally:
            may_finish.set()
        page.locator("#mistakes").wait_for()
