"""One agent in one scenario, cut into jobs that play the same wherever and whenever they run."""

import copy
import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hiddenranks._common import files, folders
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks._common.seeding import seeded_globals
from hiddenranks._jobs.job import Job
from hiddenranks.agents.loading import build
from hiddenranks.agents.spec import Spec
from hiddenranks.envs.adapters.protocol import has
from hiddenranks.envs.game import Game
from hiddenranks.envs.records.names import unused_name
from hiddenranks.eval import outcomes
from hiddenranks.eval.dealing import job_file
from hiddenranks.eval.exact.api import solved
from hiddenranks.eval.match import AGENT, OPPONENT, Match, seed_of
from hiddenranks.eval.protocols.protocol import Protocol, Scenario
from hiddenranks.eval.results import Evaluation
from hiddenranks.eval.tournaments.entrants import Entrant
from hiddenranks.eval.workers import play_job

_FEWEST_SAMPLES = 2  # that give an interval


class Entry(NamedTuple):
    """An agent, how it plays, and the folder for its jobs."""

    entrant: Entrant
    deterministic: bool
    forfeiting: bool
    folder: Path


class Measured(NamedTuple):
    """Its scores are restated for the protocol's usual number of seats.

    Otherwise the table with the most seats would be every agent's worst.
    """

    evaluation: Evaluation  # as the games came out
    score: float
    low: float
    high: float
    scores: Array  # of its independent samples
    step: float  # what one game adds to one of those


class Trial:
    """It keeps no agent built, since a benchmark has hundreds of trials.

    One that is `again` has twice the games, on deals of its own.
    """

    def __init__(
        self, protocol: Protocol, scenario: Scenario, entry: Entry, again: bool = False
    ) -> None:
        entrant = entry.entrant
        rivals = [rival.label for rival in scenario.rivals]
        purpose = f"{protocol.name}: {scenario.name}{', again' * again}"
        if not all(rival.can_restart for rival in scenario.rivals):
            purpose += f", for {entrant.label}"  # That rival would remember another agent's deals.
        match = Match(
            scenario.game,
            [entrant.spec, *(rival.spec for rival in scenario.rivals)],
            protocol.seed,
            names=[entrant.label, *(unused_name(name, [entrant.label]) for name in rivals)],
            seating=scenario.seating,
            series=scenario.series,
            deterministic=[AGENT] * entry.deterministic,
            forfeiting=entry.forfeiting,
            purpose=purpose,
        )
        games = max(protocol.games * (1 + again), _FEWEST_SAMPLES * match.games_a_sample)
        self._spans = match.spans(match.samples_for(games))
        self._match = copy.copy(match)
        self._scale = scenario.game.num_seats / protocol.game.num_seats
        self._title = f"{entrant.label} in {scenario.name}"
        self.games = self._spans[-1].stop * match.games_a_sample
        self.folder = entry.folder / folders.folder_name(scenario.name, purpose)

    def jobs_left(self) -> list[Job]:
        """Their context has each trial by its folder. A file that is damaged is played again."""
        return [
            Job(
                name=f"{self._title}, samples {span.start} to {span.stop - 1}",
                work=_play,
                argument=(self.folder, span),
                result=job_file(self.folder, span),
                size=len(span) * self._match.games_a_sample,
            )
            for span in self._spans
            if outcomes.read_if_whole(job_file(self.folder, span)) is None
        ]

    def play(self, span: range) -> bytes:
        return play_job(copy.copy(self._match), span)

    def measured(self) -> Measured:
        match = copy.copy(self._match)
        kept = [outcomes.read(job_file(self.folder, span)) for span in self._spans]
        outcome = outcomes.combined([each.outcome for each in kept])
        result = match.evaluation(outcome)
        return Measured(
            evaluation=result,
            score=self._scale * result.score,
            low=self._scale * result.low,
            high=self._scale * result.high,
            scores=self._scale * match.first_scores(outcome.played),
            step=self._scale / match.games_a_sample,
        )


def _play(trials: Mapping[Path, Trial], job: tuple[Path, range]) -> bytes:
    folder, span = job
    return trials[folder].play(span)


class ExactTrial:
    """An agent's `nash_conv`. It has none unless it has a `policy`."""

    games = 0

    def __init__(self, game: Game, entry: Entry) -> None:
        self._game = game
        self._spec: Spec = entry.entrant.spec
        self._label = entry.entrant.label
        self._deterministic = entry.deterministic
        self.folder = entry.folder / "exact"
        self._file = self.folder / "nash_conv.json"

    def jobs_left(self) -> list[Job]:
        try:
            self.nash_conv()
        except InputError:
            return [Job(f"nash_conv of {self._label}", _solve, self.folder, self._file, size=0)]
        return []

    def solve(self) -> bytes:
        with seeded_globals(0):
            agent = build(self._spec, seed_of(OPPONENT, 0), self._deterministic)
            found = solved(self._game, agent, 0, progress=False) if has(agent, "policy") else None
        nash_conv = found[0].nash_conv if found else None
        return json.dumps({"format": folders.FORMAT, "nash_conv": nash_conv}).encode()

    def nash_conv(self) -> float | None:
        with files.blaming(self._file):
            match files.parse_json(files.read_text(self._file, None)):
                case {"format": folders.FORMAT, "nash_conv": float() | None as found}:
                    return found
            raise InputError("it is damaged")


def _solve(trials: Mapping[Path, ExactTrial], folder: Path) -> bytes:
    return trials[folder].solve()
