"""How often the judge of one game finds a planted blunder, and how often it blames good play."""

from typing import Any

from benchmarks.results import Row, parser_for, report
from hiddenranks import agents
from hiddenranks.envs import Env
from hiddenranks.envs.records import GameRecord
from hiddenranks.envs.registry import make_game
from hiddenranks.eval.analysis.one_game import Judge, mistakes
from hiddenranks.text import Coach

_GAMES = {"republic": 100, "junqi": 30}
_BLUNDER = 0.3  # the least that a planted move costs, by a coach and again in fresh worlds
_SHORT_RULES: dict[str, dict[str, Any]] = {"junqi": {"preset": "classic", "idle_limit": 10}}


def played(
    game: str,
    seed: int,
    agent: str = "champion",
    blunder_from: int | None = None,
    short: bool = False,
) -> tuple[GameRecord, int | None]:
    """A game of an agent's top moves in every seat, and the number of its planted decision.

    That is seat 0's worst move, at its first chance to lose much after decision `blunder_from`.
    """
    env = Env(make_game(game, _SHORT_RULES.get(game, {}) if short else {}))
    env.reset(seed=seed)
    player = agents.load(agent, deterministic=True)
    coach = Coach()
    blunder = None
    while env.in_play:
        decisions = len(env.log.actions)
        is_due = blunder is None and blunder_from is not None and decisions >= blunder_from
        if is_due and (worst := _blunder_in(env, coach)):
            blunder = decisions
            for action in worst:
                env.step(action)
        else:
            env.step(player.act(env))
    return GameRecord.of(env, [agent] * env.game.num_seats), blunder


def _blunder_in(env: Env, coach: Coach) -> list[int] | None:
    is_halfway = env.view(env.agent_selection).get("choice") is not None
    if env.actor() != 0 or is_halfway or not (found := coach.judge(env)):
        return None
    if found.regrets.max() <= _BLUNDER:
        return None
    # The worst of many moves may only have been unlucky in the coach's few worlds.
    best = found.actions[found.values.argmax()]
    worst = found.actions[found.values.argmin()]
    second_look = agents.Lookahead("champion", worlds=256, depth=1, seed=99)
    returns = second_look.returns_of(env, [best, worst]).mean(axis=1)
    return worst if returns[0] - returns[1] > _BLUNDER else None


def _first_mistake(judge: Judge, record: GameRecord) -> int | None:
    found = mistakes(judge.verdicts(record))
    return found[0][0].decision if found else None


def _row(game: str, seeds: range) -> Row:
    judge = Judge("champion")
    planted = [played(game, seed, blunder_from=10) for seed in seeds]
    hits = [_first_mistake(judge, record) == at for record, at in planted if at is not None]
    cells = [game.title(), f"{sum(hits)} of {len(hits)}"]
    for agent in "champion", "champion+search":
        records = [played(game, seed, agent)[0] for seed in seeds]
        blamed = sum(_first_mistake(judge, record) is not None for record in records)
        cells.append(f"{blamed} of {len(records)}")
    return cells


def main() -> None:
    parser_for("judge", __doc__).parse_args()
    header = ["game", "the planted move comes first"]
    header += ["`champion` is blamed", "`champion+search` is blamed"]
    report("judge", header, (_row(game, range(100, 100 + count)) for game, count in _GAMES.items()))


if __name__ == "__main__":
    main()
