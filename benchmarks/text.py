"""The text environments: what a step costs, how long prompts are, and how good the coach is.

Run it as `python -m benchmarks.text PART`. The part `tokens` needs `transformers`, and downloads a
tokenizer.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hiddenranks.eval import evaluate
from hiddenranks.text import Coach, TextEnv

_GAMES = {"republic": 400, "junqi": 40}
_RULES: list[tuple[str, dict[str, Any]]] = [
    ("republic", {}),
    ("junqi", {}),
    ("junqi", {"preset": "classic"}),
]
_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_COACHED_GAMES = {"republic": 400, "junqi": 40}


class Step(NamedTuple):
    number: int  # within its game
    seconds: float
    prompt: str
    system: str


def steps_of(
    env: TextEnv, games: int, clock: Callable[[], float] = time.process_time
) -> Iterator[Step]:
    """Each reply reasons for a line, and then names a random legal move."""
    generator = np.random.default_rng(0)
    for seed in range(games):
        prompt, info = env.reset(seed=seed)
        number = 0
        while info["legal"]:
            move = info["legal"][generator.integers(len(info["legal"]))]
            began = clock()
            following, *_, info = env.step(f"<think>It looks as good as any.</think>\n{move}")
            yield Step(number, clock() - began, prompt, info["system"])
            prompt = following
            number += 1


def _milliseconds(steps: list[Step]) -> str:
    return f"{1e3 * np.mean([step.seconds for step in steps]):.2f}"


def _speed() -> Iterator[list[str]]:
    yield ["game", "opponent", "steps", "ms a step"]
    for game, games in _GAMES.items():
        env = TextEnv(game, "champion")
        list(steps_of(env, 1))  # to compile
        steps = list(steps_of(env, games))
        yield [game, "champion", f"{len(steps):,}", _milliseconds(steps)]
    steps = list(steps_of(TextEnv("junqi", "random", idle_limit=1000), 8))
    for first in 0, 200, 400:
        some = [step for step in steps if first <= step.number < first + 100]
        yield [f"junqi, from step {first:,}", "random", f"{len(some):,}", _milliseconds(some)]


def _tokens() -> Iterator[list[str]]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(_TOKENIZER)
    yield ["game", "language", "system message", "a turn: median", "longest"]
    for game, rules in _RULES:
        for language in "en", "zh":
            steps = list(steps_of(TextEnv(game, "champion", language=language, **rules), 20))
            turns = [len(tokenizer.encode(step.prompt)) for step in steps]
            sizes = len(tokenizer.encode(steps[0].system)), np.median(turns), max(turns)
            yield [" ".join([game, *rules.values()]), language, *(f"{x:,.0f}" for x in sizes)]


class _Pupil:
    """It always makes the coach's best move."""

    def __init__(self) -> None:
        self._coach = Coach()
        self._left: list[int] = []
        self.seconds: list[float] = []

    def act(self, env: Any) -> int:
        if not self._left:
            began = time.process_time()
            found = self._coach.judge(env)
            self.seconds.append(time.process_time() - began)
            assert found is not None
            self._left = found.actions[found.values.argmax()].copy()
        return self._left.pop(0)


def _coach() -> Iterator[list[str]]:
    yield ["game", "against", "games", "score", "95% interval", "ms a decision"]
    for game, games in _COACHED_GAMES.items():
        pupil = _Pupil()
        found = evaluate(game, pupil, "expert", games)
        interval = f"{100 * found.low:.1f} to {100 * found.high:.1f}"
        cost = f"{1e3 * np.mean(pupil.seconds[1:]):.0f}"
        yield [game, "expert", str(found.games), f"{found.score:.1%}", interval, cost]


def main() -> None:
    parts = {"speed": _speed, "tokens": _tokens, "coach": _coach}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.text", description=__doc__)
    parser.add_argument("part", choices=list(parts))
    for row in parts[parser.parse_args().part]():
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
