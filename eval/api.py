"""Scoring one agent, and comparing two."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hiddenranks._common.errors import InputError, user_path, warn_ignored, whole
from hiddenranks._jobs.runner import Backend
from hiddenranks.agents.loading import warn_unless_deterministic
from hiddenranks.agents.spec import Live, parse
from hiddenranks.envs.game import Game
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.match import MOST_GAMES, MOST_IN_A_SERIES, Match, names_of
from hiddenranks.eval.opponents import Table, rivals_in
from hiddenranks.eval.outcomes import Outcome, combined
from hiddenranks.eval.results import Comparison, Evaluation
from hiddenranks.eval.stats.intervals import paired_interval
from hiddenranks.eval.stats.sequential import SequentialTest, anytime_interval
from hiddenranks.eval.workers import in_order

_GAMES = 1000
_GAMES_UNTIL_DECIDED = 1_000_000
_MOST_BETWEEN_LOOKS = 1024  # samples, in a sequential test
_MOST_REPLAYS = 128  # equal samples in a row, after which a sequential test gives up


def evaluate(
    game: str,
    agent: Any,
    opponent: Any = None,
    games: int | None = None,
    *,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    deterministic: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
    until_decided: bool = False,
    error: float = 0.05,
    margin: float = 0.02,
    record: str | os.PathLike[str] | None = None,
    allow_imports: bool = False,
    starts: Any = None,
    on_error: str = "raise",
    table: Sequence[Any] | None = None,
    series: int | None = None,
    aivat: Any = None,
    workers: int = 1,
) -> Evaluation:
    """Score one agent against its rivals on duplicate deals, which it plays in every seat.

    An object that has no `reseed` could remember a deal, so it gets a fresh deal for every game.

    Args:
        game: The game's name.
        agent: Anything that `agents.load` takes.
        opponent: The agent that takes every other seat. Or a list of agents, a mapping of them to
            weights or a population's name, from which each other seat draws one for each deal.
        games: The number of games, which is rounded up to whole deals or series, in every order of
            a `table`. By default 1,000, or with `until_decided` at most a million.
        seed: Decides the deals and the agents' draws.
        rules: Options of the rulebook.
        deterministic: Networks that are not yet loaded take their top action, and do not sample.
        on_progress: A function that is called now and then with the games played and the games in
            all.
        until_decided: Stop once the agent is known to be above the fair share, below it, or even.
        error: With `until_decided`, the most that the chance of a wrong verdict may be.
        margin: With `until_decided`, a score this near the fair share counts as even.
        record: A file to add every game to.
        allow_imports: Let a weights file import the class that it names.
        starts: Fixed starts, which the deals take in turn: a list of `reset` options, decks or
            positions; a file of those or of records; or a folder of such files, or of set-ups.
        on_error: With `"forfeit"`, your agent's exception or illegal action loses that game, in
            all of its seats, and play goes on.
        table: In place of `opponent`, exactly the rivals for the other seats.
        series: The agent meets the same rivals in the same seats for this many games in a row.
            Then all start afresh.
        aivat: A network, whose values and choices are used to take luck out of the score.
        workers: The number of processes to work in, which never changes a result.

    Returns:
        The agent's score, with its 95% interval.

    Example:
        result = evaluate("republic", "heuristic", "greedy", 4000)
        print(result.score, result.low, result.high)
    """
    made = make_game(game, rules)
    test = SequentialTest(error, margin)
    if not until_decided and (error, margin) != (0.05, 0.02):
        warn_ignored("error" if error != 0.05 else "margin", "it needs until_decided=True")
    if until_decided and aivat is not None:
        raise InputError("until_decided cannot be used with aivat: its test needs bounded scores")
    if games is None:
        games = _GAMES_UNTIL_DECIDED if until_decided else _GAMES
    games = whole("games", games, 1, MOST_GAMES)
    backend = Backend(workers)
    shared = _Shared(made, opponent, table, series, aivat, starts, on_error, allow_imports)
    match = shared.match(agent, seed, deterministic)
    if deterministic:
        _warn_unless_deterministic([match])
    if until_decided and isinstance(match.seating, Table):
        match.seating = match.seating._replace(shuffled=True)
    samples = match.samples_for(games)
    if until_decided and match.starts:  # A start that is used again could not decide anything.
        samples = min(samples, len(match.starts))

    reporter = _Reporter(samples * match.games_a_sample, on_progress, record)
    spans = _spans_between_looks(samples) if until_decided else match.spans(samples)
    with (
        match.recording() if record is not None else contextlib.nullcontext(),
        contextlib.closing(in_order(match, spans, backend, reporter.report)) as parts,
    ):
        if not until_decided:
            return match.evaluation(combined(list(parts)))
        outcome, verdict = _until_decided(match, test, parts)
    reporter.finish()
    low, high = anytime_interval(match.first_scores(outcome.played))
    decision = {"verdict": verdict, **vars(test)}
    return dataclasses.replace(match.evaluation(outcome), low=low, high=high, decision=decision)


def compare(
    game: str,
    agent: Any,
    other: Any,
    opponent: Any = None,
    games: int = _GAMES,
    *,
    table: Sequence[Any] | None = None,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    series: int | None = None,
    aivat: Any = None,
    deterministic: bool = False,
    workers: int = 1,
    on_progress: Callable[[int, int], None] | None = None,
    allow_imports: bool = False,
    starts: Any = None,
    on_error: str = "raise",
) -> Comparison:
    """Measure how much more one agent scores than another, on the same deals and rivals.

    Args:
        game: The game's name.
        agent: Anything that `agents.load` takes.
        other: The agent to compare it with. The difference is positive if this one scores less.
        opponent: The rivals that both meet, as for `evaluate`.
        games: The number of games for each of the two, rounded up as in `evaluate`.
        table: In place of `opponent`, exactly the rivals for the other seats.
        seed: Decides the deals and the agents' draws.
        rules: Options of the rulebook.
        series: The games in a row against the same rivals, as for `evaluate`.
        aivat: A network, whose values and choices are used to take luck out of both scores.
        deterministic: Networks that are not yet loaded take their top action, and do not sample.
        workers: The number of processes to work in, which never changes a result.
        on_progress: A function that is called now and then with the games played and the games in
            all.
        allow_imports: Let a weights file import the class that it names.
        starts: Fixed starts, as for `evaluate`.
        on_error: With `"forfeit"`, your agent's exception or illegal action loses that game.

    Returns:
        The difference with its 95% interval, and each agent's own evaluation.

    Example:
        result = compare("republic", "expert", "pretrained", opponent="heuristic", games=4000)
        print(result.difference, result.low, result.high)
    """
    made = make_game(game, rules)
    games = whole("games", games, 1, MOST_GAMES)
    backend = Backend(workers)
    shared = _Shared(made, opponent, table, series, aivat, starts, on_error, allow_imports)
    first = shared.match(agent, seed, deterministic)
    second = shared.match(other, seed, deterministic)
    paired = not _would_remember(first, second)
    if not paired:
        second = dataclasses.replace(second, purpose="comparison")
    matches = [first, second]
    if deterministic:
        _warn_unless_deterministic(matches)
    duplicates = all(match.dealer.duplicates for match in matches)
    samples = first.samples_for(games)
    reporter = _Reporter(2 * samples * first.games_a_sample, on_progress, None)
    outcomes = []
    for match in matches:
        match.dealer.duplicates = duplicates  # So that both are dealt alike.
        parts = in_order(match, match.spans(samples), backend, reporter.report)
        outcomes.append(combined(list(parts)))

    ours, theirs = (x.played for x in outcomes)
    differences = first.scores(ours) - second.scores(theirs)
    originals = np.maximum(first.originals(ours), second.originals(theirs))
    low, high = paired_interval(differences, 1 / first.games_a_sample, originals)
    evaluations = [match.evaluation(x) for match, x in zip(matches, outcomes, strict=True)]
    return Comparison(float(differences.mean()), low, high, paired, *evaluations)


class _Shared:
    """What a caller has given for a match, but for the agent. All of it is checked."""

    def __init__(
        self,
        game: Game,
        opponent: Any,
        table: Any,
        series: int | None,
        aivat: Any,
        starts: Any,
        on_error: str,
        allow_imports: bool,
    ) -> None:
        self._game = game
        self._allow_imports = allow_imports
        self._forfeiting = incidents.forfeiting(on_error)
        self._series = None if series is None else whole("series", series, 1, MOST_IN_A_SERIES)
        self._rivals, self._seating = rivals_in(game, opponent, table)
        self._specs = [parse(rival, allow_imports) for rival in self._rivals]
        self._judge = None if aivat is None else parse(aivat, allow_imports)
        self._starts = None if starts is None else FixedStarts(game, starts)

    def match(self, agent: Any, seed: int, deterministic: bool) -> Match:
        return Match(
            self._game,
            [parse(agent, self._allow_imports), *self._specs],
            seed,
            names=names_of(agent, *self._rivals),
            seating=self._seating,
            series=self._series,
            judge=self._judge,
            deterministic=range(1 + len(self._specs)) if deterministic else (),
            starts=self._starts,
            forfeiting=self._forfeiting,
        )


class _Reporter:
    """It is told of each group of games, and passes them on to a progress bar and a file."""

    def __init__(
        self,
        total: int,
        on_progress: Callable[[int, int], None] | None,
        record: str | os.PathLike[str] | None,
    ) -> None:
        self._total = total
        self._done = 0
        self._on_progress = on_progress
        self._record = None if record is None else user_path(record)
        if self._record:
            record_files.prepare(self._record)

    def report(self, games: int, records: bytes) -> None:
        if self._record:
            record_files.append(self._record, records)
        self._done += games
        if self._on_progress:
            self._on_progress(self._done, self._total)

    def finish(self) -> None:
        if self._on_progress and self._done < self._total:
            self._on_progress(self._done, self._done)


def _warn_unless_deterministic(matches: Sequence[Match]) -> None:
    warn_unless_deterministic(
        (spec, player.agent)
        for match in matches
        for spec, player in zip(match.specs, match.players, strict=True)
    )


def _would_remember(first: Match, second: Match) -> bool:
    """Whether an object that never forgets plays in both."""
    lasting = [
        spec.given for _, spec, forgets in first.agents() if isinstance(spec, Live) and not forgets
    ]
    return any(player.agent is each for player in second.players for each in lasting)


def _spans_between_looks(samples: int) -> list[range]:
    spans = []
    done = 0
    while done < samples:
        spans.append(range(done, min(done + deals_until_next_look(done), samples)))
        done = spans[-1].stop
    return spans


def deals_until_next_look(played: int) -> int:
    return min(max(played // 8, 4), _MOST_BETWEEN_LOOKS)


def _until_decided(
    match: Match, test: SequentialTest, parts: Iterator[Outcome]
) -> tuple[Outcome, str]:
    seen = []
    for part in parts:
        seen.append(part)
        outcome = combined(seen)
        scores = match.first_scores(outcome.played)
        verdict = test.verdict(scores, 1 / match.game.num_seats)
        samples = len(outcome.played.shares) // match.games_a_sample
        if verdict or (len(scores) == 1 and samples >= _MOST_REPLAYS):
            break
    return outcome, verdict or "undecided"
