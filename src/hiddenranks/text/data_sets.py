"""Writing a folder of positions that `datasets.load_dataset` reads."""

import io
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from hiddenranks._common import files, folders
from hiddenranks._common.errors import InputError, one_of, real, user_path, whole
from hiddenranks._jobs.job import Job
from hiddenranks._jobs.runner import Backend
from hiddenranks.agents.coach import as_coach
from hiddenranks.agents.identity import fingerprint
from hiddenranks.agents.loading import load_opponents
from hiddenranks.agents.text.prompts import Prompter
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.registry import make_game
from hiddenranks.text.positions import SCHEMA, Source

_GAMES_A_JOB = 8
_MOST = 1_000_000  # games, and positions from one


def write_positions(
    game: str,
    out: str | os.PathLike[str],
    games: int = 200,
    *,
    per_game: int = 8,
    players: Any = "champion",
    coach: Any = "champion",
    test_share: float = 0.1,
    format: str = "parquet",
    language: str = "en",
    style: str = "chat",
    template: str | None = None,
    history: int = 0,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    workers: int = 1,
    progress: bool = True,
    allow_imports: bool = False,
) -> dict[str, int]:
    """Play games, and write positions from them to the `train` and `test` files of a data set.

    Args:
        game: The game's name.
        out: A new or empty folder. After an interruption, give it again to carry on.
        games: The number of games to play.
        per_game: The most positions from one game. They are drawn from all of its seats' choices.
        players: An agent, a list of them or a mapping to weights. Each seat draws one for a game.
        coach: A `Coach`, or the network or search to make one of.
        test_share: The chance that a deal goes to `test`, with all of its positions.
        format: `"parquet"` or `"jsonl"`.
        language: The language of the prompts: `"en"` or `"zh"`.
        style: `"chat"` or `"standalone"`, as for `Prompter`.
        template: Your own layout of a prompt.
        history: The fewest events that a prompt tells.
        rules: Options of the rulebook.
        seed: Decides the deals, the players' draws and the coach's worlds.
        workers: The number of processes to work in, which never changes a result.
        progress: Show a progress bar on stderr.
        allow_imports: Let weights files import the classes that they name.

    Returns:
        The number of positions in `"train"` and in `"test"`.

    Example:
        write_positions("republic", "data/republic", games=100)
    """
    made = make_game(game, rules)
    folder = user_path(out)
    games = whole("games", games, 1, _MOST)
    seed = whole("seed", seed, 0, 2**63 - 1)
    suffix = one_of("format", format, _WRITERS)
    test_share = real("test_share", test_share, 0, 1)
    seated = load_opponents(players, made.name, seed, allow_imports)
    source = Source(
        game=made,
        players=[Player(agent, made) for agent, _ in seated],
        weights=[weight for _, weight in seated],
        coach=as_coach(coach, made, seed, allow_imports),
        prompter=Prompter(language, style, template, history),
        per_game=whole("per_game", per_game, 1, _MOST),
        seed=seed,
    )
    backend = Backend(workers)
    for player in source.players:
        if not player.can_restart:
            backend = backend.kept_here_by(player.name)

    plan = _plan(source) | {"games": games, "test_share": test_share, "file_format": suffix}
    with folders.experiment(folder, plan):
        jobs = _jobs(games, folder)
        left = [job for job in jobs if not job.result.exists()]
        backend.finish(left, source, games, "games", progress)
        held_out = _held_out(source, games, test_share)
        return {
            split: _write(folder / f"{split}.{suffix}", _parts(jobs, held_out, split == "test"))
            for split in ("train", "test")
        }


def _plan(source: Source) -> dict[str, Any]:
    prompter = source.prompter
    return {
        "kind": "positions",
        "game": source.game.name,
        "rules": source.game.options.chosen(),
        "players": [fingerprint(player.agent) for player in source.players],
        "weights": source.weights,
        "coach": fingerprint(source.coach.searcher),
        "language": prompter.language,
        "template": prompter.template,
        "history": prompter.history,
        "per_game": source.per_game,
        "seed": source.seed,
    }


def _jobs(games: int, folder: Path) -> list[Job]:
    spans = (range(x, min(x + _GAMES_A_JOB, games)) for x in range(0, games, _GAMES_A_JOB))
    return [
        Job(
            f"games from {span.start}",
            _work,
            span,
            folder / "jobs" / f"{span.start}.part",
            len(span),
        )
        for span in spans
    ]


def _work(source: Source, numbers: range) -> bytes:
    rows = [row for number in numbers for row in source.rows(number)]
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(rows, SCHEMA), file)
    return file.getvalue()


def _held_out(source: Source, games: int, share: float) -> set[int]:
    """The seeds of the test's games. They go by what is dealt, which two seeds may have alike."""
    seeds = set()
    for number in range(games):
        deal, env = source.dealt(number)
        # Where the players set up their own pieces, all games begin alike.
        is_dealt = any(source.game.start_of(env.raw_states[0]).values())
        dealt = json.dumps(env.snapshot() if is_dealt else deal)
        if derive_key(0, dealt) % 2**32 < share * 2**32:
            seeds.add(deal)
    return seeds


def _parts(jobs: list[Job], held_out: set[int], is_test: bool) -> Iterator[pa.Table]:
    for job in jobs:
        try:
            part = parquet.read_table(job.result)
        except pa.ArrowException:
            raise InputError(f"{job.result} is damaged; delete it, and it is made again") from None
        rows = [at for at, x in enumerate(part["deal"].to_pylist()) if (x in held_out) == is_test]
        if rows:
            yield part.take(rows)


def _write(path: Path, parts: Iterator[pa.Table]) -> int:
    """A split with no rows gets no file, since `datasets` would refuse it."""
    if path.exists():  # An earlier run wrote these rows, and the user may have edited them since.
        return sum(map(len, parts))
    first = next(parts, None)
    if first is None:
        return 0
    with files.replacing(path) as file:
        return _WRITERS[path.suffix[1:]](file, itertools.chain([first], parts))


def _write_parquet(file: IO[bytes], parts: Iterable[pa.Table]) -> int:
    count = 0
    with parquet.ParquetWriter(file, SCHEMA) as writer:
        for part in parts:
            writer.write_table(part)
            count += len(part)
    return count


def _write_json_lines(file: IO[bytes], parts: Iterable[pa.Table]) -> int:
    count = 0
    for part in parts:
        for row in part.to_pylist():
            file.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
        count += len(part)
    return count


_WRITERS = {"parquet": _write_parquet, "jsonl": _write_json_lines}
