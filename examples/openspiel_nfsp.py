"""OpenSpiel's neural fictitious self-play (Heinrich and Silver, 2016) on Junqi's tiny game.

python examples/openspiel_nfsp.py

OpenSpiel's torch learners also need `pip install dm-tree`.
"""

import argparse

import numpy as np
import pyspiel
import torch
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import nfsp

from hiddenranks import openspiel
from hiddenranks.eval import exploitability


class AveragePolicy:
    """NFSP's answer is its average policy. This gives it the form of an OpenSpiel policy."""

    def __init__(self, learners):
        self.learners = learners

    def action_probabilities(self, state):
        seat, legal = state.current_player(), state.legal_actions()
        seen = {"info_state": {seat: state.observation_tensor()}, "legal_actions": {seat: legal}}
        step = rl_environment.TimeStep(seen, None, None, rl_environment.StepType.MID)
        with self.learners[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            chances = self.learners[seat].step(step, is_evaluation=True).probs
        return {action: chances[action] for action in legal}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--idle-limit", type=int, default=2, help="1 gives a far smaller game")
    options = parser.parse_args()

    np.random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rules = {"preset": "tiny", "idle_limit": options.idle_limit}
    game = pyspiel.load_game("hiddenranks_junqi", rules)
    env = rl_environment.Environment(game)
    settings = {
        "hidden_layers_sizes": [64],
        "reservoir_buffer_capacity": 20_000,
        "replay_buffer_capacity": 5000,
        "anticipatory_param": 0.3,
        "min_buffer_size_to_learn": 200,
        "learn_every": 32,
        "optimizer_str": "adam",
        "rl_learning_rate": 0.002,
        "sl_learning_rate": 0.002,
        "epsilon_start": 0.3,
        "epsilon_end": 0.02,
        "epsilon_decay_duration": options.episodes,
        "update_target_network_every": 200,
    }
    sizes = game.observation_tensor_size(), game.num_distinct_actions()
    learners = [nfsp.NFSP(seat, *sizes, **settings) for seat in range(game.num_players())]
    agent = openspiel.as_agent(AveragePolicy(learners))

    print(f"nash_conv before: {exploitability('junqi', agent, rules=rules).nash_conv:.3f}")
    for _ in range(options.episodes):
        step = env.reset()
        while not step.last():
            step = env.step([learners[step.current_player()].step(step).action])
        for learner in learners:
            learner.step(step)
    print(f"nash_conv after: {exploitability('junqi', agent, rules=rules).nash_conv:.3f}")


if __name__ == "__main__":
    main()
