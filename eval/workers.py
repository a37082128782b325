"""Playing a match here or in other processes, with the same results."""

import contextlib
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path

import cloudpickle

from hiddenranks._common.errors import InputError
from hiddenranks._jobs.job import Job
from hiddenranks._jobs.runner import Backend
from hiddenranks.agents.spec import Spec
from hiddenranks.eval import outcomes
from hiddenranks.eval.dealing import job_file
from hiddenranks.eval.match import Match
from hiddenranks.eval.outcomes import Outcome


def backend_for(agents: Iterable[tuple[str, Spec, bool]], wanted: Backend) -> Backend:
    """`agents` has each one's name, its spec, and whether it can start afresh.

    Copies of one that cannot would all make the same draws, so it stays in this process.
    """
    if not wanted.remote:
        return wanted
    agents = list(agents)
    for name, _, can_restart in agents:
        if not can_restart:
            return wanted.kept_here_by(name)
    for name, spec, _ in agents:
        try:
            cloudpickle.dumps(spec)
        except Exception as error:  # Users' classes refuse in their own ways.
            raise InputError(
                f"agent {name} cannot be pickled for other processes ({error}); "
                'give its class, or "my_module:MyAgent"'
            ) from None
    return wanted


def in_order(
    match: Match, spans: Sequence[range], wanted: Backend, report: Callable[[int, bytes], None]
) -> Generator[Outcome, None, None]:
    """Each span's outcome. Workers play ahead until this is closed, and `report` never does."""
    backend = backend_for(match.agents(), wanted)
    if not backend.remote or len(spans) == 1:
        yield from (match.play(span, report) for span in spans)
        return
    with tempfile.TemporaryDirectory(prefix="hiddenranks-") as folder:
        jobs = [
            Job(f"samples {x.start} to {x.stop - 1}", play_job, x, job_file(Path(folder), x), 1)
            for x in spans
        ]
        done: set[Path] = set()
        with contextlib.closing(backend.run(jobs, match)) as finished:
            for job in jobs:
                while job.result not in done:
                    done.add(next(finished).result)
                kept = outcomes.read(job.result)
                job.result.unlink()
                report(len(kept.outcome.played.shares), kept.records)
                yield kept.outcome


def play_job(match: Match, span: range) -> bytes:
    """As the bytes of its file."""
    records: list[bytes] = []
    outcome = match.play(span, lambda games, lines: records.append(lines))
    return outcomes.pack(outcome, b"".join(records))
