"""Agents as users write them."""

import os
import random
import signal
from pathlib import Path

import numpy as np


def legal(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"])


class Seeded:
    def __init__(self, seed=0):
        self.dice = np.random.default_rng(seed)

    def act(self, env):
        return self.dice.choice(legal(env))


class Careless:
    """It draws on the global generators."""

    def act(self, env):
        return random.choice([np.random.choice(legal(env)), legal(env)[0]])


class Unlucky(Seeded):
    """In a job with an odd seed, it does what the file named by FATE says, if that exists."""

    def __init__(self, seed=0):
        super().__init__(seed)
        self.doomed = seed % 2

    def act(self, env):
        fate = Path(os.environ["FATE"])
        if self.doomed and fate.exists():
            what = fate.read_text()
            if what == "raise":
                raise ZeroDivisionError("oops")
            if what == "illegal":
                return 383
            if what == "die once":
                fate.unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().act(env)
