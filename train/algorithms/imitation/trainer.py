"""A run of imitation. The teacher plays a round of games, and the network then learns it."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from hiddenranks._common import folders
from hiddenranks._common.arrays import Array, Tensors, under
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.loading import player_for
from hiddenranks.agents.networks import building, contract, runner, storing
from hiddenranks.agents.networks.scorer import SlotDistribution
from hiddenranks.agents.networks.weights import Weights, aid_for, require_storable
from hiddenranks.envs.adapters.player import users_code
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.starts import drawn_from
from hiddenranks.train.algorithms.imitation.agreement import agreement
from hiddenranks.train.algorithms.imitation.demonstrations import Demonstrations
from hiddenranks.train.algorithms.imitation.recorded import RecordedTeacher
from hiddenranks.train.algorithms.imitation.teachers import AgentTeacher, Enough
from hiddenranks.train.gradients import average_and_clip
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.algorithms import ImitationOptions
from hiddenranks.train.shard import interleave
from hiddenranks.train.torch_state import load_optimizer, optimizer_tensors, within
from hiddenranks.train.trainer import Trainer

_FORMAT = 1  # of imitation.json
_UPDATES_AT_ONCE = 16  # in one iteration
_MOST_IN_A_ROUND = 1 << 16  # decisions
_GROWTH = 3  # A round is at most this times all before it, so that a slow teacher is soon known.


class _Position(NamedTuple):
    """Where a run stands among its teacher's games, which are numbered. It decides the round."""

    first_game: int = 0  # of this round
    games: int = 0
    allowance: int = 0  # of decisions, at which a teacher that labels them stops
    workers: int = 0  # that share it
    learned: int = 0  # of its minibatches
    updates: int = 0  # in the whole run


class _Round(NamedTuple):
    """One worker's share."""

    demonstrations: Demonstrations
    order: Array  # (minibatches, sequence length, lanes): the decisions to learn from
    starts: Array  # the same: whether each begins a trajectory
    decisions_per_game: float  # on all the workers


class ImitationTrainer(Trainer):
    """A step is one decision that it learns from."""

    COLUMNS = ("cross_entropy", "value_loss", "learning_rate")

    def __init__(self, plan: RunPlan, group: ProcessGroup | None = None) -> None:
        super().__init__(plan, group)
        game = self.game
        self._options = options = ImitationOptions.parse(self.recipe.algorithm.options)
        self._teacher = self._new_teacher()
        # It learns from the games as they are, so under these rules it outgrows any aid.
        self._design = plan.design._replace(aid=None) if aid_for(plan.design, game) else plan.design
        network = building.new_network(self._design, plan.init, self.recipe.init)
        self._encoder = Encoder(game, contract.observation_of(network))
        self._pass_size = runner.try_out(network, game, self._encoder).at_once
        runner.try_learning(network, game, self._encoder)
        require_storable(sum(each.nbytes for each in building.tensors_of(network).values()))
        self.network = network.to(self.device)
        self._optimizer = torch.optim.Adam(network.parameters())

        memory_size = contract.memory_size(network)
        self._sequence_length = options.sequence_length if memory_size else 1
        lanes = max(options.batch_size // (self._sequence_length * self.group.size), 1)
        self._batch_size = lanes * self._sequence_length * self.group.size
        self._memory = torch.zeros(lanes, memory_size, device=self.device)
        self._position = _Position()
        self._round: _Round | None = None
        self.steps = 0

    def _new_teacher(self) -> AgentTeacher | RecordedTeacher:
        options = self._options
        if options.teacher is None:
            path = Path(options.records or "")
            return RecordedTeacher(self.game, path, options.player, options.held_out_one_in)
        player = player_for(self.plan.agents[options.teacher], self.game, self.recipe.seed)
        start = drawn_from(self.game, self.plan.starts) if self.plan.starts else None
        return AgentTeacher(player, self.recipe.seed, start)

    def weights(self) -> Weights:
        return storing.snapshot(self.network, self._design, self._teacher.reward)

    # Rounds

    def _steps_left(self, progress: float) -> float:
        if self.recipe.steps is not None:
            return self.recipe.steps - self.steps
        return self.steps * (1 - progress) / progress if self.steps and progress else math.inf

    def _current_round(self, progress: float) -> _Round:
        """A resumed run has the teacher play its round again."""
        position = self._position
        if self._round is None and position.workers == self.group.size:
            self._round = self._play_round(progress)
        if self._round is None or position.learned >= len(self._round.order):
            self._position = self._next_position(progress)
            self._round = None  # To make room for the next.
            self._round = self._play_round(progress)
            self._memory.zero_()
        return self._round

    def _next_position(self, progress: float) -> _Position:
        left = min(self._steps_left(progress), 2**62)
        most = min(_MOST_IN_A_ROUND, self._teacher.decisions_at_once * self.group.size)
        wanted = min(left, most, max(self._batch_size, _GROWTH * self.steps))
        per_game = self._round.decisions_per_game if self._round else self.game.typical_decisions
        return _Position(
            first_game=self._position.first_game + self._position.games,
            games=max(math.ceil(wanted / per_game), self.group.size),
            allowance=math.ceil(max(left, self._batch_size) / self.group.size),
            workers=self.group.size,
            updates=self._position.updates,
        )

    def _play_round(self, progress: float) -> _Round:
        position = self._position
        numbers = (
            position.first_game + np.arange(position.games)[self.group.rank :: self.group.size]
        )
        mine = Demonstrations(self.game, self._teacher.games(numbers, self._enough(progress)))
        counts = self.group.all_gather([len(mine)])
        if not all(counts):
            raise InputError("the teacher's games had no choice in them, so nothing can be learned")

        seed = derive_key(self.recipe.seed, f"order of the games from {numbers[0]}") % 2**63
        lanes, memory_size = self._memory.shape
        shuffled = mine.shuffled(np.random.default_rng(seed), in_sequence=memory_size > 0)
        minibatches = math.ceil(sum(counts) / self._batch_size)
        # Each lane reads on from one minibatch to the next, and the last wraps round to be full.
        order = np.resize(shuffled, (lanes, minibatches, self._sequence_length)).transpose(1, 2, 0)
        return _Round(mine, order, np.isin(order, mine.firsts), sum(counts) / position.games)

    def _enough(self, progress: float) -> Enough:
        """Whether the teacher has used up the rest of the budget."""
        if self.recipe.minutes is None:
            return lambda decisions: decisions >= self._position.allowance
        end = time.monotonic() + 60 * self.recipe.minutes * (1 - progress)
        return lambda decisions: decisions >= self._memory.shape[0] and time.monotonic() >= end

    # Learning

    def _iterate(self, progress: float) -> dict[str, float]:
        this_round = self._current_round(progress)
        first = self._position.learned
        affordable = self._steps_left(progress) / self._batch_size
        count = min(_UPDATES_AT_ONCE, len(this_round.order) - first, math.ceil(min(affordable, 99)))
        self.network.train()
        losses = []
        for minibatch in range(first, first + max(count, 1)):
            self._position = self._position._replace(
                learned=minibatch + 1, updates=self._position.updates + 1
            )
            rate = self._learning_rate(progress)
            losses.append(self._update(this_round, minibatch, rate))
            self.steps += self._batch_size
            progress += (1 - progress) / max(affordable - (minibatch - first), 1)
        self._end_update()
        cross_entropy, value_loss = self.group.all_reduce_mean(np.mean(losses, axis=0)).tolist()
        return {"cross_entropy": cross_entropy, "value_loss": value_loss, "learning_rate": rate}

    def _learning_rate(self, progress: float) -> float:
        options = self._options
        rising = self._position.updates / options.warm_up_updates
        falling = options.decay * (1 - progress)
        return options.learning_rate * min(rising, 1, falling)

    def _update(self, this_round: _Round, minibatch: int, rate: float) -> Array:
        """Learn from one minibatch. Returns its cross-entropy and its values' squared error."""
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.zero_grad()
        num_lanes = len(self._memory)
        pass_size = self._pass_size if self.device == "cpu" else num_lanes
        losses = np.zeros(2)
        for lanes in np.array_split(np.arange(num_lanes), math.ceil(num_lanes / pass_size)):
            losses += self._backward(this_round, minibatch, lanes)
        parameters = list(self.network.parameters())
        norm = average_and_clip(self.group, parameters, self._options.max_grad_norm)
        if not (math.isfinite(norm) and np.isfinite(losses).all()):
            name = type(self.network).__name__
            raise DivergenceError(f"network {name} gave NaN or infinite numbers")
        self._optimizer.step()
        return losses

    def _backward(self, this_round: _Round, minibatch: int, lanes: Array) -> list[float]:
        """Add these lanes' gradients. Returns their part of the minibatch's two losses."""
        decisions = this_round.order[minibatch][:, lanes]
        examples = this_round.demonstrations.examples(decisions.ravel(), self._encoder)
        labels = {
            "targets": examples.targets,
            "returns": examples.returns,
            "starts": this_round.starts[minibatch][:, lanes],
        }
        observation = runner.to_device(examples.observation | labels, self._memory.device)
        targets, returns, starts = (observation.pop(name) for name in labels)

        rows = slice(lanes[0], lanes[-1] + 1)
        memory = self._memory[rows].clone()
        outputs = contract.call_in_sequence(self.network, observation, memory, starts)
        policy = SlotDistribution.masked(outputs.logits, observation["action_mask"])
        batch_size = self._batch_size // self.group.size
        cross_entropy = -(targets * policy.log_probs).sum() / batch_size
        value_loss = (outputs.values - returns).square().sum() / batch_size
        loss = cross_entropy + self._options.value_weight * value_loss
        with users_code(f"the backward pass of network {type(self.network).__name__}"):
            loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        if outputs.memory.numel():
            self._memory[rows] = outputs.memory.detach()
        return [cross_entropy.item(), value_loss.item()]

    def test(self) -> dict[str, float]:
        """An agent plays a share of the run's budget for it. A file's games cost nothing."""
        options = self._options
        wanted: float = options.held_out_decisions
        if options.teacher is not None:
            wanted = min(wanted, self.steps / options.held_out_one_in)
        numbers = np.arange(max(wanted // self.game.typical_decisions, 1), dtype=np.int64)
        games = self._teacher.games(numbers, lambda made: made >= 2 * wanted, held_out=True)
        held_out = Demonstrations(self.game, games)
        return agreement(self.network, held_out, self._encoder, self._pass_size)._asdict()

    def conclude(self, folder: Path, outcome: Mapping[str, float]) -> None:
        about = {
            "format": _FORMAT,
            "game": self.game.name,
            "rules": self.recipe.rules,
            "seed": self.recipe.seed,
            "source": self._options.teacher or self._options.records,
            "network": self._design.name,
            "folder": str(folder),
            **outcome,
            "versions": folders.versions(["torch"]),
        }
        folders.write_json(folder / "imitation.json", about)

    # The checkpoint

    def _own_tensors(self) -> Tensors:
        return {"memory": building.as_array(self._memory).copy()}

    def _shared_tensors(self, workers: list[Tensors]) -> Tensors:
        return within("adam", optimizer_tensors(self._optimizer, {})) | {
            "imitation.position": np.array(self._position, np.int64),
            "imitation.memory": interleave([each["memory"] for each in workers]),
        }

    def _restore(self, saved: Tensors) -> None:
        load_optimizer(self._optimizer, {}, under("adam", saved))
        self._position = _Position(*saved["imitation.position"].tolist())
        if min(self._position) < 0 or self._position.games > _MOST_IN_A_ROUND:
            raise InputError("its place among the teacher's games is damaged")
        memory = saved["imitation.memory"][self.group.rank :: self.group.size]
        if memory.shape == self._memory.shape:  # Otherwise the sizes have been changed.
            self._memory.copy_(torch.from_numpy(memory))
