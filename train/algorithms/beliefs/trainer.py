"""A run that learns beliefs. The teachers play a round of games, and the network then learns it."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from hiddenranks._common import memory
from hiddenranks._common.arrays import Array, Tensors, under
from hiddenranks._common.errors import InputError
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.loading import player_for
from hiddenranks.agents.networks.building import tensors_of
from hiddenranks.agents.search import beliefs
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.layout import ONE
from hiddenranks.train.algorithms.beliefs.examples import Examples, play_out
from hiddenranks.train.algorithms.dealing import deal_to, in_groups
from hiddenranks.train.devices import fuses_adam
from hiddenranks.train.gradients import average_gradients
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.algorithms import BeliefsOptions
from hiddenranks.train.torch_state import load_optimizer, optimizer_tensors, within
from hiddenranks.train.trainer import Trainer

_GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread any run of games evenly over the variants.


class BeliefsTrainer(Trainer):
    """A step is one game that it learns from."""

    COLUMNS = ("log_loss", "learning_rate")
    RESULT_FILE = beliefs.BELIEFS_FILE

    def __init__(self, plan: RunPlan, group: ProcessGroup | None = None) -> None:
        super().__init__(plan, group)
        self._options = BeliefsOptions.parse(self.recipe.algorithm.options)
        names, self._weights = zip(*self.recipe.teachers(), strict=True)
        self._variants = self.recipe.allotments()
        self._players = [
            [player_for(plan.agents[name], each.game, self.recipe.seed) for name in names]
            for each in self._variants
        ]
        self._starts = [
            each.game.scatter if each.scattered else plan.start_for(each) for each in self._variants
        ]
        sizes = beliefs.layer_sizes(self.game.name)
        self._require_room(sizes)
        self.network = _new_network(sizes).to(self.device)
        self._optimizer = torch.optim.AdamW(
            self.network.parameters(), fused=fuses_adam(self.device)
        )
        self.steps = 0

    def _require_room(self, sizes: Sequence[int]) -> None:
        options = self._options
        secrets = beliefs.secrets_of(self.game.name)
        hidden_items = max(secrets.items(each.game) for each in self._variants) / 2  # typically
        per_game = options.looks_per_game * options.kept_items * hidden_items
        example_bytes = sizes[0] + 4 * sizes[-1]  # its features, and a float for each identity
        needed = 2 * options.games_per_round * per_game * example_bytes  # Joining them copies.
        memory.require(int(needed), f"a round of {options.games_per_round:,} games")

    def _model(self) -> beliefs.Model:
        return beliefs.Model(self.game.name, tensors_of(self.network))

    def result(self) -> bytes:
        return beliefs.pack(self._model())

    def _examples(self, numbers: Array, purpose: str) -> Examples:
        """From the games that have these numbers."""
        key = derive_key(self.recipe.seed, purpose)
        own_seed = derive_key(self.recipe.seed, f"{purpose} from {numbers[0]}") % 2**31
        rng = np.random.default_rng(own_seed)
        shares = np.cumsum([each.envs for each in self._variants]) / self.recipe.ppo.envs
        variant_of = np.searchsorted(shares, numbers * _GOLDEN % 1, side="right")
        parts = []
        for variant, players in enumerate(self._players):
            for player in players:
                player.restart(int(rng.integers(2**31)))  # So that a resumed run meets the same.
            for group in in_groups(numbers[variant_of == variant], players):
                lineup = deal_to(players, key, group, self._starts[variant], self._weights)
                parts.append(play_out(lineup, self._options, rng))
        return Examples.joined(parts)

    def _iterate(self, progress: float) -> dict[str, float]:
        options = self._options
        left = math.inf if self.recipe.steps is None else self.recipe.steps - self.steps
        games = max(int(min(options.games_per_round, left)), self.group.size)
        numbers = self.steps + np.arange(games)[self.group.rank :: self.group.size]
        examples = self._examples(numbers, "learning beliefs")
        features, counted, truth = (torch.from_numpy(each).to(self.device) for each in examples)
        total = sum(self.group.all_gather([len(truth)]))
        splits = max(math.ceil(total / options.batch_size), 1)
        orders = [torch.randperm(len(truth)) for _ in range(options.epochs)]
        batches = [batch for order in orders for batch in order.tensor_split(splits)]

        losses = []
        for number, batch in enumerate(batches):
            round_done = number / len(batches) * min(games / left, 1)
            rate = options.learning_rate * (1 - progress) * (1 - round_done)
            logits = self.network(features[batch] / ONE) + (counted[batch] + 1e-12).log()
            loss = nn.functional.cross_entropy(logits, truth[batch], reduction="sum")
            self._step(loss / max(len(batch), 1), rate)
            losses.append(loss.item())
        self.steps += games
        self._end_update()
        unseen = sum(self.group.all_gather([sum(losses[:splits])]))  # in the first epoch
        return {"log_loss": unseen / max(total, 1), "learning_rate": rate}

    def _step(self, loss: torch.Tensor, rate: float) -> None:
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        average_gradients(self.group, list(self.network.parameters()))
        self._optimizer.step()

    def test(self) -> dict[str, float]:
        options = self._options
        model = self._model()
        games = math.ceil(self.steps / options.held_out_ratio)
        learned = counting = items = 0.0
        for first in range(0, games, options.games_per_round):
            numbers = np.arange(first, min(first + options.games_per_round, games))
            examples = self._examples(numbers, "testing beliefs")
            predicted = beliefs.predict(model, examples.features, examples.counted)
            learned += examples.total_log_loss(predicted)
            counting += examples.total_log_loss(examples.counted)
            items += len(examples.truth)
        if not items:
            raise InputError("those games were too short to learn from; ask for more games")
        return {"log_loss": learned / items, "counting_log_loss": counting / items}

    def _shared_tensors(self, workers: list[Tensors]) -> Tensors:
        return within("adam", optimizer_tensors(self._optimizer, {}))

    def _restore(self, saved: Tensors) -> None:
        load_optimizer(self._optimizer, {}, under("adam", saved))


def _new_network(sizes: Sequence[int]) -> nn.Module:
    """An MLP whose outputs correct the counted log-probabilities."""
    *hidden, last = [nn.Linear(*shape) for shape in itertools.pairwise(sizes)]
    for parameter in last.parameters():  # So that it begins as counting.
        nn.init.zeros_(parameter)
    layers: list[nn.Module] = []
    for layer in hidden:
        layers += [layer, nn.ReLU()]
    return nn.Sequential(*layers, last)
