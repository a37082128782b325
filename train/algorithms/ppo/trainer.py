"""A run of `PPO`, or of any subclass: its games, its league and its checkpoint."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hiddenranks import _upgrade
from hiddenranks._common.arrays import Tensors, under
from hiddenranks._common.errors import AgentError, InputError, warn_once
from hiddenranks._common.seeding import seeded_python_and_numpy
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.agents.code import Code
from hiddenranks.agents.networks import building, storing
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.weights import Reward, Weights
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.train.algorithms.ppo import mistakes, sharing
from hiddenranks.train.algorithms.ppo.assembling import assemble, new_network
from hiddenranks.train.algorithms.ppo.callbacks import Watchers
from hiddenranks.train.algorithms.ppo.collector import DIVERGED
from hiddenranks.train.algorithms.ppo.learner import PPO, Run
from hiddenranks.train.algorithms.ppo.optimizers import Optimizers
from hiddenranks.train.algorithms.ppo.own_state import OwnState
from hiddenranks.train.algorithms.ppo.running_statistics import refresh_statistics
from hiddenranks.train.league import League
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.recipe.algorithms import SHIPPED_CLASSES
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.shard import interleave
from hiddenranks.train.torch_setup import seed_torch
from hiddenranks.train.torch_state import (
    load_module,
    load_optimizer,
    optimizer_tensors,
    parameters_of,
    within,
)
from hiddenranks.train.trainer import WORKERS_OWN, Evaluations, Trainer


def class_of(plan: RunPlan) -> type[PPO]:
    name = plan.recipe.algorithm.name
    kind = (plan.algorithm or Code.named(SHIPPED_CLASSES[name])).load()
    if not (isinstance(kind, type) and issubclass(kind, PPO)):
        raise InputError(f"algorithm {name} is not a subclass of hiddenranks.train.PPO")
    return kind


def _phase_weights(recipe: Recipe, device: str) -> Tensor | None:
    weights = recipe.phase_weights()
    return torch.tensor(weights, device=device) if any(weights) else None


def _sums(workers: list[tuple[Any, ...]]) -> list[Any]:
    return [sum(each) for each in zip(*workers, strict=True)]


class PPOTrainer(Trainer):
    """An iteration is one rollout and one update."""

    COLUMNS = (
        "games",
        "wins",
        "entropy",
        "policy_loss",
        "value_loss",
        "approx_kl",
        "clip_fraction",
        "reference_kl",
        "learning_rate",
    )
    DIVERGED = DIVERGED

    def __init__(self, plan: RunPlan, group: ProcessGroup | None = None) -> None:
        super().__init__(plan, group)
        self._kind = class_of(plan)
        tried = new_network(plan, self._kind)
        self.network = tried.network
        self.league = League(plan, self.weights(), self.group.rank)
        for agent, _ in self.league.opponents():
            if isinstance(agent, NetworkAgent):
                agent.move_to(self.device)

        self.collector = assemble(
            plan, self._kind, tried, self.league, self.group.rank, self.device, lambda: self.steps
        )
        self.env = self.collector.env
        critic = self.collector.learning.critic
        self._has_statistics = tried.has_statistics or bool(critic and list(critic.buffers()))
        self._run = Run(
            recipe=self.recipe,
            group=self.group,
            collector=self.collector,
            reference=copy.deepcopy(self.network).to(self.device).eval(),
            optimizers=Optimizers(self.group, self.collector.learning),
            phase_weights=_phase_weights(self.recipe, self.device),
        )
        self.model = self._new_model()
        self._own = OwnState(self.model, self._run.inherited)
        self._adopt_own_modules()
        self.model.progress = 0  # It takes each learning rate's ratio to the recipe's.
        self._watchers = Watchers(self.model)

    def _new_model(self) -> PPO:
        options = copy.deepcopy(self.recipe.algorithm.options or {})
        mistakes.require_options(self._kind, options)
        seed_torch(self.recipe.seed, "algorithm", self.device)
        with self._in_algorithm("__init__", "algorithm"):
            model = self._kind(self._run, **options)
            if not self._run.inherited:
                raise InputError(
                    f"{self._kind.__name__}.__init__ must call super().__init__(*args, **kwargs)"
                )
        return model

    @contextlib.contextmanager
    def _in_algorithm(self, method: str, purpose: str) -> Iterator[None]:
        """A subclass may fail, and may draw on any global generator."""
        if self._kind is PPO:
            yield
            return
        seed = derive_key(self.recipe.seed, purpose) % 2**32
        with mistakes.users_algorithm(self._kind, method), seeded_python_and_numpy(seed):
            yield

    def _adopt_own_modules(self) -> None:
        """Any parameter of the subclass's that no optimiser has joins the policy's."""
        for module in self._own.parts(nn.Module).values():
            module.to(self.device)
        taken = {each for optimizer in self._optimizers() for each in parameters_of(optimizer)}
        left = [x for x in self._own.parameters() if x.requires_grad and x not in taken]
        if left:
            self.model.policy.optimizer.add_param_group({"params": left})
        self._run.optimizers.follow(self._optimizers())

    def _optimizers(self) -> list[Optimizer]:
        """The policy's, and then the subclass's own."""
        return [self.model.policy.optimizer, *self._own.parts(Optimizer).values()]

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @steps.setter
    def steps(self, steps: int) -> None:
        self.model.num_timesteps = steps

    def weights(self) -> Weights:
        ppo = self.recipe.ppo
        reward = Reward(ppo.shaping, ppo.result_weight)
        return storing.snapshot(self.network, self.plan.design, reward)

    def description(self) -> dict[str, Any]:
        return {"league": self.league.members()}

    def _as_agent(self) -> Any:
        return self.league.current

    # Training

    def _warm_up(self) -> None:
        self.env.reset()
        self.env.step(self.env.first_actions())
        self.env.reset()
        self.model.policy.set_training_mode(False)
        self.collector.warm_up()

    def _begin(self) -> None:
        self._update_current_policy()
        self._reset_reference()
        self.league.restore(self.group.broadcast(self.league.tensors()))

    @contextlib.contextmanager
    def watched_by(self, callback: object) -> Iterator[None]:
        self._watchers.begin(callback, self.recipe.steps)
        yield
        self._watchers.on_training_end()

    def report(self, row: Mapping[str, float], evaluations: Evaluations | None) -> None:
        scores = {}
        if evaluations is not None:
            named = zip(self.recipe.evaluation.anchors, evaluations.anchors, strict=True)
            scores = {f"anchors/{name}": each.score for name, each in named}
            if evaluations.nash_conv is not None:
                scores["nash_conv"] = evaluations.nash_conv
        self._watchers.report(row, scores)

    def _iterate(self, progress: float) -> dict[str, float]:
        model = self.model
        steps_before = self.steps
        purpose = self._this_iteration()
        model.progress = progress
        sharing.share_attributes(model, self.group, self._watchers.take_assigned())
        self.is_stopped = not self._collect(purpose)
        sharing.share_attributes(model, self.group, self._watchers.take_assigned())
        if self.group.broadcast(bool(self._watchers.callbacks)):  # One may have changed weights.
            self._broadcast(model.policy)
        measured = self._update(purpose)

        results = self._record_games()
        self.league.progress = progress
        self._update_current_policy()
        if self.passed(self.recipe.league.snapshot_every, steps_before):
            in_play = self.group.all_gather(self.env.opponents_in_play())
            self.league.add_snapshot(self.steps, set(in_play))
            self._reset_reference()
        self.env.mix_opponents(self.league.opponent_weights())
        rate = float(model.policy.optimizer.param_groups[0]["lr"])
        row = measured | results | {"learning_rate": rate}
        logged = self._watchers.take_logged()
        for name in logged.keys() & {*row, "steps", "seconds", "score"}:
            warn_once(f"metrics.csv has its own {name}, so log yours under another name")
        return logged | row

    def _record_games(self) -> dict[str, float]:
        """Tell the league of those that have ended on any worker, and count them."""
        finished = self.env.take_finished()
        mine = (
            sum(len(step.shares) for step in finished),
            sum(float(step.shares.sum()) for step in finished),
            self.league.tally(finished),
        )
        games, wins, tally = self.group.all_reduce(mine, _sums)
        self.league.record(tally)
        return {"games": games, "wins": wins}

    def _collect(self, purpose: str) -> bool:
        """Returns whether the callbacks let the run go on."""
        model = self.model
        given = self.env, self._watchers, model.rollout_buffer, model.n_steps
        if self._kind.collect_rollouts is PPO.collect_rollouts:
            return model.collect_rollouts(*given)
        try:
            with self._in_algorithm("collect_rollouts", f"playing the {purpose}"):
                return model.collect_rollouts(*given) is not False
        except AgentError:
            if self._watchers.error is None:
                raise
            raise self._watchers.error from None  # It is the caller's own.

    def _update(self, purpose: str) -> dict[str, float]:
        """Returns its means, over all the workers."""
        policy = self.model.policy
        optimizers = self._optimizers()
        # The algorithm may have replaced one, or frozen a layer.
        self._run.optimizers.follow(optimizers)
        policy.set_training_mode(True)
        with self._in_algorithm("train", purpose):
            sharing.share_schedules(self.model, self.group, optimizers)
            self.model.train()
            self._own.refresh()
        measured = self._run.statistics.take(self.group) | self._run.terms.take(self.group)
        if self._has_statistics:
            refresh_statistics(policy, next(PPO.minibatches(self.model)))
        self._end_update()
        return measured

    def _update_current_policy(self) -> None:
        """The league's copy is an opponent, is evaluated, and plays the scorer's rollouts."""
        self.league.current.set_weights(self.weights())

    def _reset_reference(self) -> None:
        self._run.reference.load_state_dict(self.network.state_dict())

    # The checkpoint

    def _modules(self) -> dict[str, nn.Module]:
        critic = self.model.policy.critic
        own = {f"algorithm.{name}": each for name, each in self._own.parts(nn.Module).items()}
        return {"network": self.network} | ({} if critic is None else {"critic": critic}) | own

    def _parameter_names(self) -> dict[Tensor, str]:
        critic = self.model.policy.critic
        named = [*self.network.named_parameters()]
        if critic is not None:
            named += critic.named_parameters("critic:")
        return {parameter: name for name, parameter in named}

    def _own_tensors(self) -> Tensors:
        return (
            within("games", self.env.tensors())
            | within("learner", self.collector.tensors())
            | within(WORKERS_OWN, self._own.data_tensors())
        )

    def _shared_tensors(self, workers: list[Tensors]) -> Tensors:
        # The games are in an order that does not depend on the number of workers.
        by_game = [name for name in workers[0] if not name.startswith(WORKERS_OWN)]
        tensors = {name: interleave([each[name] for each in workers]) for name in by_game}
        for rank, own in enumerate(workers):
            tensors |= within(f"{WORKERS_OWN}.{rank}", under(WORKERS_OWN, own))
        optimizer = optimizer_tensors(self.model.policy.optimizer, self._parameter_names())
        in_play = set(tensors["games.owners"].ravel().tolist())
        return (
            tensors
            | within("adam", optimizer)
            | within("reference", building.tensors_of(self._run.reference))
            | within("league", self.league.tensors(in_play))
            | within("algorithm", self._own.part_tensors())
        )

    def _restore(self, saved: Tensors) -> None:
        load_optimizer(self.model.policy.optimizer, self._parameter_names(), under("adam", saved))
        load_module(self._run.reference, under("reference", saved))
        self._own.restore_parts(under("algorithm", saved))
        by_rank = under(WORKERS_OWN, saved)
        self._own.restore_data(under(str(self.group.rank), by_rank) or under("0", by_rank))
        self._update_current_policy()
        self.league.restore(under("league", saved))
        self.env.mix_opponents(self.league.opponent_weights())
        dealt_afresh = self.env.restore(_upgrade.games_in_progress(under("games", saved)))
        self.collector.restore(under("learner", saved))
        self.collector.end_games(dealt_afresh)
