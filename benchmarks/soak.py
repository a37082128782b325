"""Play for a long time under random options, checking every state, and watch the memory."""

import math
import os
import resource
import typing
from typing import Any

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Before Numba is imported.

import numpy as np

from benchmarks.invariants import CHECKS, FAULTS
from benchmarks.results import Row, parser_for, report
from hiddenranks import agents
from hiddenranks._cli.flags import count
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.registry import GAMES, make_game
from hiddenranks.envs.republic.cards import USUAL_PAY

_AT_ONCE, _STEPS, _LOOK_EVERY = 64, 2000, 100
_MOST_GROWTH_MB = 20
_CHOICES: dict[str, tuple[Any, ...]] = {
    "num_players": (3, 4, 5, 6),
    "cards": (54, 54, 36),
    "hand": (5, 5, 1),
    "head_start": (0, 0, 3),
    "pay": (USUAL_PAY, USUAL_PAY, USUAL_PAY, (255,) * 6, (0, 7, 0, 255, 1, 30), (9, 5, 3, 2, 1, 0)),
    "chips": (10, 10, 0, 10_000),
    "idle_limit": (1, 2, 5, 10, 35, 1000),
    "field": ("full", "full", "full", "tiny", "small"),
}


def random_rules(game: str, rng: np.random.Generator) -> dict[str, Any]:
    rules = {}
    for name, field in type(make_game(game).options).model_fields.items():
        choices = typing.get_args(field.annotation) or (False, True)
        choices = _CHOICES.get(name, choices)
        rules[name] = choices[rng.integers(len(choices))]
    return rules


def stretch(game: str, seed: int, steps: int = _STEPS) -> int:
    """One batch under one set of rules. Scripts make some moves, or few games would get far."""
    rng = np.random.default_rng(seed)
    rules = random_rules(game, rng)
    games = Batch(make_game(game, rules), _AT_ONCE, seed)
    scripts = [agents.load(name, seed) for name in ("greedy", "greedy", "heuristic")]
    script, share, finished = scripts[rng.integers(3)], rng.choice([0, 0.3, 0.9]), 0
    for step in range(steps):
        seen = games.observe()
        actions = script.act_batch(games) if rng.random() < share else games.random_actions()
        if step % _LOOK_EVERY == 0:
            fault = _look(games, seen, actions)
        rewards, done = games.step(actions)
        if found := CHECKS[game](games.raw_states):
            fault = FAULTS[game][found - 1]
        elif np.abs(rewards.sum(axis=1)).max() > 1e-5 or rewards[~done].any():
            fault = "rewards come early, or do not add up to zero"
        if fault:
            raise AssertionError(f"{game}, seed {seed}, step {step}, {rules}: {fault}")
        finished += int(done.sum())
    return finished


def _look(games: Batch, seen: dict[str, Any], actions: Any) -> str | None:
    space: Any = games.observation_space["observation"]
    if (seen["observation"] > space.high).any():
        return "an observation is outside its space"
    encoder = Encoder(games.game, "features")
    legal = seen["action_mask"].sum(axis=1)
    rows = encoder.forms["observation"][0][0]
    if legal.max() <= rows or not encoder.may_lack_rows:  # R16 allows more, and those are refused.
        features = encoder.observe(games.raw_states, games._all, games.seats)
        if (features["observation"].any(axis=2).sum(axis=1) != legal).any():
            return "the features do not have a row for each legal action"
    return None if seen["action_mask"][games._all, actions].all() else "a mask lacks a legal action"


def _row(game: str, decisions: int) -> Row:
    stretches = math.ceil(decisions / (_AT_ONCE * _STEPS))
    peaks = []
    finished = 0
    for seed in range(stretches):
        finished += stretch(game, seed)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
    early = peaks[stretches // 10]
    if peaks[-1] > early + _MOST_GROWTH_MB:
        raise SystemExit(f"{game}: memory grew from {early:.0f} MB to {peaks[-1]:.0f} MB")
    played = f"{stretches * _AT_ONCE * _STEPS:,}"
    return [game.title(), played, f"{finished:,}", stretches, f"{early:.0f}", f"{peaks[-1]:.0f}"]


def main() -> None:
    parser = parser_for("soak", __doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--decisions", type=count, default=10**8, help="in each game")
    options = parser.parse_args()
    header = ["game", "decisions", "games", "sets of rules", "peak MB after a tenth", "at the end"]
    report("soak", header, (_row(game, options.decisions) for game in options.games))


if __name__ == "__main__":
    main()
