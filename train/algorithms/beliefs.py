"""Training a belief network on an agent's games against itself."""

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from hiddenranks._common import memory, outputs
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, user_path, whole
from hiddenranks._common.progress import progress_bar
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.loading import load
from hiddenranks.agents.search import beliefs
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.adapters.user_agent import seated
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.layout import ONE
from hiddenranks.envs.registry import game_name, make_game
from hiddenranks.train.torch_setup import torch_threads

_AT_ONCE = 256  # games
_LOOKS = 32  # at a typical game
_KEPT = 0.25  # of the hidden items in one look
_HELD_OUT = 8  # games are trained on for each that is not
_EPOCHS, _BATCH, _RATE = 4, 1024, 5e-3


@dataclasses.dataclass(frozen=True)
class BeliefsResult(Shown):
    """What `learn_beliefs` returns. Losses are in nats for each hidden item, on held-out games."""

    path: Path
    log_loss: float
    counting_log_loss: float


class _Examples(NamedTuple):
    features: Array
    counted: Array
    truth: Array

    def log_loss(self, chances: Array) -> float:
        return float(-np.log(chances[np.arange(len(chances)), self.truth]).mean(dtype=np.float64))


def learn_beliefs(
    game: str,
    agent: Any,
    out: str | os.PathLike[str],
    *,
    games: int = 6000,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    progress: bool = True,
    allow_imports: bool = False,
) -> BeliefsResult:
    """Learn to predict an agent's hidden cards or pieces from what a rival knows.

    Args:
        game: The game's name.
        agent: Anything that `agents.load` takes. It plays every seat.
        out: A new file, for `agents.Beliefs`.
        games: How many to learn from. An eighth as many more are held out.
        seed: Decides all randomness.
        rules: Options of the rulebook. By default, a mix of table sizes or presets.
        progress: Show a progress bar on stderr.
        allow_imports: Let a weights file import the class that it names.
    """
    name, path = game_name(game), user_path(out)
    secrets, games = beliefs.secrets_of(name), whole("games", games, 1, 1_000_000)
    variants = [make_game(name, each) for each in (secrets.variants if rules is None else [rules])]
    player = seated(load(agent, seed, allow_imports=allow_imports))
    for variant in variants:
        player._check(variant)
    width, *_, identities = sizes = beliefs.layer_sizes(name)
    items = games * _LOOKS * _KEPT * max(map(secrets.items, variants)) / 2
    memory.require(int(2 * items * (width + 4 * identities)), f"learning from {games:,} games")
    dice = np.random.default_rng(derive_key(seed, "learning beliefs") % 2**63)
    with (
        outputs.writing(path, None) as file,
        progress_bar("Learning beliefs", progress) as show,
        torch.random.fork_rng(devices=[]),
        torch_threads(1),
    ):
        torch.manual_seed(int(dice.integers(1 << 62)))
        lessons = _watch(variants, player, games, dice, lambda part: show(part / 2, "playing"))
        network = _fit(sizes, lessons, lambda part: show(0.5 + part / 2, "learning"))
        del lessons
        model = beliefs.Model(name, {k: v.numpy() for k, v in network.state_dict().items()})
        test = _watch(variants, player, math.ceil(games / _HELD_OUT), dice, lambda part: None)
        file.write(beliefs.pack(model))
    learned = beliefs.predict(model, test.features, test.counted)
    return BeliefsResult(path, test.log_loss(learned), test.log_loss(test.counted))


def _watch(
    variants: Sequence[Game],
    player: BatchedAgent,
    games: int,
    dice: np.random.Generator,
    show: Callable[[float], None],
) -> _Examples:
    """From whole games, so that every stage of a game has its true share."""
    parts: list[_Examples] = []
    shares = np.array_split(
        np.arange(games), len(variants) * -(-games // len(variants) // _AT_ONCE)
    )
    for game, deals in zip(itertools.cycle(variants), filter(len, shares)):
        lineup = Lineup(game, [player], len(deals))
        states, lineup.salts = lineup.states, dice.integers(1 << 62, size=len(deals))
        game.loops.seed(states, int(dice.integers(1 << 62)), deals)
        game.loops.deal(states, np.arange(len(deals)))
        while len(playing := np.flatnonzero(states["actor"] != NOBODY)):
            seen = playing[dice.random(len(playing)) < _LOOKS / game.typical_decisions]
            clues = beliefs.clues_in(game, states, seen)
            kept = np.flatnonzero(dice.random(len(clues.items)) < _KEPT)
            truth = np.empty(len(kept), np.int64)
            read = beliefs.loops_of(type(game)).truth
            read(states, seen[clues.games[kept]], clues.items[kept], truth)
            there = truth >= 0  # J16 may have removed a piece that the seat still sees.
            kept, truth = kept[there], truth[there]
            parts.append(_Examples(clues.features[kept], clues.counted[kept], truth))
            lineup.decide(0, playing)
        player._forget(states["id"])
        show((deals[-1] + 1) / games)
    examples = _Examples(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(examples.truth):
        raise InputError("those games were too short to learn from; ask for more games")
    return examples


def _fit(sizes: Sequence[int], examples: _Examples, show: Callable[[float], None]) -> nn.Module:
    linear = [nn.Linear(*each) for each in itertools.pairwise(sizes)]
    for start in linear[-1].parameters():  # So that it begins as counting.
        nn.init.zeros_(start)
    network = nn.Sequential(*[part for layer in linear for part in (layer, nn.ReLU())][:-1])
    features, counted, truth = map(torch.from_numpy, examples)
    orders = [torch.randperm(len(truth)) for _ in range(_EPOCHS)]
    batches = [each for order in orders for each in torch.split(order, _BATCH)]
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    for step, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / len(batches))
        logits = network(features[batch] / ONE) + (counted[batch] + 1e-12).log()
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, truth[batch]).backward()  # type: ignore[no-untyped-call, unused-ignore]
        optimizer.step()
        show(step / len(batches))
    return network
