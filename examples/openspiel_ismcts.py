"""OpenSpiel's information-set MCTS takes a seat in Republic.

python examples/openspiel_ismcts.py
"""

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

from hiddenranks import openspiel
from hiddenranks.eval import evaluate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="tiny", choices=["tiny", "standard"])
    parser.add_argument("--simulations", type=int, default=100, help="for each decision")
    parser.add_argument("--games", type=int, default=150)
    options = parser.parse_args()

    rules, generator = {"preset": options.preset}, np.random.RandomState(0)
    game = pyspiel.load_game("hiddenranks_republic", rules)
    rollouts = mcts.RandomRolloutEvaluator(random_state=generator)
    bot = ismcts.ISMCTSBot(game, rollouts, 1.0, options.simulations, random_state=generator)
    # By default it would draw its worlds without a seed.
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, generator.uniform))

    result = evaluate("republic", openspiel.as_agent(bot), "random", options.games, rules=rules)
    print(f"Score against random: {result.score:.1%}, with a fair share of {result.fair_share:.1%}")


if __name__ == "__main__":
    main()
