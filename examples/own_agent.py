"""Your own agent, entered in a tournament.

python examples/own_agent.py republic

From this folder, the command does the same: hiddenranks tournament junqi own_agent:Bold greedy
"""

import argparse

import numpy as np

from hiddenranks.eval import tournament


class Bold:
    """In Republic it takes the richest office that it can. In Junqi it attacks when it can."""

    def __init__(self, seed: int = 0) -> None:
        self.dice = np.random.default_rng(seed)

    def act(self, env) -> int:
        agent = env.agent_selection
        legal = self.dice.permutation(np.flatnonzero(env.observe(agent)["action_mask"])).tolist()
        view = env.view(agent)  # All that this seat knows, and nothing else.
        if view["game"] == "republic":
            if view["phase"] == "appoint":
                return max(legal, key=lambda action: view["pay"][action % 6])
            return 378 if 378 in legal else legal[0]  # Settle as soon as it may.
        last, mine = 12 * view["width"] - 1, ("red", "blue")[view["seat"]]
        posts = {piece["post"] for piece in view["pieces"] if piece["side"] != mine}
        enemies = posts if mine == "red" else {last - post for post in posts}
        return next((action for action in legal if action in enemies), legal[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["republic", "junqi"])
    parser.add_argument("--games", type=int, default=120)
    options = parser.parse_args()

    result = tournament(options.game, [Bold, "random", "greedy"], options.games)
    for row in result.ratings:
        print("{agent:8} {rating:+6.0f}  ({low:+.0f} to {high:+.0f})".format_map(row))


if __name__ == "__main__":
    main()
