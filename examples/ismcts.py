"""Information-set Monte Carlo tree search (Cowling, Powley and Whitehouse, 2012), in one file.

python examples/ismcts.py

One tree of action sequences serves all the worlds that the searcher cannot tell apart. A wave of
worlds goes down it together, and `greedy` plays each from the tree's edge to the end. As in any
single-observer search, rivals in the tree can answer actions that they would not have seen.
"""

import argparse
import math

import numpy as np

from hiddenranks import agents
from hiddenranks.eval import evaluate

EXPAND_AFTER = 200  # visits. With few, a node's children would be mostly untried blunders.


class Node:
    """The position after an action. `total` is the reward of the seat that took it."""

    def __init__(self):
        self.children, self.visits, self.available, self.total = {}, 0, 0, 0.0

    def bound(self, exploration):
        return self.total / self.visits + exploration * math.sqrt(
            math.log(self.available) / self.visits
        )


class ISMCTS:
    def __init__(self, seed=0, waves=8, worlds=128, exploration=0.7):
        self.rng, self.rollout_policy = np.random.default_rng(seed), agents.load("greedy", seed)
        self.waves, self.worlds, self.exploration = waves, worlds, exploration

    def act(self, env):
        seat = env.agent_selection
        legal = np.flatnonzero(env.observe(seat)["action_mask"])
        if len(legal) == 1:
            return legal[0]
        root = Node()
        for _ in range(self.waves):
            self.simulate(root, env.worlds(seat, self.worlds, seed=self.rng.integers(2**62)))
        return max(root.children, key=lambda action: root.children[action].visits)

    def simulate(self, root, worlds):
        paths = [[] for _ in range(len(worlds))]
        in_tree = dict.fromkeys(range(len(worlds)), root)
        returns = np.zeros((len(worlds), worlds.num_seats))
        while not worlds.done.all():
            actions = self.rollout_policy.act_batch(worlds)
            if in_tree:
                seats, masks = worlds.seats, worlds.observe()["action_mask"]
            for world, node in list(in_tree.items()):
                del in_tree[world]
                if seats[world] >= 0:
                    legal = np.flatnonzero(masks[world]).tolist()
                    actions[world], child = self.select(node, legal, actions[world])
                    paths[world].append((child, seats[world]))
                    if child.visits > EXPAND_AFTER:
                        in_tree[world] = child
            returns += worlds.step(actions)[0]
        for world, path in enumerate(paths):
            for node, seat in path:
                node.total += returns[world, seat]

    def select(self, node, legal, suggested):
        """The visit counts at once, so that the worlds of one wave spread out."""
        if new := [action for action in legal if action not in node.children]:
            action = suggested if suggested in new else new[self.rng.integers(len(new))]
            node.children[action] = Node()
        for each in legal:
            if each in node.children:
                node.children[each].available += 1
        if not new:
            action = max(legal, key=lambda each: node.children[each].bound(self.exploration))
        node.children[action].visits += 1
        return action, node.children[action]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opponent", default="greedy")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--waves", type=int, default=8, help="of 128 worlds, for each decision")
    options = parser.parse_args()

    result = evaluate("republic", ISMCTS(waves=options.waves), options.opponent, options.games)
    print(f"Score: {result.score:.1%} ({result.low:.1%} to {result.high:.1%})")


if __name__ == "__main__":
    main()
