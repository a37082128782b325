"""`learn_beliefs`."""

import collections
import contextlib
import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import outputs
from hiddenranks._common.errors import user_path, whole
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.populations import with_members
from hiddenranks.agents.search import beliefs
from hiddenranks.agents.spec import Parser
from hiddenranks.envs.adapters.opponents import weighted
from hiddenranks.envs.registry import game_name
from hiddenranks.train.recipe.algorithms import BELIEFS
from hiddenranks.train.runs.api import start
from hiddenranks.train.runs.starting import (
    layers_of,
    plan_run,
    require_source_unset,
    settings_layer,
    warn_of_unused,
)
from hiddenranks.train.runs.workers import join_torchrun


@dataclasses.dataclass(frozen=True)
class BeliefsResult(Shown):
    """What `learn_beliefs` returns: where the beliefs are, and how well they predict.

    Attributes:
        path: The file, which `agents.Beliefs` takes.
        log_loss: Their loss on held-out games, in nats for each hidden card or piece.
        counting_log_loss: The loss of counting alone on the same games, for comparison.
        folder: The run's folder.
    """

    path: Path
    log_loss: float
    counting_log_loss: float
    folder: Path


def learn_beliefs(
    game: str,
    agent: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    games: int = 6000,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    progress: bool = True,
    allow_imports: bool = False,
    folder: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
) -> BeliefsResult:
    """Learn to predict an agent's hidden cards or pieces from what a rival knows.

    Args:
        game: The game's name.
        agent: Anything that `agents.load` takes. It plays every seat. From a population, a list
            or a mapping to weights, one is drawn for each seat.
        out: A new file, which gets a copy of the run's result.
        games: The number of games to learn from. An eighth as many more are held out.
        seed: Decides all randomness.
        rules: Options of the rulebook. By default, a mix of table sizes or presets.
        progress: Show a progress bar on stderr.
        allow_imports: Let a weights file import the class that it names.
        folder: A new or empty folder for the run. By default, one under `runs/`.
        settings: Changes to the recipe, as in `{"algorithm.options.epochs": 2}`.
        workers: Processes that share the games and the updates. By default, 1.

    Returns:
        The file of the beliefs, with their loss on the held-out games.
    """
    join_torchrun()
    name = game_name(game)
    require_source_unset(settings)
    has_rules = rules is not None or "rules" in settings_layer(settings)
    parser = Parser(allow_imports)
    own = {
        "steps": whole("games", games, 1, 1_000_000),
        "seed": seed,
        "variants": [] if has_rules else _usual_variants(name),
        "algorithm": {"class": BELIEFS, "options": {"teacher": _teacher(agent, name, parser)}},
    }
    given = layers_of(settings, parser, algorithm=BELIEFS, rules=rules, workers=workers)
    plan = plan_run(name, [own, *given], parser)
    warn_of_unused(settings, plan.recipe)
    with contextlib.ExitStack() as stack:
        copy = None if out is None else stack.enter_context(outputs.writing(user_path(out), None))
        run = start(plan, folder, progress)
        path = run.folder / beliefs.BELIEFS_FILE
        if copy is not None:
            copy.write(path.read_bytes())
    return BeliefsResult(
        path=path if out is None else user_path(out),
        log_loss=run.test["log_loss"],
        counting_log_loss=run.test["counting_log_loss"],
        folder=run.folder,
    )


def _teacher(agent: Any, game: str, parser: Parser) -> str | dict[str, float]:
    """A run lists a population's members, and so keeps them if a later release adds to it."""
    weights: dict[str, float] = collections.defaultdict(float)
    for each, weight in with_members(weighted(agent), game):
        weights[parser.name_for(each)] += weight
    return dict(weights) if len(weights) > 1 else next(iter(weights))


def _usual_variants(game: str) -> list[dict[str, Any]]:
    counts = collections.Counter(map(json.dumps, beliefs.secrets_of(game).variants))
    return [{"rules": json.loads(rules), "weight": count} for rules, count in counts.items()]
