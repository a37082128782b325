"""A tournament from start to finish."""

import dataclasses
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import folders
from hiddenranks._common.errors import InputError, unknown, user_path, whole
from hiddenranks._jobs.runner import Backend
from hiddenranks._reports.commands import rule_flags
from hiddenranks._reports.shown import Drawn
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.loading import warn_if_none_samples
from hiddenranks.envs.game import Game
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.match import MOST_GAMES
from hiddenranks.eval.tournaments import entrants
from hiddenranks.eval.tournaments.contest import Contest, Games
from hiddenranks.eval.tournaments.entrants import Entrant
from hiddenranks.eval.tournaments.resuming import require_same_agents

PACKAGES = ("numpy", "numba", "scipy")


@dataclasses.dataclass(frozen=True)
class TournamentResult(Drawn):
    """Each list of dicts is a tidy table, as `pandas.DataFrame` takes it."""

    ratings: list[dict[str, Any]]  # best first
    anchor: str
    pairs: list[dict[str, Any]]
    cycles: list[list[str]]  # each beats the next, and the last the first
    nash: list[dict[str, Any]]
    seats: list[dict[str, Any]]
    endings: list[dict[str, Any]]
    draws: dict[str, float]
    length: dict[str, Any]
    games: int
    deals: int
    game: str
    rules: dict[str, Any]
    seed: int
    command: str
    versions: dict[str, str]
    folder: Path | None
    forfeits: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # by agent and cause
    replies: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # of each `TextAgent`
    rematch_games: int = 0  # among those that never forfeited, if all the other games were

    _tables = "ratings", "pairs", "nash", "seats", "endings", "forfeits", "replies"

    def _notes(self) -> list[str]:
        return incidents.notes(vars(self), len(self.seats))

    @property
    def matrix(self) -> dict[str, dict[str, float | None]]:
        """`matrix[agent][opponent]`: the agent's share of the wins that one of the two took."""
        rows: dict[str, dict[str, float | None]] = {row["agent"]: {} for row in self.ratings}
        for pair in self.pairs:
            rows[pair["agent"]][pair["opponent"]] = pair["score"]
        return rows

    def as_dict(self) -> dict[str, Any]:
        """All but the folder, so that equal tournaments give equal dicts."""
        values = dataclasses.asdict(self)
        del values["folder"]
        return {"format": folders.FORMAT, **values, "matrix": self.matrix}


def tournament(
    game: str,
    agents: Sequence[Any] | Mapping[str, Any],
    games: int = 2000,
    *,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    anchor: str | None = None,
    deterministic: bool = False,
    workers: int = 1,
    ray: str | bool | None = None,
    out: str | os.PathLike[str] | None = None,
    record: str | os.PathLike[str] | None = None,
    progress: bool = False,
    allow_mixing: bool = False,
    allow_imports: bool = False,
    starts: Any = None,
    on_error: str = "raise",
) -> TournamentResult:
    """Rate agents on duplicate deals.

    Args:
        game: The game's name.
        agents: Classes, or what `agents.load` takes, in a list or in a dict that names them.
        games: In all. It is rounded up to whole rounds.
        seed: Decides the deals, the seating and the agents' draws.
        rules: Options of the rulebook.
        anchor: The agent that is rated 0. By default `greedy`, or else the first.
        deterministic: Networks that are not yet loaded take their top action, and do not sample.
        workers: Processes to work in. They never change a result.
        ray: True to work on a Ray started here, or the address of a cluster.
        out: A folder for the report, and to resume from. By default nothing is written.
        record: A file to add every game to.
        progress: Show a progress bar on stderr.
        allow_mixing: Resume although an agent has changed under its name, or cannot be compared
            with the one that played the games in `out`.
        allow_imports: Let a weights file import the class that it names.
        starts: Fixed starts, which the deals take in turn: a list of `reset` options, decks or
            positions; a file of those or of records; or a folder of such files, or of set-ups.
        on_error: With `"forfeit"`, your agent's exception or illegal action loses that game, in
            all of its seats, and play goes on. It lowers only that agent's rating.

    Example:
        result = tournament("republic", ["greedy", "heuristic", "pretrained"])
        print(result.ratings[0])
    """
    return run_tournament(
        Plan(
            game,
            agents,
            games,
            seed,
            rules,
            anchor,
            deterministic,
            record,
            Backend(workers, ray),
            allow_imports,
            starts,
            on_error,
        ),
        None if out is None else user_path(out),
        progress,
        allow_mixing,
    )


class Plan:
    """A tournament with all of its input checked, and nothing yet written."""

    def __init__(
        self,
        game: str,
        agents: Any,
        games: int,
        seed: int,
        rules: Mapping[str, Any] | None,
        anchor: str | None,
        deterministic: bool,
        record: str | os.PathLike[str] | None,
        backend: Backend,
        allow_imports: bool,
        starts: Any,
        on_error: str,
    ) -> None:
        self.game, self.bundle, self.backend = make_game(game, rules), Bundle(), backend
        games = whole("games", games, 1, MOST_GAMES)
        field = entrants.enter(
            self.game, agents, self.bundle, deterministic, allow_imports, record is not None
        )
        if len(field) < 2:
            raise InputError(f"a tournament needs at least two agents, not {len(field)}")
        if deterministic and not any(each.mode in ("top action", "search") for each in field):
            warn_if_none_samples([])
        if backend.remote:
            entrants.require_portable(field)
        self.anchor = anchor_among(field, anchor)
        self.record = None if record is None else user_path(record)
        fixed = None if starts is None else FixedStarts(self.game, starts)
        lenient = incidents.forfeiting(on_error)
        self.contest = Contest(
            self.game, field, games, seed, deterministic, record is not None, fixed, lenient
        )
        self.command = _command(self.game, self.contest, self.anchor, deterministic)
        self.command += " --allow-imports" * allow_imports + " --on-error forfeit" * lenient
        if fixed:
            named = isinstance(starts, str | os.PathLike)
            self.command += f" --starts {shlex.quote(os.fspath(starts) if named else '<starts>')}"


def run_tournament(
    plan: Plan, out: Path | None, progress: bool, allow_mixing: bool
) -> TournamentResult:
    contest = plan.contest
    starts = contest.starts.identity if contest.starts else None
    with folders.experiment(
        out,
        {"kind": "tournament", **contest.identity(), "starts": starts},
        agents=lambda begun: require_same_agents(out or Path(), begun, contest.field, allow_mixing),
    ) as folder:
        if plan.record:
            record_files.prepare(plan.record)
        kept = folder / "jobs"

        def play(contest: Contest, place: Path) -> Callable[[], Iterator[Games]]:
            total = contest.schedule.games
            plan.backend.finish(contest.jobs_left(place), plan.bundle, total, "games", progress)
            return lambda: contest.results(place)

        played = [play(contest, kept)]

        from hiddenranks.eval.tournaments.report import write_report
        from hiddenranks.eval.tournaments.tally import Tally

        tally, rematch_games = Tally(contest, played[0]), 0
        if len(others := tally.never_compared()) > 1:  # A forfeiter sat at every table.
            rematch = contest.among(others)
            played.append(play(rematch, kept / folders.folder_name("rematch", others)))
            tally.add_rematch(others, played[1]())
            rematch_games = rematch.schedule.games
        result = TournamentResult(
            **tally.of_the_agents(plan.anchor),
            **tally.of_the_game(),
            **tally.of_the_incidents(),
            game=plan.game.name,
            rules=plan.game.options.model_dump(),
            seed=contest.seed,
            command=plan.command,
            versions=folders.versions(PACKAGES),
            folder=out,
            rematch_games=rematch_games,
        )
        if out is not None:
            write_report(out, result.as_dict(), contest, kept)
        if plan.record:
            record_files.append_new(plan.record, (x.records for each in played for x in each()))
    return result


def anchor_among(field: Sequence[Entrant], anchor: str | None) -> int:
    """By default `greedy`, which is in the middle of most fields, and else the first."""
    labels = [each.label for each in field]
    if anchor is None:
        return labels.index("greedy") if "greedy" in labels else 0
    name = os.fspath(anchor) if isinstance(anchor, os.PathLike) else anchor
    for spelling in (name, str(name).strip().lower(), str(Path(str(name)))):
        for names in (labels, [each.source if each.named else None for each in field]):
            if spelling in names:
                return names.index(spelling)
    raise InputError(unknown("anchor", anchor, labels))


def _command(game: Game, contest: Contest, anchor: int, deterministic: bool) -> str:
    """The command that plays these games again. An agent given as an object stands in <>."""
    rules = game.options.model_dump()
    preset = {"preset": rules["preset"]} if "preset" in rules else {}
    usual = make_game(game.name, preset).options.model_dump()
    chosen = game.options.model_dump(exclude_defaults=True, include=set(preset))
    chosen |= {name: value for name, value in rules.items() if value != usual[name]}
    sources = [each.source if each.named else f"<{each.label}>" for each in contest.field]
    sources = [f"./{each}" if each.startswith("-") else each for each in sources]
    words = ["hiddenranks", "tournament", game.name, *sources]
    words += ["--games", str(contest.schedule.games), "--seed", str(contest.seed)]
    copy = sources[: anchor + 1].count(sources[anchor])
    words += ["--anchor", sources[anchor] + f" ({copy})" * (copy > 1)]
    words += rule_flags(chosen)
    return shlex.join([*words, *["--deterministic"] * deterministic])
