"""Cloning an agent, or recorded games, into a network."""

import dataclasses
import itertools
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common import files, folders, outputs
from hiddenranks._common.errors import InputError, user_path, warn_ignored
from hiddenranks._common.progress import progress_bar
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.loading import player_for
from hiddenranks.agents.networks import building, contract, runner, storing
from hiddenranks.agents.networks.weights import (
    WEIGHTS_FILE,
    aid_for,
    pack_weights,
    require_storable,
)
from hiddenranks.agents.spec import Name, NameKind, Parser
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.registry import make_game
from hiddenranks.train.algorithms.defaults import IMITATION
from hiddenranks.train.algorithms.imitation.learner import Agreement, Learner
from hiddenranks.train.algorithms.imitation.shuffle_buffer import ShuffleBuffer
from hiddenranks.train.algorithms.imitation.teachers import (
    AgentTeacher,
    Demonstration,
    RecordedTeacher,
    Teacher,
)
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.loading import load_recipe
from hiddenranks.train.runs.loop import CHECKPOINT_SECONDS
from hiddenranks.train.runs.starting import layers_of, plan_run
from hiddenranks.train.runs.stopping import Interrupted, Stop
from hiddenranks.train.torch_setup import own_torch, pick_device, seed_torch

_FORMAT = 1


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
    parser = Parser(allow_imports)
    records = _record_file(source)
    changes = layers_of(
        settings, network, parser, minutes=minutes, steps=steps, seed=seed, rules=rules, init=init
    )
    if records and not rules:
        game_name = load_recipe(game, changes, allow_imports).game
        changes = [{"rules": _rules_in(records, game_name)}, *changes]
    plan = plan_run(game, changes, parser, opponents=False)
    recipe = plan.recipe
    made = make_game(recipe.game, recipe.rules)
    if out is not None:
        outputs.require_empty(user_path(out))
    if player is not None and not records:
        warn_ignored("player", "it is for a record file")
    with own_torch(recipe):
        teacher: Teacher
        if records:
            teacher = RecordedTeacher(made, records, player)
        else:
            teacher = AgentTeacher(player_for(parser.parse(source), made, recipe.seed), recipe.seed)
        cloning = _Cloning(plan, made, teacher)
        folder = folders.unused(f"{made.name}-imitation") if out is None else user_path(out)
        with outputs.locked(folder, "training"):
            outputs.require_empty(folder)
            if plan.design.code:
                plan.design.code.keep_in(folder)
            result = cloning.run(folder, progress)
            about = {
                "format": _FORMAT,
                "game": made.name,
                "rules": recipe.rules,
                "seed": recipe.seed,
                "source": os.fspath(source)
                if isinstance(source, os.PathLike)
                else parser.name_for(source),
                "network": plan.design.name,
                **result.as_dict(),
                "versions": folders.versions(["torch"]),
            }
            folders.write_json(folder / "imitation.json", about)
    return result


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


class _Cloning:
    """One run of imitation. Making it refuses a bad network, before there is a folder."""

    def __init__(self, plan: RunPlan, game: Game, teacher: Teacher) -> None:
        self._recipe = recipe = plan.recipe
        # It learns from the games as they are, so under these rules it outgrows any aid.
        self._design = plan.design._replace(aid=None) if aid_for(plan.design, game) else plan.design
        self._game = game
        self._teacher = teacher
        seed_torch(recipe.seed, "initial weights")
        network = building.new_network(self._design, plan.start, recipe.init)
        self._encoder = Encoder(game, contract.observation_of(network))
        pass_size = runner.try_out(network, game, self._encoder).at_once
        runner.try_learning(network, game, self._encoder)
        require_storable(sum(each.nbytes for each in building.tensors_of(network).values()))
        self._network = network.to(pick_device(recipe.device))
        self._learner = Learner(self._network, IMITATION, pass_size)
        self._buffer = self._new_buffer(teacher.endless_demonstrations(), self._learner.lanes)
        self._buffer.stagger(np.random.default_rng(recipe.seed))

    def run(self, folder: Path, progress: bool) -> ImitationResult:
        seconds = self._learn(folder, progress)
        agreement = self._test()
        return ImitationResult(
            folder=folder,
            steps=self._learner.steps,
            seconds=round(seconds, 2),
            agreement=agreement.share,
            chance=agreement.by_guessing,
            held_out=agreement.decisions,
        )

    def _learn(self, folder: Path, progress: bool) -> float:
        """Use up the budget. Returns the seconds that it took."""
        learner = self._learner
        started = time.monotonic()
        seconds = saved_at = done = 0.0
        with Stop() as stop, progress_bar(f"Imitating in {self._recipe.game}", progress) as show:
            try:
                while done < 1 and not stop.requested:
                    loss = learner.update(self._buffer, done)
                    seconds = time.monotonic() - started
                    done = self._fraction_done(seconds)
                    if seconds - saved_at >= CHECKPOINT_SECONDS:
                        saved_at = seconds
                        self._save(folder)
                    show(min(done, 1), f"{learner.steps:,} decisions, cross-entropy {loss:.2f}")
            finally:  # A bad line may come late in a file.
                self._save(folder)
        if stop.requested:
            raise Interrupted(
                f"saved after {learner.steps:,} decisions; carry on with --init {folder}"
            )
        return seconds

    def _fraction_done(self, seconds: float) -> float:
        if self._recipe.steps:
            return self._learner.steps / self._recipe.steps
        return seconds / 60 / (self._recipe.minutes or 1)

    def _test(self) -> Agreement:
        games = max(IMITATION.held_out_decisions // self._game.typical_decisions, 1)
        held_out = self._teacher.demonstrations(held_out=True)
        enough = itertools.islice(held_out, games * self._game.num_seats)
        return self._learner.agreement(self._new_buffer(enough, IMITATION.batch_size))

    def _new_buffer(self, demonstrations: Iterator[Demonstration], lanes: int) -> ShuffleBuffer:
        return ShuffleBuffer(
            self._game,
            self._encoder,
            demonstrations,
            teacher_network=self._teacher.network,
            lanes=lanes,
        )

    def _save(self, folder: Path) -> None:
        # Its values are its teacher's, or else the games' plain results.
        teacher = self._teacher.network
        shaping = teacher.shaping_in(self._game) if teacher else 0.0
        weights = storing.snapshot(self._network, self._design, shaping)
        files.write(folder / WEIGHTS_FILE, pack_weights(storing.with_probe(weights)))
