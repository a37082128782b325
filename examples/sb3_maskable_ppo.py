"""Plain sb3-contrib with our policy: on the native vector environment, or in subprocesses.

python examples/sb3_maskable_ppo.py republic [--subprocesses]
"""

import argparse
import functools

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import SubprocVecEnv

from hiddenranks.train import ScoringPolicy, SingleSeatVecEnv

SETTINGS = {"opponent": "greedy", "observation": "features", "skip_forced": True}


def one_env(game: str) -> gymnasium.Env:
    # The part before the colon is imported first, which a subprocess needs.
    return gymnasium.make(f"hiddenranks:hiddenranks/{game.title()}-v0", **SETTINGS)


def obeys_masks(local: dict, _: dict) -> bool:
    """These environments take an illegal action as a forfeit, so check for one here."""
    actions, masks = local["actions"], local["action_masks"]
    assert masks[range(len(actions)), actions].all()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--subprocesses", action="store_true")
    options = parser.parse_args()

    if options.subprocesses:
        env = SubprocVecEnv([functools.partial(one_env, options.game)] * 2)
    else:
        env = SingleSeatVecEnv(options.game, 32, **SETTINGS)
    model = MaskablePPO(
        ScoringPolicy, env, 3e-3, n_steps=1024 // env.num_envs, batch_size=256, n_epochs=2, seed=0
    )
    model.learn(options.steps, callback=obeys_masks)
    env.close()
    print(f"Trained for {model.num_timesteps} steps with no illegal action.")


if __name__ == "__main__":
    main()
