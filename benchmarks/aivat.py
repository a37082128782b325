"""AIVAT: is it unbiased where the exact score is known, and how many games is it worth?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.matches import WORKERS
from benchmarks.results import Row, parser_for, report, rules_in_words
from hiddenranks import agents
from hiddenranks._common.arrays import Array
from hiddenranks.agents.spec import parse
from hiddenranks.envs import Batch
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.envs.trees.growing import grow
from hiddenranks.eval import evaluate
from hiddenranks.eval.aivat import Forecasting
from hiddenranks.eval.exact.policies import policy_of
from hiddenranks.eval.exact.responses import respond
from hiddenranks.eval.match import Match, names_of

_TINY = {"preset": "tiny"}
# The usual rollouts would reach the end of a tiny game, and never ask for a value.
_SHALLOW = Forecasting(rollouts=8, depth=0)
# Game, rules, agent, rival, games.
_MATCHES: list[tuple[str, dict[str, Any], str, str, int]] = [
    ("republic", {}, "expert", "pretrained", 4000),
    ("republic", {}, "master", "pretrained", 400),
    ("republic", {}, "heuristic", "greedy", 1000),
    ("junqi", {"preset": "classic"}, "expert", "pretrained", 200),
]


class Crank:
    """A judge whose values are nonsense: large, lopsided, and decided by what it sees."""

    traits = agents.Traits(stateless=True)

    def __init__(self, plays_as: str = "greedy") -> None:
        self.act_batch = agents.load(plays_as).act_batch
        self.valued = 0  # positions

    def value(self, games: Batch) -> Array:
        self.valued += len(games)
        seen = games.observe()["observation"].reshape(len(games), -1)
        values: Array = seen @ np.arange(seen.shape[1]) % 7 / 2 - 1.5
        return values


def exact_score(game: str, agent: str, rival: str) -> float:
    """In the tiny game, from every way that it can go."""
    tree = grow(make_game(game, _TINY))
    seats = tree.game.num_seats
    ours, theirs = (policy_of(tree, agents.load(name)) for name in (agent, rival))
    owners = np.full(len(ours), -1)
    owners[tree.first[0] :] = tree.seat.repeat(np.diff(tree.first))
    rewards = [
        respond(tree, np.where(owners == seat, ours, theirs))[0].values[seat]
        for seat in range(seats)
    ]
    return float(np.mean(rewards) * (seats - 1) + 1) / seats


def luck_in(
    game: str,
    rules: dict[str, Any],
    agent: Any,
    rival: Any,
    judge: Any,
    games: int,
    starts: Any = None,
) -> tuple[Array, Array]:
    """Each deal's plain score, and all the luck that was found in it."""
    made = make_game(game, rules)
    match = Match(
        made,
        [parse(agent), parse(rival)],
        seed=0,
        names=names_of(agent, rival),
        judge=parse(judge),
        forecasting=_SHALLOW,
        starts=None if starts is None else FixedStarts(made, starts),
    )
    played = match.play(range(match.samples_for(games))).played
    scores, luck = (
        x.reshape(-1, made.num_seats).mean(axis=1) for x in (played.shares, played.luck)
    )
    return scores, luck


def corrected_score(
    game: str, agent: str, rival: str, judge: Any, games: int
) -> tuple[float, float]:
    """In the tiny game, with all of the luck taken off; and its standard error."""
    scores, luck = luck_in(game, _TINY, agent, rival, judge, games)
    return float((scores - luck).mean()), float((scores - luck).std() / len(luck) ** 0.5)


def _biases(games: int) -> Iterator[Row]:
    for game in ("republic", "junqi"):
        judges = "expert", Crank()
        found = [corrected_score(game, "random", "pretrained", each, games) for each in judges]
        cells = [f"{mean:.2%} ± {196 * error:.2f}" for mean, error in found]
        yield [
            game.title(),
            f"{games:,}",
            f"{exact_score(game, 'random', 'pretrained'):.2%}",
            *cells,
        ]


def _gains() -> Iterator[Row]:
    for game, rules, agent, rival, games in _MATCHES:
        result = evaluate(game, agent, rival, games, rules=rules, aivat="expert", workers=WORKERS)
        assert result.aivat is not None
        yield [
            f"{game.title()}: `{agent}` against `{rival}`",
            rules_in_words(rules),
            f"{games:,}",
            f"{result.aivat['plain_score']:.1%}",
            f"{result.score:.1%} ± {50 * (result.high - result.low):.1f}",
            f"{result.aivat['gain']:.1f}",
        ]


def main() -> None:
    parser = parser_for("aivat", __doc__)
    parser.add_argument("--tiny-games", type=int, default=48_000)
    header = ["tiny game", "games", "exact score", "judged by `expert`", "judged by nonsense"]
    report("aivat-bias", header, _biases(parser.parse_args().tiny_games))
    report("aivat-gain", ["match", "rules", "games", "plain score", "with AIVAT", "gain"], _gains())


if __name__ == "__main__":
    main()
