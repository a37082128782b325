"""Let any of our agents speak the protocol of China's computer-games championship.

python examples/championship_player.py expert

The referee never shows the rival's pieces, so this keeps a guess at them. Whenever a move comes out
otherwise than it would under the guess, it resamples until one fits. The agent reads only its own
seat, which is the same under every guess that fits.

The championship counts both sides' moves without a fight together, and whoever makes the last one
allowed loses. The agent is shown a clock of its own (J17) that runs out at that move, or if the
limit is even just after it. A network often leaves the fight too late, so for its last few moves
`heuristic` takes over, which chases a piece that cannot get away.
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
HURRIED_MOVES = 3


class Player:
    def __init__(self, agent, seat, limit, seed):
        self.agent, self.seat, self.me = agent, seat, f"player_{seat}"
        self.seeds = itertools.count(seed)
        self.limit = limit
        clock = {"idle_limit": limit // 2 + 1, "idle_result": "loss"}
        self.env = junqi_v0.env(preset="classic", deployment="players", **clock)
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
        agent, twin = self.agent, self.env.clone()
        left = self.limit - sum(twin.view(self.me)["idle"])  # moves, by both sides
        if left % 2 == 1 and left < 2 * HURRIED_MOVES:  # The last of them would be ours.
            agent, twin = agents.load("heuristic"), self.with_clock(left // 2 + 1)
        twin.step(source := agent.act(twin))
        self.move = source, agent.act(twin)
        return "".join(f"{ROWS[post // 5]}{post % 5}" for post in self.move)

    def with_clock(self, moves):
        """The position under our guess, in which we must fight within so many moves."""
        env = junqi_v0.env(preset="classic", idle_limit=moves, idle_result="loss")
        env.reset(seed=0, options={"position": self.env.snapshot()})
        return env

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
            case ["START", seat, _, limit]:
                player = Player(agent, int(seat), int(limit), next(seeds))
                print("ARRAY", player.array(), flush=True)
            case ["GO" | "RESULT" as word, *_] if player is None:
                sys.exit(f"{word} came before START.")
            case ["GO", move, result, flag]:
                if move != "0000":
                    player.play([59 - post_of(move[:2]), 59 - post_of(move[2:])], result, flag)
                print("BESTMOVE", player.choose(), flush=True)
            case ["RESULT", result, flag]:
                player.play(player.move, result, flag)
            case ["END", *_]:
                player = None


if __name__ == "__main__":
    main()
