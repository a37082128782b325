"""OpenSpiel's CFR+ and exploitability on Junqi's tiny game, through the bridge.

python examples/openspiel_cfr.py

Every position costs a call into Python. `openspiel.solve` runs the same solver far faster.
"""

import argparse

import pyspiel
from open_spiel.python.algorithms import cfr, exploitability

from hiddenranks import eval, openspiel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("--idle-limit", type=int, default=2, help="1 gives a far smaller game")
    options = parser.parse_args()

    rules = {"preset": "tiny", "idle_limit": options.idle_limit}
    game = pyspiel.load_game("hiddenranks_junqi", rules)
    solver = cfr.CFRPlusSolver(game)
    for _ in range(options.iterations):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()

    print(f"nash_conv by OpenSpiel: {exploitability.nash_conv(game, policy):.9f}")
    ours = eval.exploitability("junqi", openspiel.as_agent(policy), rules=rules)
    print(f"nash_conv by hiddenranks: {ours.nash_conv:.9f}")


if __name__ == "__main__":
    main()
