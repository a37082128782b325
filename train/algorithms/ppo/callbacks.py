"""A run's SB3 callbacks, and what passes between its metrics and SB3's logger."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.train.algorithms.ppo.learner import PPO
from hiddenranks.train.torch_setup import forked_generators


def as_callbacks(given: object) -> list[BaseCallback]:
    """From any form that SB3's `learn` takes."""
    if given is None:
        return []
    if isinstance(given, list | tuple):
        return [callback for each in given for callback in as_callbacks(each)]
    if isinstance(given, BaseCallback):
        return [given]
    if callable(given) and not isinstance(given, type):
        return [ConvertCallback(given)]
    raise InputError(
        f"callback must be an instance of SB3's BaseCallback, or a list of them, not {brief(given)}"
    )


class _OwnRecords(KVWriter):
    """The numbers that callbacks and the algorithm have logged, also if they dumped them."""

    def __init__(self) -> None:
        self.numbers: dict[str, float] = {}
        self.echoed: Mapping[str, float] = {}  # the last row, which waits in the logger to be read

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        for key, value in key_values.items():
            # Reading a key that the logger lacks adds it there, but not among the exclusions.
            is_wanted = "csv" not in key_excluded.get(key, ("csv",))
            if is_wanted and value is not self.echoed.get(key) and _is_number(value):
                number = value.item() if isinstance(value, torch.Tensor) else value
                self.numbers[str(key)] = float(number)

    def close(self) -> None:
        pass


def _is_number(value: object) -> bool:
    if isinstance(value, torch.Tensor | np.ndarray):
        return value.ndim == 0
    return isinstance(value, Real)


class Watchers(CallbackList):
    """The caller's callbacks, which only the leader has. Their draws do not change the run's."""

    def __init__(self, model: PPO) -> None:
        super().__init__([])
        self._learner = model
        self._own = _OwnRecords()
        self.error: Exception | None = None  # that a callback raised
        self._assigned: set[str] = set()
        self._scores: dict[str, float] = {}
        self.init_callback(model)

    def begin(self, callback: object, steps: int | None) -> None:
        self.callbacks = as_callbacks(callback)
        self.init_callback(self._learner)
        self.on_training_start({"self": self._learner, "total_timesteps": steps or 0}, {})

    def _on_training_start(self) -> None:
        with self._apart():
            super()._on_training_start()

    def _on_rollout_start(self) -> None:
        if self._own not in self.logger.output_formats:  # A callback may have set another logger.
            self.logger.output_formats.append(self._own)
        with self._apart():
            super()._on_rollout_start()

    def _on_step(self) -> bool:
        if not self.callbacks:
            return True
        with self._apart(), self._only_reading(lambda: [self.locals.get("rewards", [])]):
            return super()._on_step()

    def _on_rollout_end(self) -> None:
        buffer = self._learner.rollout_buffer
        with (
            self._apart(),
            self._only_reading(lambda: [buffer.rewards, buffer.advantages, buffer.returns]),
        ):
            super()._on_rollout_end()

    @contextlib.contextmanager
    def _only_reading(self, arrays: Callable[[], list[Array]]) -> Iterator[None]:
        """With workers, a change to these would reach only a share of the games."""
        if self._learner.recipe.workers == 1 or not self.callbacks:
            yield
            return
        before = [np.asarray(each).tobytes() for each in arrays()]
        yield
        if before != [np.asarray(each).tobytes() for each in arrays()]:
            raise InputError(
                "a callback changed the rollout's rewards, advantages or returns, but it sees only "
                "the first worker's games; change them in the train() of a subclass of PPO, or use "
                "one worker"
            )

    @contextlib.contextmanager
    def _apart(self) -> Iterator[None]:
        before = dict(vars(self._learner))
        try:
            with (
                forked_generators(self._learner.device)
                if self.callbacks
                else contextlib.nullcontext()
            ):
                yield
        except Exception as error:
            self.error = error
            raise
        for name, value in vars(self._learner).items():
            if name not in before or value is not before[name]:
                self._assigned.add(name)

    def take_assigned(self) -> set[str]:
        """The learner's attributes that the callbacks have assigned since the last call."""
        assigned = self._assigned & vars(self._learner).keys()
        self._assigned = set()
        return assigned

    def take_logged(self) -> dict[str, float]:
        """The numbers that have been logged since the last call."""
        self._own.write(self.logger.name_to_value, self.logger.name_to_excluded)
        logged = self._own.numbers
        self._own.numbers = {}
        return logged

    def report(self, row: Mapping[str, float], scores: Mapping[str, float]) -> None:
        """Dump a row, and leave it in the logger until the next, as SB3 leaves `train/*` there."""
        logger = self.logger
        for key, value in list(logger.name_to_value.items()):
            if key not in logger.name_to_excluded or value is self._own.echoed.get(key):
                del logger.name_to_value[key]
                logger.name_to_excluded.pop(key, None)
        self._scores |= scores
        self._learner.metrics = {**row, **self._scores}
        self._own.echoed = {**row, **scores}
        self._record(self._own.echoed)
        logger.dump(self._learner.num_timesteps)
        self._record(self._own.echoed)

    def _record(self, numbers: Mapping[str, float]) -> None:
        for key, value in numbers.items():
            self.logger.record(key, value, exclude=self.logger.name_to_excluded.get(key))
