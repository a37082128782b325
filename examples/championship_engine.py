"""Seat a Junqi engine that speaks the protocol of China's computer-games championship.

python examples/championship_engine.py --opponent heuristic -- ./my_engine

The engine reads lines on its standard input and answers on its standard output. If it hangs, dies
or moves illegally, it forfeits that game, and the result gives the cause. When the two sides
together have made `--limit` moves in a row without a fight, the one that made the last loses.
"""

import argparse
import contextlib
import queue
import re
import shutil
import subprocess
import threading

from hiddenranks import agents
from hiddenranks.envs import InputError, junqi_v0
from hiddenranks.eval import evaluate

RULES = {"preset": "classic", "deployment": "players", "idle_result": "loss"}
RANKS = "marshal general major_general brigadier colonel major captain lieutenant engineer"
KINDS = dict(zip("abcdefghijkl", [*RANKS.split(), "mine", "bomb", "flag"], strict=True))
CAMPS = {36, 38, 42, 46, 48}
HOME = [post for post in range(30, 60) if post not in CAMPS]
RESULTS = {"lost": 0, "won": 1, "both": 2, None: 3}
LOST, WON, DRAWN = range(3)  # in END
SECONDS_TO_EXIT = 1
LONGEST_LINE = 1000
EVENTS_A_ROUND = 16  # at most
HURRIED_MOVES = 3


def post_name(post, seat):
    """Histories number posts as red does, and the protocol from the engine's own side."""
    row, column = divmod(59 - post if seat else post, 5)
    return f"{'ABCDEFGHIJKL'[row]}{column}"


def action(name):
    return 5 * "ABCDEFGHIJKL".index(name[0]) + int(name[1])


class OnTheClock:
    """Holds a player to the championship's limit, under rules whose `idle_limit` is half of it.

    The sides alternate, so at an odd limit J17 ends the game at the same move, with the same loser.
    At an even one it would wait a move longer, and so the player who reaches the limit forfeits.
    """

    def __init__(self, player, name, limit):
        self.player, self.name, self.limit = player, name, limit

    def act(self, env):
        action, view = self.player.act(env), env.view(env.agent_selection)
        is_last = self.limit % 2 == 0 and sum(view["idle"]) + 1 == self.limit
        if is_last and view["choice"] and action not in occupied(view):
            raise TimeoutError(f"its move was the last of {self.limit} without a fight")
        return action

    def game_over(self, env, seat):
        if hasattr(self.player, "game_over"):
            self.player.game_over(env, seat)


class Punctual:
    """One of our agents, with the help that `championship_player.py` gives it near the limit."""

    def __init__(self, agent, limit):
        self.agent, self.limit = agent, limit

    def act(self, env):
        view = env.view(env.agent_selection)
        left = self.limit - sum(view["idle"])
        if view["deploying"] or left % 2 == 0 or left >= 2 * HURRIED_MOVES:
            return self.agent.act(env)
        guess = env.resample(env.agent_selection, 0)  # It holds none of the engine's secrets.
        hurried = junqi_v0.env(**RULES, idle_limit=left // 2 + 1)
        hurried.reset(seed=0, options={"position": guess.snapshot()})
        if view["choice"]:
            picked = view["choice"]["picked"]
            hurried.step(59 - picked if view["seat"] else picked)
        return agents.load("heuristic").act(hurried)


def occupied(view):
    """The posts that hold a piece, as the viewer's actions number them."""
    return {59 - piece["post"] if view["seat"] else piece["post"] for piece in view["pieces"]}


class Engine:
    """One process a game. It is told only its seat's history."""

    def __init__(self, command, limit, seconds):
        self.command, self.limit, self.seconds = command, limit, seconds
        self.game = self.process = None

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
        self.flag = "00"
        (letters,) = self.ask([f"START {self.seat} 1800 {self.limit}"], r"ARRAY ([A-L]{25})")
        self.setup = {post: KINDS[x] for post, x in zip(HOME, letters.lower(), strict=True)}

    def news(self, env):
        """The result of its last move, and then the rival's, each with any flag shown."""
        lines, events = [], env.history(env.agent_selection, last=EVENTS_A_ROUND)
        moves = [at for at, event in enumerate(events) if event["event"] == "move"]
        for event in events[moves[-2:][0] :] if moves else []:
            mine = event.get("side") == ("red", "blue")[self.seat]
            if event["event"] == "move":
                path = "".join(post_name(event[end], self.seat) for end in ("source", "target"))
                head = "RESULT" if mine else f"GO {path}"
                lines.append([head, str(RESULTS[event["fight"]]), self.flag])
            elif event["event"] == "flag_shown" and not mine:
                self.flag = lines[-1][2] = post_name(event["post"], self.seat)
        return [" ".join(line) for line in lines] or ["GO 0000 0 00"]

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

    def game_over(self, env, seat):
        """Tell it how the game ended, and give it a moment to exit by itself."""
        if env.game_id == self.game:
            winners = env.view(f"player_{seat}")["winners"]
            ending = DRAWN if len(winners) > 1 else WON if seat in winners else LOST
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):  # It may have died.
                with self.process.stdin as pipe:
                    print(f"END {ending}", file=pipe)
                self.process.wait(SECONDS_TO_EXIT)
        self.close()

    def close(self):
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
    parser.add_argument("--limit", type=int, default=31, choices=range(10, 32), metavar="10..31")
    parser.add_argument("--seconds", type=float, default=10, help="for each reply")
    parser.add_argument("--record", help="a file to add the games to")
    options = parser.parse_args()
    if not shutil.which(options.command[0]):
        parser.error(f"{options.command[0]} is no program that can be run")

    limit = options.limit
    engine = Engine(options.command, limit, options.seconds)
    try:
        opponent = Punctual(agents.load(options.opponent), limit)
        result = evaluate(
            "junqi",
            OnTheClock(engine, "engine", limit),
            OnTheClock(opponent, options.opponent, limit),
            options.games,
            rules=RULES | {"idle_limit": limit // 2 + 1},
            record=options.record,
            on_error="forfeit",
        )
    except InputError as error:
        parser.error(str(error))
    finally:
        engine.close()
    print(f"The engine scored {result.score:.1%} in {result.games} games")
    print(f"It had {result.wins} wins, {result.draws} draws and {result.losses} losses")
    for row in result.forfeits:
        print(f"{row['agent']} forfeited {row['games']}: {row['cause']}")


if __name__ == "__main__":
    main()
