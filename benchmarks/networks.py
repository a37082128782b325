"""What the suite adds to a torch network's own cost, and the price of a copy of a game."""

import contextlib
import copy
import functools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.results import Row, parser_for, report
from hiddenranks import agents
from hiddenranks.envs import Env, junqi_v0, republic_v0
from hiddenranks.eval import evaluate
from hiddenranks.train import train

_MODULES = {"republic": republic_v0, "junqi": junqi_v0}
_SIZES = (16, 32, 64, 128, 256, 512, 1024)
_TURNS = 3


class MLP(nn.Module):
    """So cheap that the games and the opponents are much of the time."""

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        super().__init__()
        inputs = int(np.prod(observation_space["observation"].shape))
        hidden = nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(256, int(action_space.n) + 1))

    def forward(self, observation: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        out = self.layers(observation["observation"].flatten(1).float() / 8)
        return out[:, :-1], out[:, -1]


# The game, the network, and how many games to evaluate. A pass of `relational` costs more in some
# positions than in others, so its bare passes would be no yardstick.
_CASES: list[tuple[str, Any, int]] = [
    ("junqi", "conv", 256),
    ("republic", "cards", 4000),
    ("junqi", MLP, 512),
    ("republic", MLP, 20_000),
]


def _seconds(work: Callable[[], Any], at_least: float = 0.3) -> float:
    calls, start = 0, time.process_time()
    while (spent := time.process_time() - start) < at_least or not calls:
        work()
        calls += 1
    return spent / calls


def _bare(network: nn.Module, game: str, backward: bool) -> float:
    """Seconds for one observation, at the best size of batch."""
    games = _MODULES[game].batch(max(_SIZES), 0)
    for _ in range(20):
        games.step(games.random_actions())
    seen = {key: torch.from_numpy(each) for key, each in games.observe().items()}

    def one_pass(part: dict[str, Tensor]) -> None:
        with torch.set_grad_enabled(backward):
            logits, values = network(part)
        if backward:
            (logits.sum() + values.sum()).backward()

    network.train(backward)
    parts = {size: {key: each[:size] for key, each in seen.items()} for size in _SIZES}
    return min(_seconds(functools.partial(one_pass, parts[size])) / size for size in _SIZES)


@contextlib.contextmanager
def _counting(network: nn.Module) -> Iterator[list[int]]:
    sizes: list[int] = []
    with network.register_forward_hook(lambda _, given, out: sizes.append(len(out[1]))):
        yield sizes


def _evaluation(game: str, network: nn.Module, games: int) -> float:
    bare = _bare(network, game, backward=False)
    with _counting(network) as sizes:
        spent = _seconds(lambda: evaluate(game, network, "greedy", games), 0)
    return bare * sum(sizes) / spent


def _trained(game: str, kind: Any, steps: int) -> tuple[float, nn.Module]:
    """Seconds for one step, and the network."""
    settings = {"device": "cpu", "evaluation": {"games": 0}}
    with tempfile.TemporaryDirectory() as out:
        result = train(game, network=kind, steps=steps, out=out, settings=settings, progress=False)
        return result.seconds / result.steps, agents.load(out, allow_imports=True).network()


def _training(game: str, kind: Any, network: nn.Module) -> float:
    """A step is one forward pass in the rollout, and one forward and backward in the update."""
    bare = _bare(network, game, backward=False) + _bare(network, game, backward=True)
    return bare / _trained(game, kind, int(6 / bare))[0]


def _midgame(game: str) -> Env:
    env: Env = _MODULES[game].env()
    env.reset(seed=0)
    player = agents.load("heuristic")
    for _ in range(env.game.typical_decisions // 3):
        env.step(player.act(env))
    return env


def _clone_in_steps(game: str) -> float:
    """The steps are those of a recorded game, so that choosing them costs nothing."""
    midgame, env = _midgame(game), _MODULES[game].env()
    actions = midgame.log.actions

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            env.last()
            env.step(action)

    step = (_seconds(replay) - _seconds(lambda: env.reset(seed=0))) / len(actions)
    return _seconds(lambda: [midgame.clone() for _ in range(100)] and None) / 100 / step


def _worlds_gain(game: str) -> float:
    """Both run the same kernel, but `resample` also replays the seat's history."""
    env = _midgame(game)
    one_at_a_time = _seconds(lambda: copy.deepcopy(env).resample("player_0", 1))
    return one_at_a_time / (_seconds(lambda: env.worlds("player_0", 256, seed=1)) / 256)


def _median(measure: Callable[..., float], *arguments: Any) -> float:
    """Each measure times its two sides one after the other."""
    return statistics.median(measure(*arguments) for _ in range(_TURNS))


def _copies() -> Iterator[Row]:
    for game in _MODULES:
        _worlds_gain(game), _clone_in_steps(game)  # They compile.
        steps = _median(_clone_in_steps, game)
        yield [game.title(), f"{steps:.1f}", f"{_median(_worlds_gain, game):,.0f}x"]


def _overheads() -> Iterator[Row]:
    for game, kind, games in _CASES:
        network = _trained(game, kind, 1)[1]
        evaluate(game, network, "greedy", 2)
        shares = _median(_evaluation, game, network, games), _median(_training, game, kind, network)
        name = getattr(kind, "__name__", f"`{kind}`")
        rate = 1 / _bare(network, game, backward=False)
        yield [game.title(), name, f"{rate:,.0f}", *(f"{share:.0%}" for share in shares)]


def main() -> None:
    parser_for("networks", __doc__).parse_args()
    torch.set_num_threads(1)
    header = ["game", "`clone()`, in steps", "`worlds`, against `deepcopy` and `resample`"]
    report("copies", header, _copies())
    header = ["game", "network", "bare passes a second", "evaluation", "training"]
    report("torch-networks", header, _overheads(), using=f"torch {torch.__version__}")
    print(
        "\nTargets: evaluation at least 80% (aim 95%), training 80% (90%); a clone at most 5 steps "
        "(2);\nworlds 100x in Republic (500x) and 15x in Junqi (50x)."
    )


if __name__ == "__main__":
    main()
