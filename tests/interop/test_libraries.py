"""The examples against the real libraries. `make test-interop` installs and runs them."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

import pytest

from playing import MODULES

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "example",
    [
        "sb3_maskable_ppo.py",
        "sb3_maskable_ppo.py --subprocesses",
        "rllib_self_play.py",
        "torchrl_ppo.py",
        "tianshou_dqn.py",
        "own_encoder.py",
    ],
)
def test_an_example_trains_with_no_illegal_action(example, game, tmp_path):
    script, *flags = example.split()
    line = [sys.executable, EXAMPLES / script, game, "--steps", "2000", *flags]
    settings = {
        "OMP_NUM_THREADS": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }
    done = subprocess.run(
        line, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split("Trained for ")[1].split()[0]) >= 2000


def test_an_own_agent_is_rated_by_the_script_and_by_the_command(game, tmp_path):
    script = [sys.executable, "own_agent.py", game, "--games", "24"]
    assert "Bold" in subprocess.check_output(script, cwd=EXAMPLES, text=True)
    line = [sys.executable, "-m", "hiddenranks", "tournament", game, "own_agent:Bold", "greedy"]
    line += ["--games", "8", "--out", tmp_path]
    assert "own_agent:Bold" in subprocess.check_output(line, cwd=EXAMPLES, text=True)


def test_torchrl_plays_every_seat_of_the_pettingzoo_environment(game):
    from torchrl.envs import PettingZooWrapper

    env = PettingZooWrapper(MODULES[game].env(), use_mask=True, seed=0)
    rollout = env.rollout(5000)
    assert rollout["next", "done"][-1]
    rewards = [rollout["next", group, "reward"].sum().item() for group in env.group_map]
    assert sum(rewards) == pytest.approx(0, abs=1e-6)
    assert max(rewards) > 0


def test_tianshou_plays_every_seat_of_the_pettingzoo_environment(game):
    from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
    from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as Random
    from tianshou.data import Collector
    from tianshou.env import DummyVectorEnv, PettingZooEnv

    env = PettingZooEnv(MODULES[game].env())
    players = [Random(action_space=env.action_space) for _ in env.agents]
    collector = Collector(
        MultiAgentOffPolicyAlgorithm(algorithms=players, env=env), DummyVectorEnv([lambda: env])
    )
    returns = collector.collect(n_episode=3, reset_before_collect=True).returns
    assert returns.sum(axis=1) == pytest.approx(0, abs=1e-6)
    assert (returns.max(axis=1) > 0).all()
