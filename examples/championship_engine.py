"""Seat a Junqi engine that speaks the protocol of China's computer-games championship.

python examples/championship_engine.py --opponent heuristic -- ./my_engine

The engine reads lines on its standard input and answers on its standard output. If it hangs, dies
or moves illegally, it forfeits that game, and the result gives the cause.
"""

import argparse
import queue
import re
import shutil
import subprocess
import threading

from hiddenranks.envs import InputError
from hiddenranks.eval import evaluate

RULES = {"preset": "classic", "deployment": "players"}
RANKS = "marshal general major_general brigadier colonel major captain lieutenant engineer"
KINDS = dict(zip("abcdefghijkl", [*RANKS.split(), "mine", "bomb", "flag"], strict=True))
CAMPS = {36, 38, 42, 46, 48}
HOME = [post for post in range(30, 60) if post not in CAMPS]
RESULTS = {"lost": 0, "won": 1, "both": 2, None: 3}
LONGEST_LINE = 1000


def post_name(post, seat):
    """Histories number posts as red does, and the protocol from the engine's own side."""
    row, column = divmod(59 - post if seat else post, 5)
    return f"{'ABCDEFGHIJKL'[row]}{column}"


def action(name):
    return 5 * "ABCDEFGHIJKL".index(name[0]) + int(name[1])


class Engine:
    """One process a game. It is told only its seat's history."""

    name = "engine"

    def __init__(self, command, seconds=10.0):
        self.command, self.seconds, self.game, self.process = command, seconds, None, None

    def act(self, env):
        if env.game_id != self.game:
            self.begin(env)
        choice = env.view(env.agent_selection)["choice"]
        if choice and choice["phase"] == "place":
            if not (posts := [post for post in self.setup if self.setup[post] == choice["kind"]]):
                raise ValueError(f"its ARRAY lacks a {choice['kind']}")
            del self.setup[posts[0]]
            return posts[0]
        if choice:
            return self.destination
        source, target = self.ask(self.news(env), r"BESTMOVE ([A-L][0-4])([A-L][0-4])")
        self.destination = action(target)
        return action(source)

    def begin(self, env):
        self.close()
        self.game, self.seat = env.game_id, env.possible_agents.index(env.agent_selection)
        self.lines, pipes = queue.Queue(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(self.command, text=True, errors="replace", **pipes)
        threading.Thread(target=listen, args=(self.process.stdout, self.lines), daemon=True).start()
        self.ask(["INFO 1.0"], r"(.+)")
        start = f"START {self.seat} 1800 {env.rules['idle_limit']}"
        (letters,) = self.ask([start], r"ARRAY ([A-L]{25})")
        self.setup = {post: KINDS[x] for post, x in zip(HOME, letters.lower(), strict=True)}

    def news(self, env):
        """The result of its last move, and then the rival's, each with any flag shown."""
        lines, flag = [], "00"
        for event in env.history(env.agent_selection):
            mine = event.get("side") == ("red", "blue")[self.seat]
            if event["event"] == "move":
                path = "".join(post_name(event[end], self.seat) for end in ("source", "target"))
                head = "RESULT" if mine else f"GO {path}"
                lines.append([head, str(RESULTS[event["fight"]]), flag])
            elif event["event"] == "flag_shown" and not mine:
                flag = lines[-1][2] = post_name(event["post"], self.seat)
        return [" ".join(line) for line in lines[-2:]] or ["GO 0000 0 00"]

    def ask(self, lines, pattern):
        try:
            print(*lines, sep="\n", file=self.process.stdin, flush=True)
            reply = self.lines.get(timeout=self.seconds)
        except queue.Empty:
            raise TimeoutError(f"no reply to {lines[-1].split()[0]} in {self.seconds} s") from None
        except OSError:
            reply = None
        if reply is None:
            raise EOFError("the engine died")
        if not (found := re.fullmatch(pattern, " ".join(reply.upper().split()))):
            raise ValueError(f"it answered {lines[-1].split()[0]} with {reply[:40]!r}")
        return found.groups()

    def close(self):
        """An agent is not told how a game ended, so there is no END to send."""
        if self.process:
            self.process.kill()
            self.process.wait()


def listen(output, lines):
    with output:
        for line in iter(lambda: output.readline(LONGEST_LINE), ""):
            if line.strip():
                lines.put(line.strip())
    lines.put(None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+", help="that starts the engine")
    parser.add_argument("--opponent", default="heuristic")
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=10, help="for each reply")
    parser.add_argument("--record", help="a file to add the games to")
    options = parser.parse_args()
    if not shutil.which(options.command[0]):
        parser.error(f"{options.command[0]} is no program that can be run")

    engine = Engine(options.command, options.seconds)
    try:
        result = evaluate(
            "junqi",
            engine,
            options.opponent,
            options.games,
            rules=RULES,
            record=options.record,
            on_error="forfeit",
        )
    except InputError as error:
        parser.error(str(error))
    finally:
        engine.close()
    print(f"The engine scored {result.score:.1%} in {result.games} games")
    for row in result.forfeits:
        print(f"It forfeited {row['games']}: {row['cause']}")


if __name__ == "__main__":
    main()
