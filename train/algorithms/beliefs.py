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
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.layout import ONE
from hiddenranks.envs.registry import game_name, make_game
from hiddenranks.train.algorithms.defaults import BELIEFS
from hiddenranks.train.torch_setup import torch_threads

_GAMES_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class BeliefsResult(Shown):
    """What `learn_beliefs` returns. Losses are in nats for each hidden item, on held-out games."""

    path: Path
    log_loss: float
    counting_log_loss: float


class _Examples(NamedTuple):
    """Hidden cards or pieces, n of them, each as one seat saw it at one moment."""

    features: Array  # (n, features)
    counted: Array  # (n, identities): the probabilities that counting alone gives
    truth: Array  # (n,): its identity

    def log_loss(self, probabilities: Array) -> float:
        """Of a prediction, which is (n, identities)."""
        of_truth = probabilities[np.arange(len(probabilities)), self.truth]
        return float(-np.log(of_truth).mean(dtype=np.float64))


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
    name = game_name(game)
    path = user_path(out)
    secrets = beliefs.secrets_of(name)
    games = whole("games", games, 1, 1_000_000)
    all_rules = secrets.variants if rules is None else [rules]
    variants = [make_game(name, each) for each in all_rules]
    loaded = load(agent, seed, allow_imports=allow_imports)
    players = [Player(loaded, variant) for variant in variants]
    sizes = beliefs.layer_sizes(name)
    _require_room(games, sizes, most_items=max(map(secrets.items, variants)))
    rng = np.random.default_rng(derive_key(seed, "learning beliefs") % 2**63)
    with (
        outputs.writing(path, None) as file,
        progress_bar("Learning beliefs", progress) as show,
        torch.random.fork_rng(devices=[]),
        torch_threads(1),
    ):
        torch.manual_seed(int(rng.integers(1 << 62)))
        examples = _collect(players, games, rng, lambda done: show(done / 2, "playing"))
        network = _fit(sizes, examples, lambda done: show(0.5 + done / 2, "learning"))
        del examples  # To make room for the test's.
        tensors = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
        model = beliefs.Model(name, tensors)
        test_games = math.ceil(games / BELIEFS.held_out_ratio)
        test = _collect(players, test_games, rng, lambda done: None)
        file.write(beliefs.pack(model))
    learned = beliefs.predict(model, test.features, test.counted)
    return BeliefsResult(
        path=path, log_loss=test.log_loss(learned), counting_log_loss=test.log_loss(test.counted)
    )


def _require_room(games: int, sizes: Sequence[int], most_items: int) -> None:
    hidden_items = most_items / 2  # in a typical position
    examples = games * BELIEFS.looks_per_game * BELIEFS.kept_items * hidden_items
    example_bytes = sizes[0] + 4 * sizes[-1]  # its features, and a float for each identity
    needed = 2 * examples * example_bytes  # Joining them copies.
    memory.require(int(needed), f"learning from {games:,} games")


def _collect(
    players: Sequence[Player],
    games: int,
    rng: np.random.Generator,
    show: Callable[[float], None],
) -> _Examples:
    """Examples from whole games, so that every stage of a game has its true share.

    There is a player for each variant of the rules.
    """
    batches_per_variant = math.ceil(games / (len(players) * _GAMES_AT_ONCE))
    batches = np.array_split(np.arange(games), len(players) * batches_per_variant)
    parts: list[_Examples] = []
    for player, deals in zip(itertools.cycle(players), filter(len, batches)):
        parts += _play(player, deals, rng)
        show((deals[-1] + 1) / games)
    examples = _Examples(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(examples.truth):
        raise InputError("those games were too short to learn from; ask for more games")
    return examples


def _play(player: Player, deals: Array, rng: np.random.Generator) -> list[_Examples]:
    """Play these deals to the end, and look at each game now and then."""
    game = player.game
    every = np.arange(len(deals))
    states = game.new_states(len(deals))
    game.loops.seed(states, int(rng.integers(1 << 62)), deals)
    game.loops.deal(states, every)
    lineup = Lineup(game, [player], states)
    lineup.owners[:] = 0
    lineup.begin(every)
    look_probability = BELIEFS.looks_per_game / game.typical_decisions
    parts = []
    while True:
        playing = np.flatnonzero(states["actor"] != NOBODY)
        if not len(playing):
            break
        looked_at = playing[rng.random(len(playing)) < look_probability]
        parts.append(_look(game, states, looked_at, rng))
        lineup.decide(0)
    lineup.tell_endings(every)
    return parts


def _look(game: Game, states: Array, which: Array, rng: np.random.Generator) -> _Examples:
    """Some of the items that are hidden from the seat to act, in these games."""
    clues = beliefs.clues_in(game, states, which)
    kept = np.flatnonzero(rng.random(len(clues.items)) < BELIEFS.kept_items)
    truth = np.empty(len(kept), np.int64)
    read_truth = beliefs.loops_of(type(game)).truth
    read_truth(states, which[clues.games[kept]], clues.items[kept], truth)
    exists = truth >= 0  # J16 may have removed a piece that the seat still sees.
    kept = kept[exists]
    return _Examples(clues.features[kept], clues.counted[kept], truth[exists])


def _new_network(sizes: Sequence[int]) -> nn.Module:
    """An MLP whose outputs correct the counted log-probabilities."""
    *hidden, last = [nn.Linear(*shape) for shape in itertools.pairwise(sizes)]
    for parameter in last.parameters():  # So that it begins as counting.
        nn.init.zeros_(parameter)
    layers: list[nn.Module] = []
    for layer in hidden:
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers, last)


def _fit(sizes: Sequence[int], examples: _Examples, show: Callable[[float], None]) -> nn.Module:
    network = _new_network(sizes)
    features, counted, truth = map(torch.from_numpy, examples)
    orders = [torch.randperm(len(truth)) for _ in range(BELIEFS.epochs)]
    batches = [batch for order in orders for batch in torch.split(order, BELIEFS.batch_size)]
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    for step, batch in enumerate(batches):
        done = step / len(batches)
        optimizer.param_groups[0]["lr"] = BELIEFS.learning_rate * (1 - done)
        logits = network(features[batch] / ONE) + (counted[batch] + 1e-12).log()
        loss = nn.functional.cross_entropy(logits, truth[batch])
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        optimizer.step()
        show(done)
    return network
