"""Cloning an agent, or recorded games, into a network."""

import contextlib
import dataclasses
import itertools
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hiddenranks._common import files, folders, outputs
from hiddenranks._common.errors import InputError, user_path, warn_ignored
from hiddenranks._common.progress import progress_bar
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.loading import load
from hiddenranks.agents.networks import building, contract, runner
from hiddenranks.agents.networks.weights import (
    WEIGHTS_FILE,
    AnyWeights,
    pack_weights,
    require_storable,
)
from hiddenranks.agents.sources import Kind, source_of
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.registry import make_game
from hiddenranks.train.algorithms.imitation.classroom import Classroom
from hiddenranks.train.algorithms.imitation.sources import AgentGames, Lesson, RecordedGames
from hiddenranks.train.algorithms.imitation.student import Student
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.runs.loop import CHECKPOINT_SECONDS
from hiddenranks.train.runs.starting import initial_weights, layers_of, with_init
from hiddenranks.train.runs.stopping import Interrupted, Stop
from hiddenranks.train.torch_setup import own_torch, pick_device

_FORMAT = 1
_HELD_OUT_DECISIONS = 1 << 15  # by the length of a typical game, forced decisions included


@dataclasses.dataclass(frozen=True)
class ImitationResult(Shown):
    """What `imitate` returns. `agents.load(folder)` gives the agent."""

    folder: Path
    steps: int
    seconds: float
    agreement: float  # the share of held-out decisions in which its top action is the source's
    chance: float  # what a uniform guess would get
    held_out: int  # decisions, each with a choice

    def as_dict(self) -> dict[str, Any]:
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
) -> ImitationResult:
    """Train a network to play as the source does, and test it on games that it has not seen.

    Args:
        game: A game's name. Or a recipe, for its network, rules, budget, device and threads.
        source: Anything that `agents.load` takes, which then plays itself; or a record file.
        network: A `torch.nn.Module` class, `"module:Class"`, or a built-in network's name. By
            default the scorer.
        init: A network to start from, in any form that `agents.load` takes.
        minutes: Train for this long. By default, 2.
        steps: Or on this many decisions, which gives the same weights every time.
        out: A new or empty folder. By default, one under `runs/`.
        seed: Decides the initial weights and an agent's games.
        rules: Options of the rulebook. For a record file, by default its first game's.
        settings: Changes to the recipe, as in `{"network": {"options": {"width": 64}}}`.
        player: Of a record file, learn only from the seats of the agent with this name.
        progress: Show a progress bar on stderr.
        allow_imports: Let a recipe's file, and weights files, import the classes that they name.

    Example:
        clone = imitate("junqi", "pretrained", network="conv", minutes=5)
        train("junqi", init=clone.folder)
    """
    bundle, path = Bundle(), _record_file(source)
    changes = layers_of(
        settings, network, bundle, minutes=minutes, steps=steps, seed=seed, rules=rules, init=init
    )
    if path and not rules:
        changes = [
            {"rules": _rules_in(path, load_recipe(game, changes, allow_imports).game)},
            *changes,
        ]
    recipe = with_init(
        lambda more: load_recipe(game, [*changes, *more], allow_imports), bundle, allow_imports
    )
    made = make_game(recipe.game, recipe.rules)
    if out is not None:
        outputs.require_empty(user_path(out))
    if player is not None and not path:
        warn_ignored("player", "it is for a record file")
    with own_torch(recipe), bundle.unpacked():
        games: AgentGames | RecordedGames
        if path:
            games = RecordedGames(made, path, player)
        else:
            games = AgentGames(
                made, load(source, recipe.seed, allow_imports=allow_imports), recipe.seed
            )
        cloning = _Cloning(recipe, made, games, initial_weights(recipe, bundle, allow_imports))
        folder = folders.unused(f"{made.name}-imitation") if out is None else user_path(out)
        with outputs.locked(folder, "training"):
            outputs.require_empty(folder)
            if ":" in (name := recipe.design().name):
                bundle.add_class(name)
                bundle.keep_modules(folder)
            result = cloning.run(folder, progress)
            about = {
                "format": _FORMAT,
                "game": made.name,
                "rules": recipe.rules,
                "seed": recipe.seed,
            }
            about |= {
                "source": os.fspath(bundle.name_for(source)),
                "network": name,
                **result.as_dict(),
            }
            folders.write_json(
                folder / "imitation.json", about | {"versions": folders.versions(["torch"])}
            )
    return result


def _record_file(source: Any) -> Path | None:
    """Any file that is not weights, whose header's length ends in zero bytes."""
    if not isinstance(source, str | os.PathLike) or source_of(source).kind is not Kind.PATH:
        return None
    if (path := user_path(source)).suffix.lower() == ".jsonl":
        return path
    if not path.is_file() or path.suffix.lower() in (".safetensors", ".zip"):
        return None
    with path.open("rb") as file:
        return None if file.read(9)[4:] == b"\0\0\0\0{" else path


def _rules_in(path: Path, game: str) -> dict[str, Any]:
    found = next((each.rules for each in record_files.read(path) if each.game == game), None)
    if found is None:
        raise InputError(f"{path} holds no games of {game}")
    return found


class _Cloning:
    def __init__(
        self,
        recipe: Recipe,
        game: Game,
        games: AgentGames | RecordedGames,
        start: AnyWeights | None,
    ) -> None:
        self._recipe, self._game, self._games = recipe, game, games
        torch.default_generator.manual_seed(derive_key(recipe.seed, "initial weights") % 2**63)
        self._network = network = building.new_network(recipe.design(), start, recipe.init)
        self._encoder = Encoder(game, contract.observation_of(network))
        at_once = runner.try_out(network, game, self._encoder).at_once
        runner.try_learning(network, game, self._encoder)
        require_storable(sum(each.nbytes for each in building.tensors_of(network).values()))
        self._student = Student(network.to(pick_device(recipe.device)), at_once)
        self._classroom = self._seated(games.endless_lessons(), self._student.desks)
        self._classroom.stagger(np.random.default_rng(recipe.seed))

    def _seated(self, lessons: Iterator[Lesson], desks: int) -> Classroom:
        return Classroom(self._game, self._encoder, lessons, self._games.teacher, desks)

    def run(self, folder: Path, progress: bool) -> ImitationResult:
        recipe, steps, done = self._recipe, 0, 0.0
        started = saved_at = now = time.monotonic()
        with (
            Stop() as stop,
            progress_bar(f"Imitating in {recipe.game}", progress) as show,
            contextlib.ExitStack() as at_the_end,
        ):
            at_the_end.callback(self._save, folder)  # A bad line may come late in a file.
            while done < 1 and not stop.requested:
                decisions, loss = self._student.learn(self._classroom, done)
                steps, now = steps + decisions, time.monotonic()
                done = (
                    steps / recipe.steps
                    if recipe.steps
                    else (now - started) / 60 / (recipe.minutes or 1)
                )
                if now - saved_at >= CHECKPOINT_SECONDS:
                    saved_at = now
                    self._save(folder)
                show(min(done, 1), f"{steps:,} decisions, cross-entropy {loss:.2f}")
        if stop.requested:
            raise Interrupted(f"saved after {steps:,} decisions; carry on with --init {folder}")
        game = self._game
        count = max(_HELD_OUT_DECISIONS // game.typical_decisions, 1) * game.num_seats
        held_out = self._seated(itertools.islice(self._games.lessons(held_out=True), count), 256)
        return ImitationResult(
            folder, steps, round(now - started, 2), *self._student.agreement(held_out)
        )

    def _save(self, folder: Path) -> None:
        weights = building.weights_of(self._network, self._recipe.design())
        # Its values are its teacher's, or else the games' plain results.
        shaping = teacher._shaping(self._game) if (teacher := self._games.teacher) else 0.0
        files.write(folder / WEIGHTS_FILE, pack_weights(weights._replace(shaping=shaping)))
