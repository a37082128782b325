"""Let any of our agents speak the protocol of China's computer-games championship.

python examples/championship_player.py expert

The referee never shows the rival's pieces, so this keeps a guess at them. Whenever a move comes out
otherwise than it would under the guess, it resamples until one fits. The agent reads only its own
seat, which is the same under every guess that fits.
"""

import argparse
import itertools
import secrets
import sys

from hiddenranks import agents
from hiddenranks.envs import IllegalActionError, InputError, junqi_v0

RANKS = "marshal general major_general brigadier colonel major captain lieutenant engineer"
LETTERS = dict(zip([*RANKS.split(), "mine", "bomb", "flag"], "abcdefghijkl", strict=True))
ROWS, RESULTS = "ABCDEFGHIJKL", ["lost", "won", "both", None]
MOST_GUESSES = 20_000


class Player:
    def __init__(self, agent, seat, idle_limit, seed):
        self.agent, self.seat, self.me = agent, seat, f"player_{seat}"
        self.seeds = itertools.count(seed)
        self.env = junqi_v0.env(preset="classic", deployment="players", idle_limit=idle_limit)
        self.env.reset(seed=seed)
        anyone = agents.load("random")
        while self.env.view(self.me)["deploying"]:
            self.env.step((agent if self.env.agent_selection == self.me else anyone).act(self.env))

    def own(self, post):
        """Between red's numbers, which views use, and this side's."""
        return 59 - post if self.seat else post

    def pieces(self, env, side):
        pieces, name = env.view(self.me)["pieces"], ("red", "blue")[side]
        return {self.own(x["post"]): x["kind"] for x in pieces if x["side"] == name}

    def array(self):
        pieces = self.pieces(self.env, self.seat)
        return "".join(LETTERS[pieces[post]] for post in sorted(pieces))

    def choose(self):
        twin = self.env.clone()
        twin.step(source := self.agent.act(twin))
        self.move = source, self.agent.act(twin)
        return "".join(f"{ROWS[post // 5]}{post % 5}" for post in self.move)

    def play(self, actions, result, flag):
        """A guess under which the game goes on is better, since the referee may go on too."""
        wanted, ended = (RESULTS[int(result)], None if flag == "00" else post_of(flag)), None
        for tries in range(MOST_GUESSES):
            guess = self.env.resample(self.me, next(self.seeds)) if tries else self.env.clone()
            try:
                for action in actions:
                    guess.step(action)
            except IllegalActionError:
                continue
            view, rivals = guess.view(self.me), self.pieces(guess, 1 - self.seat)
            shown = next((post for post in rivals if rivals[post] == "flag"), None)
            if view["last"][-1]["fight"] == wanted[0] and (view["ending"] or shown == wanted[1]):
                if not view["ending"]:
                    self.env = guess
                    return
                ended = guess
            if ended and tries > 500:
                self.env = ended
                return
        sys.exit("No army fits what the referee has said.")


def post_of(name):
    return 5 * ROWS.index(name[0]) + int(name[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="expert")
    parser.add_argument("--seed", type=int, help="by default, a random one")
    options = parser.parse_args()

    seeds = itertools.count(secrets.randbits(32) if options.seed is None else options.seed)
    try:
        agent, player = agents.load(options.agent), None
    except InputError as error:
        parser.error(str(error))
    for line in sys.stdin:
        match line.upper().split():
            case ["INFO", *_]:
                print("NAME hiddenranks", flush=True)
            case ["START", seat, _, idle_limit]:
                player = Player(agent, int(seat), int(idle_limit), next(seeds))
                print("ARRAY", player.array(), flush=True)
            case ["GO" | "RESULT" as word, *_] if player is None:
                sys.exit(f"{word} came before START.")
            case ["GO", move, result, flag]:
                if move != "0000":
                    player.play([59 - post_of(move[:2]), 59 - post_of(move[2:])], result, flag)
                print("BESTMOVE", player.choose(), flush=True)
            case ["RESULT", result, flag]:
                player.play(player.move, result, flag)


if __name__ == "__main__":
    main()
