"""The routes for looking back."""

import functools
import threading
from typing import Any

from fastapi import FastAPI
from fastapi.responses import Response

from hiddenranks._common.errors import whole
from hiddenranks._play.judgement import Judgement
from hiddenranks._play.looking_back import GameSource, ReviewCache
from hiddenranks._play.web.replies import download, facts_of
from hiddenranks.envs.parts.base import View

_LOGGED_MOMENTS = 200  # in a review's log, up to the one shown
_MOST_JUDGEMENTS = 8


def add_reviews(app: FastAPI, source: GameSource, lock: threading.Lock) -> None:
    reviews = ReviewCache(source)
    judging = threading.Lock()

    @app.get("/api/reviews/{key}/{viewer}")
    def review(key: str, viewer: str, lines: bool = True) -> dict[str, Any]:
        with lock:
            found = reviews.get(key, viewer)
            facts = facts_of(found.game, found.view(0), found.record.agents)
            facts["clock"] = [moment.clock for moment in found.moments]
            facts["live"] = reviews.live(key) is not None
            if lines:
                facts["lines"] = [found.lines(index) for index in range(len(found))]
            return facts

    @app.get("/api/reviews/{key}/{viewer}/{index}")
    def moment(key: str, viewer: str, index: int) -> View:
        with lock:
            return reviews.get(key, viewer).view(index)

    @app.get("/api/reviews/{key}/{viewer}/{index}/log")
    def log(key: str, viewer: str, index: int) -> list[Any]:
        with lock:
            found = reviews.get(key, viewer)
            last = whole("the moment", index, 0, len(found) - 1)
            shown = range(max(last - _LOGGED_MOMENTS, 0), last + 1)
            return [line for at in shown for line in found.lines(at)]

    @functools.lru_cache(_MOST_JUDGEMENTS)
    def judgement_of(key: str, seat: int) -> Judgement:
        with lock:
            record = source.record(key)  # Only once the game is over.
            moments = reviews.get(key, str(seat)).moments
        return Judgement(record, seat, {moment.played: moment.clock for moment in moments})

    @app.get("/api/advice/{key}/{seat}")
    def advice(key: str, seat: int) -> dict[str, Any]:
        with judging:  # A lock of its own, since meanwhile the person steps through the game.
            judgement = judgement_of(key, seat)
            judgement.advance()
            return judgement.so_far()

    @app.get("/api/records/{key}")
    def record(key: str) -> Response:
        with lock:
            return download("game.jsonl", source.record(key).to_line().encode())
