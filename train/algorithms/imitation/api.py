"""Cloning an agent, or recorded games, into a network."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError, user_path, warn_ignored
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.spec import Name, NameKind, Parser
from hiddenranks.envs.records import files as record_files
from hiddenranks.train.recipe.algorithms import IMITATION
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import NO_EVALUATION
from hiddenranks.train.runs.api import start
from hiddenranks.train.runs.starting import (
    layers_of,
    plan_run,
    require_source_unset,
    warn_of_unused,
)
from hiddenranks.train.runs.workers import join_torchrun


@dataclasses.dataclass(frozen=True)
class ImitationResult(Shown):
    """What `imitate` returns: where the clone is, and how well it agrees with its source.

    Attributes:
        folder: The run's folder. `agents.load(folder)` gives the agent.
        steps: The number of decisions that it has trained on.
        seconds: The time spent in training.
        agreement: The share of held-out decisions in which its top action is the source's.
        chance: The agreement that a uniform guess would get.
        held_out: The number of held-out decisions, each of which had a choice.
    """

    folder: Path
    steps: int
    seconds: float
    agreement: float
    chance: float
    held_out: int

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of every attribute, with the folder as a string.
        """
        return dataclasses.asdict(self) | {"folder": str(self.folder)}


def imitate(
    game: str | os.PathLike[str],
    source: Any,
    *,
    network: Any = None,
    init: Any = None,
    minutes: float | None = None,
    steps: int | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    rules: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    player: str | None = None,
    progress: bool = True,
    allow_imports: bool = False,
    workers: int | None = None,
) -> ImitationResult:
    """Train a network to play as the source does, and test it on games that it has not seen.

    Args:
        game: A game's name. Or a recipe, for its network, rules, budget, device and threads.
        source: Anything that `agents.load` takes, which then plays itself; or a record file.
        network: A `torch.nn.Module` class, `"module:Class"`, or a built-in network's name. By
            default the scorer.
        init: A network to start from, in any form that `agents.load` takes.
        minutes: Train for this long. By default, 2.
        steps: Or on this many decisions, which gives the same weights every time. An agent
            plays about as many, and about a tenth more for the test.
        out: A new or empty folder. By default, one under `runs/`.
        seed: Decides the initial weights and an agent's games.
        rules: Options of the rulebook. For a record file, by default its first game's.
        settings: Changes to the recipe, as in `{"algorithm.options.learning_rate": 1e-3}`.
        player: Of a record file, learn only from the seats of the agent with this name.
        progress: Show a progress bar on stderr.
        allow_imports: Let a recipe's file, and weights files, import the classes that they name.
        workers: Processes that share the games and the updates. By default the recipe's, or 1.

    Returns:
        The run's folder, with how well the network agrees with the source.

    Example:
        clone = imitate("junqi", "pretrained", network="relational", minutes=5)
        train("junqi", init=clone.folder)
    """
    join_torchrun()
    require_source_unset(settings)
    parser = Parser(allow_imports)
    records = _record_file(source)
    if player is not None and not records:
        warn_ignored("player", "it is for a record file")
    options = {
        "teacher": None if records else parser.name_for(source),
        "records": records and str(records),
        "player": records and player,
    }
    own = {"algorithm": {"class": IMITATION, "options": options}, "evaluation": NO_EVALUATION}
    given = {"minutes": minutes, "steps": steps, "seed": seed, "rules": rules, "workers": workers}
    chosen = layers_of(settings, parser, network=network, algorithm=IMITATION, init=init, **given)
    changes = [own, *chosen]
    if records and not rules:
        game_name = load_recipe(game, changes, allow_imports).game
        changes = [{"rules": _rules_in(records, game_name)}, *changes]
    plan = plan_run(game, changes, parser)
    warn_of_unused(settings, plan.recipe)
    run = start(plan, out, progress)
    return ImitationResult(
        folder=run.folder,
        steps=run.steps,
        seconds=round(run.seconds, 2),
        agreement=run.test["agreement"],
        chance=run.test["chance"],
        held_out=int(run.test["held_out"]),
    )


def _record_file(source: object) -> Path | None:
    """The source's path, if it is any file but one of weights."""
    if not isinstance(source, str | os.PathLike):
        return None
    name = Name.of(source)
    if name.kind is not NameKind.PATH or name.suffix:
        return None
    path = user_path(source)
    suffix = path.suffix.lower()
    if suffix == ".jsonl":
        return path
    if not path.is_file() or suffix in (".safetensors", ".zip"):
        return None
    with path.open("rb") as file:
        # Safetensors begins with its header's length in 8 bytes, and then the header's JSON.
        is_weights = file.read(9)[4:] == b"\0\0\0\0{"
    return None if is_weights else path


def _rules_in(path: Path, game: str) -> dict[str, Any]:
    found = next((each.rules for each in record_files.read(path) if each.game == game), None)
    if found is None:
        raise InputError(f"{path} holds no games of {game}")
    return found
