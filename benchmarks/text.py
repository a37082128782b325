"""The text environments: what a step costs, how long prompts are, and how the coach ranks agents.

Run it as `python -m benchmarks.text PART`. The part `tokens` needs `transformers`, and downloads a
tokenizer.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.results import Row, parser_for, report, rules_in_words
from hiddenranks import agents
from hiddenranks._common.arrays import Array
from hiddenranks.agents.text.agent import whole_move
from hiddenranks.agents.text.prompts import legal_names
from hiddenranks.envs import Env
from hiddenranks.envs.registry import make_game
from hiddenranks.text import Coach, TextEnv

_GAMES = {"republic": 400, "junqi": 40}
_RULES: list[tuple[str, dict[str, Any]]] = [
    ("republic", {}),
    ("junqi", {}),
    ("junqi", {"preset": "classic"}),
]
_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_POSITIONS = 200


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


def _speed() -> Iterator[Row]:
    yield ["game", "opponent", "steps", "ms a step"]
    for game, games in _GAMES.items():
        env = TextEnv(game, "champion")
        list(steps_of(env, 1))  # to compile
        steps = list(steps_of(env, games))
        yield [game.title(), "`champion`", f"{len(steps):,}", _milliseconds(steps)]
    steps = list(steps_of(TextEnv("junqi", "random", idle_limit=1000), 8))
    for first in 0, 200, 400:
        some = [step for step in steps if first <= step.number < first + 100]
        yield [f"Junqi, from step {first:,}", "`random`", f"{len(some):,}", _milliseconds(some)]


def _tokens() -> Iterator[Row]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(_TOKENIZER)
    yield ["game", "rules", "language", "system message", "median turn", "longest turn"]
    for game, rules in _RULES:
        for language in "en", "zh":
            steps = list(steps_of(TextEnv(game, "champion", language=language, **rules), 20))
            turns = [len(tokenizer.encode(step.prompt)) for step in steps]
            sizes = len(tokenizer.encode(steps[0].system)), np.median(turns), max(turns)
            cells = [f"{size:,.0f}" for size in sizes]
            yield [game.title(), rules_in_words(rules), f"`{language}`", *cells]


def regrets_of(names: list[str], envs: Iterable[Env], coach: Coach) -> Array:
    """(positions, agents): of the move that each agent would make there."""
    players = [agents.load(name) for name in names]
    rows = []
    for env in envs:
        found = coach.judge(env)
        assert found is not None
        moves = [found.actions.index(whole_move(player, env)) for player in players]
        rows.append(found.regrets[moves])
    return np.array(rows)


def _positions(game: str) -> Iterator[Env]:
    """One with a choice from each of some games among `expert`s."""
    player = agents.load("expert")
    generator = np.random.default_rng(0)
    for seed in range(_POSITIONS):
        env = Env(make_game(game))
        env.reset(seed=seed)
        choices = []
        while env.in_play:
            if len(legal_names(env)) > 1:
                choices.append(env.clone())
            for action in whole_move(player, env):
                env.step(action)
        yield choices[generator.integers(len(choices))]


def _coach() -> Iterator[Row]:
    names = ["random", "greedy", "heuristic", "champion"]
    yield ["game", *(f"`{name}`" for name in names), "ms for one position"]
    coach = Coach()
    for game in _GAMES:
        envs = list(_positions(game))
        coach.judge(envs[0])  # to compile
        began = time.process_time()
        regrets = regrets_of(names, envs, coach)
        cost = 1e3 * (time.process_time() - began) / len(envs)
        margins = 1.96 * regrets.std(axis=0, ddof=1) / len(envs) ** 0.5
        cells = (f"{x:.3f} ± {y:.3f}" for x, y in zip(regrets.mean(axis=0), margins, strict=True))
        yield [game.title(), *cells, f"{cost:.0f}"]


def main() -> None:
    parts = {"speed": _speed, "tokens": _tokens, "coach": _coach}
    parser = parser_for("text", __doc__)
    parser.add_argument("part", choices=list(parts))
    part = parser.parse_args().part
    rows = parts[part]()
    report(f"text-{part}", next(rows), rows)


if __name__ == "__main__":
    main()
