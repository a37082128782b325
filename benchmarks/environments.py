"""Decisions a second under random legal play, with the observation and mask built each time."""

import random
import time
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.timing import Work, rates
from hiddenranks import agents
from hiddenranks.envs import Batch, junqi_v0, republic_v0

GAMES: dict[str, Any] = {"republic": republic_v0, "junqi": junqi_v0}
OPEN_SPIEL = {"republic": "crazy_eights", "junqi": "dark_chess"}
SIZES = (256, 1024, 4096, 16_384, 65_536)
VARIANTS: dict[str, tuple[str, dict[str, Any], str]] = {
    "Republic, planes": ("republic", {}, "random"),
    "Republic, features": ("republic", {"observation": "features"}, "random"),
    "Junqi, planes": ("junqi", {}, "random"),
    "Junqi, features": ("junqi", {"observation": "features"}, "random"),
    "Junqi `double`, planes": ("junqi", {"preset": "double"}, "random"),
    "Junqi, planes, played by `greedy`": ("junqi", {}, "greedy"),
}


def batch_work(games: Batch, player: str = "random") -> Work:
    agent = agents.load(player)
    choose = games.random_actions if player == "random" else lambda: agent.act_batch(games)
    steps = max(8192 // len(games), 1)

    def play() -> float:
        for _ in range(steps):
            games.observe()
            games.step(choose())
        return steps * len(games)

    for _ in range(300):  # Past the opening, so that games stand at all stages.
        games.step(choose())
    return play


def aec_work(env: Any) -> Work:
    uniform = random.Random(0).random
    env.reset(seed=0)

    def play() -> float:
        decisions = 0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = seen["action_mask"].view(np.bool_).nonzero()[0]
                env.step(legal[int(uniform() * len(legal))])
                decisions += 1
        return decisions

    return play


def observation_bytes(seen: dict[str, Any], games: int = 1) -> int:
    return sum(array.nbytes for key, array in seen.items() if key != "action_mask") // games


def batch_against_open_spiel(game: str, seconds: float) -> dict[str, Any]:
    name, games = OPEN_SPIEL[game], GAMES[game].batch(256, 0)
    routes = peers.open_spiel_routes(name)
    by_route = rates(routes, seconds / 2, rounds=3)
    fastest = max(by_route, key=lambda route: by_route[route])
    return rates({"ours": batch_work(games), "theirs": routes[fastest]}, 2 * seconds, rounds=15) | {
        "our_bytes": observation_bytes(games.observe(), len(games)),
        "their_bytes": peers.open_spiel_bytes(name),
        "route": fastest,
        "routes": by_route,
    }


def aec_against_connect_four(game: str, seconds: float) -> dict[str, Any]:
    ours, theirs = GAMES[game].env(), peers.connect_four()
    measured = rates({"ours": aec_work(ours), "theirs": aec_work(theirs)}, seconds)
    return measured | {
        "our_bytes": observation_bytes(ours.observe("player_0")),
        "their_bytes": observation_bytes(theirs.observe("player_0")),
    }


def two_threads_against_one(game: str, seconds: float) -> dict[str, Any]:
    works = {
        name: batch_work(GAMES[game].batch(4096, 0, threads=threads))
        for name, threads in (("ours", 2), ("theirs", 1))
    }
    return rates(works, seconds, clock=time.perf_counter)


def variant(name: str, seconds: float) -> dict[str, Any]:
    """A batch of 256, and its encoder beside a plain fill of the same arrays."""
    game, options, player = VARIANTS[name]
    games = GAMES[game].batch(256, 0, **options)
    play, seen = batch_work(games, player), games.observe()
    encoding = [0.0, 0.0]  # seconds, decisions

    def encode() -> float:
        """Timed between steps: observing the same games again would teach the branch predictor."""
        start = time.perf_counter()
        games.observe()
        encoding[0] += time.perf_counter() - start
        encoding[1] += len(games)
        games.step(games.random_actions() if player == "random" else agent.act_batch(games))
        return len(games)

    def fill() -> float:
        for array in seen.values():
            array.fill(1)
        return len(games)

    agent = agents.load(player)
    measured = rates({"play": play, "encode": encode, "fill": fill}, seconds / 2)
    return {
        "decisions": measured["play"],
        "moves": measured["play"] * _moves_a_decision(options, player) if game == "junqi" else None,
        "bytes": observation_bytes(seen, len(games)),
        "encode_ns": 1e9 * encoding[0] / encoding[1],
        "fill_ns": 1e9 / measured["fill"],
    }


def _moves_a_decision(options: dict[str, Any], player: str) -> float:
    """Just under a half: promotions and conversions are decisions too."""
    env, agent, moves, decisions = junqi_v0.env(**options), agents.load(player), 0, 0
    for seed in range(20):
        env.reset(seed=seed)
        while not env.terminations["player_0"]:
            moves += env.snapshot()["phase"] == "move"
            decisions += 1
            env.step(agent.act(env))
    return moves / decisions


def growth(game: str, size: int, seconds: float) -> dict[str, Any]:
    games = GAMES[game].batch(size, 0)
    rate = rates({"play": batch_work(games)}, seconds / 2, rounds=3)["play"]
    buffers = sum(array.nbytes for array in games.observe().values())
    return {
        "games": size,
        "ns": 1e9 / rate,
        "state_bytes": games.raw_states.itemsize,
        "megabytes": (games.raw_states.nbytes + buffers) / 1e6,
    }
