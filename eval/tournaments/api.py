"""A tournament from start to finish."""

import contextlib
import dataclasses
import functools
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common import folders
from hiddenranks._common.errors import InputError, unknown, user_path, whole
from hiddenranks._jobs.runner import Backend
from hiddenranks._reports.commands import rule_flags
from hiddenranks._reports.shown import Drawn
from hiddenranks.agents.identity import unchanged_by_play
from hiddenranks.agents.spec import Parser
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.match import MOST_GAMES
from hiddenranks.eval.tournaments import entrants
from hiddenranks.eval.tournaments.entrants import Entrant
from hiddenranks.eval.tournaments.resuming import require_same_agents
from hiddenranks.eval.tournaments.round_robin import Games, RoundRobin

PACKAGES = ("numpy", "numba", "scipy")


@dataclasses.dataclass(frozen=True)
class TournamentResult(Drawn):
    """What `tournament` returns: the agents' ratings, and the results behind them.

    Each list of dicts is a tidy table, which `to_frame` gives by its name.

    Attributes:
        ratings: A row for each agent, best first, with its Elo rating and that rating's interval.
            This is the main table.
        anchor: The agent that is rated 0.
        pairs: A row for each agent and opponent, with the agent's `score` between the two.
        cycles: Lists of agents in which each clearly beats the next, and the last beats the first.
        nash: A row for each agent, with its `weight` and `score` under Nash averaging.
        seats: A row for each seat, with its share of the wins.
        endings: A row for each way in which games ended.
        draws: The share of games that were drawn, with its interval.
        length: The mean length of a game with its interval, and the `min` and `max`.
        games: The number of games played.
        deals: The number of deals among them.
        game: The game's name.
        rules: The options of the rulebook.
        seed: The seed that repeats the result.
        command: The command that repeats it.
        versions: The versions of the software that played it.
        folder: The folder of the report, or None if nothing was written.
        forfeits: A row for each agent and cause of a forfeit.
        replies: A row for each `TextAgent`, which counts its replies.
        rematch_games: The number of extra games among the agents that never forfeited. They are
            played only if every other game was forfeited.
    """

    ratings: list[dict[str, Any]]
    anchor: str
    pairs: list[dict[str, Any]]
    cycles: list[list[str]]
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
    forfeits: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    replies: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    rematch_games: int = 0

    TABLES = "ratings", "pairs", "nash", "seats", "endings", "forfeits", "replies"

    def notes(self) -> list[str]:
        return incidents.notes(vars(self), len(self.seats))

    @property
    def matrix(self) -> dict[str, dict[str, float | None]]:
        """The result of each pair of agents.

        `matrix[agent][opponent]` is the agent's share of the wins that either of the two took, or
        None if neither won.
        """
        rows: dict[str, dict[str, float | None]] = {row["agent"]: {} for row in self.ratings}
        for pair in self.pairs:
            rows[pair["agent"]][pair["opponent"]] = pair["score"]
        return rows

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of all but the folder, so that equal tournaments give equal dicts.
        """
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
    """Rate several agents by playing them against each other on duplicate deals.

    Args:
        game: The game's name.
        agents: Classes, or what `agents.load` takes, in a list or in a dict that names them.
        games: The number of games in all, which is rounded up to whole rounds.
        seed: Decides the deals, the seating and the agents' draws.
        rules: Options of the rulebook.
        anchor: The agent that is rated 0. By default `greedy`, or else the first.
        deterministic: Networks that are not yet loaded take their top action, and do not sample.
        workers: The number of processes to work in, which never changes a result. With an object
            that has no `reseed`, all games are played in this process.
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

    Returns:
        The ratings, with the result of each pair.

    Example:
        result = tournament("republic", ["greedy", "heuristic", "pretrained"])
        print(result.ratings[0])
    """
    plan = plan_tournament(
        game,
        agents,
        games,
        seed=seed,
        rules=rules,
        anchor=anchor,
        deterministic=deterministic,
        backend=Backend(workers, ray),
        record=record,
        allow_imports=allow_imports,
        starts=starts,
        on_error=on_error,
    )
    return run_tournament(plan, None if out is None else user_path(out), progress, allow_mixing)


class Plan(NamedTuple):
    """A tournament with all of its input checked, and nothing yet written."""

    round_robin: RoundRobin
    anchor: int
    backend: Backend
    record: Path | None
    command: str


def plan_tournament(
    game: str,
    agents: Any,
    games: int,
    *,
    seed: int,
    rules: Mapping[str, Any] | None,
    anchor: str | None,
    deterministic: bool,
    backend: Backend,
    record: str | os.PathLike[str] | None,
    allow_imports: bool,
    starts: Any,
    on_error: str,
) -> Plan:
    made = make_game(game, rules)
    games = whole("games", games, 1, MOST_GAMES)
    record_file = None if record is None else user_path(record)
    field = entrants.enter(
        made, agents, Parser(allow_imports), deterministic=deterministic, recorded=bool(record_file)
    )
    if len(field) < 2:
        raise InputError(f"a tournament needs at least two agents, not {len(field)}")
    derive_key(seed, "tournament")
    round_robin = RoundRobin(
        made,
        field,
        games,
        int(seed),
        deterministic=deterministic,
        recorded=bool(record_file),
        starts=None if starts is None else FixedStarts(made, starts),
        forfeiting=incidents.forfeiting(on_error),
    )
    anchored = anchor_among(field, anchor)
    command = _command(round_robin, anchored, allow_imports, starts)
    return Plan(round_robin, anchored, entrants.backend_for(field, backend), record_file, command)


def run_tournament(
    plan: Plan, out: Path | None, progress: bool, allow_mixing: bool
) -> TournamentResult:
    round_robin = plan.round_robin
    starts = round_robin.starts.identity if round_robin.starts else None
    about = {"kind": "tournament", **round_robin.identity(), "starts": starts}
    same_agents = functools.partial(
        require_same_agents, out or Path(), field=round_robin.field, mixing=allow_mixing
    )
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(folders.experiment(out, about, agents=same_agents))
        for entrant in round_robin.field if out or plan.record else ():
            stack.enter_context(unchanged_by_play(entrant.spec))
        if plan.record:
            record_files.prepare(plan.record)
        return _play(plan, folder / "jobs", out, progress)


def _play(plan: Plan, jobs: Path, out: Path | None, progress: bool) -> TournamentResult:
    def finish(games: RoundRobin, folder: Path) -> Callable[[], Iterator[Games]]:
        plan.backend.finish(games.jobs_left(folder), games, games.schedule.games, "games", progress)
        return lambda: games.results(folder)

    round_robin = plan.round_robin
    played = [finish(round_robin, jobs)]

    # Only now, since they load SciPy and the page's templates.
    from hiddenranks.eval.tournaments.report import write_report
    from hiddenranks.eval.tournaments.tally import Tally

    tally = Tally(round_robin, played[0])
    rematch_games = 0
    others = tally.never_compared()
    if len(others) > 1:  # A forfeiter sat at every table.
        rematch = round_robin.among(others)
        played.append(finish(rematch, jobs / folders.folder_name("rematch", others)))
        tally.add_rematch(others, played[1]())
        rematch_games = rematch.schedule.games
    result = TournamentResult(
        **tally.of_the_agents(plan.anchor),
        **tally.of_the_game(),
        **tally.of_the_incidents(),
        game=round_robin.game.name,
        rules=round_robin.game.options.model_dump(),
        seed=round_robin.seed,
        command=plan.command,
        versions=folders.versions(PACKAGES),
        folder=out,
        rematch_games=rematch_games,
    )
    if out is not None:
        write_report(out, result.as_dict(), round_robin, jobs)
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
        for names in (labels, [each.typed for each in field]):
            if spelling in names:
                return names.index(spelling)
    raise InputError(unknown("anchor", anchor, labels))


def _command(round_robin: RoundRobin, anchor: int, allow_imports: bool, starts: Any) -> str:
    """The command that plays these games again. What was given as an object stands in <>."""
    game = round_robin.game
    agents = [each.typed or f"<{each.label}>" for each in round_robin.field]
    agents = [f"./{each}" if each.startswith("-") else each for each in agents]
    copy = agents[: anchor + 1].count(agents[anchor])
    words = ["hiddenranks", "tournament", game.name, *agents]
    words += ["--games", str(round_robin.schedule.games), "--seed", str(round_robin.seed)]
    words += ["--anchor", agents[anchor] if copy == 1 else f"{agents[anchor]} ({copy})"]
    words += rule_flags(_unusual_rules(game))
    if round_robin.deterministic:
        words.append("--deterministic")
    if allow_imports:
        words.append("--allow-imports")
    if round_robin.forfeiting:
        words += ["--on-error", "forfeit"]
    if starts is not None:
        is_path = isinstance(starts, str | os.PathLike)
        words += ["--starts", os.fspath(starts) if is_path else "<starts>"]
    return shlex.join(words)


def _unusual_rules(game: Game) -> dict[str, Any]:
    """Any preset, and the options that differ from it."""
    rules = game.options.model_dump()
    preset = {"preset": rules["preset"]} if "preset" in rules else {}
    usual = make_game(game.name, preset).options.model_dump()
    chosen = game.options.model_dump(exclude_defaults=True, include=set(preset))
    return chosen | {name: value for name, value in rules.items() if value != usual[name]}
