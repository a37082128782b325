"""Helpers for tests of either game."""

import numpy as np
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs import junqi_v0, republic_v0

MODULES = {"republic": republic_v0, "junqi": junqi_v0}
OBSERVATIONS = ("planes", "features", "features_v1", "features_v2")
TINY = {"ppo": {"envs": 16, "rollout_steps": 8, "batch_size": 64}, "evaluation": {"games": 8}}
SMALL_SWEEP = """
game = "republic"
steps = 256
seeds = 2
grid.ppo.entropy = [0.01, 0.1]
ppo = { envs = 16, rollout_steps = 8, batch_size = 64 }
evaluation = { games = 8, anchor_games = 8 }
"""

_JUNQI_SWITCHES = (
    "promotion",
    "conversion",
    "counter_promotion",
    "veteran_promotion",
    "demotion",
    "last_stand",
    "engineer_beats_bomb",
    "mine_survives_bomb",
    "marshal_shows_flag",
)
# R17: in any order, with ties, rows that pay nothing, and the highest pay that is allowed.
_AMOUNTS = st.sampled_from([0, 1, 255]) | st.integers(0, 255)
PAYS = st.lists(_AMOUNTS, min_size=6, max_size=6).filter(any)
RULES = {
    "republic": st.fixed_dictionaries(
        {
            "num_players": st.integers(3, 6),
            "challenges": st.booleans(),
            "majority": st.sampled_from(["table", "voters", "with_proposer"]),
            "open_ballot": st.booleans(),
            "dismiss_new_card": st.booleans(),
        },
        optional={"pay": PAYS, "chips": st.sampled_from([0, 75, 10_000])},
    ),
    "junqi": st.fixed_dictionaries(
        {
            "arms": st.sampled_from([3, 1]),
            "copies": st.sampled_from([1, 2]),
            "deployment": st.sampled_from(["random", "players"]),
            "camp_limit": st.sampled_from(["mobile_flag", "all"]),
            "idle_limit": st.sampled_from([10, 1, 3, 30]),
            "idle_result": st.sampled_from(["loss", "draw"]),
            **dict.fromkeys(_JUNQI_SWITCHES, st.booleans()),
        }
    ),
}
SEEDS = st.integers(0, 2**32)


def started(game, seed=0, options=None, **settings):
    env = MODULES[game].env(render_mode="ansi", **settings)
    env.reset(seed=seed, options=options)
    return env


def legal(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()


def over(env):
    return all(env.terminations.values())


def play(env, *actions):
    for action in actions:
        env.step(action)
    return env


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def part(observation, name):
    """A named part of an observation's first axis."""
    return observation[name : name + name.size]


def quick_agents(game):
    """Every built-in agent's name, with a small budget for search. `master` has tests apart."""
    names = [name for name in agents.names(game) if name != "master"]
    return ["search:16" if name == "search" else name for name in names]


def share_private_key(env, other, seat):
    """A seat knows its own key, so games that it cannot tell apart have the same one."""
    other.raw_states["keys"][0, seat] = env.raw_states["keys"][0, seat]
