"""One agent against another, with every deal played in every seat."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import user_path, warn_ignored, whole
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.loading import load, warn_if_none_samples
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.user_agent import seated
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.results import Results, results_of
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.stats.intervals import interval
from hiddenranks.eval.stats.sequential import SequentialTest, anytime_interval

AGENT, OPPONENT = 0, 1
MOST_GAMES = 10_000_000
_GAMES = 1000
_GAMES_UNTIL_DECIDED = 1_000_000
_AT_ONCE = 1024
_AT_ONCE_BY_MODE = {"search": 8, "text": 128}  # games, so that progress shows and records are kept


def seed_of(role: int, seed: int) -> int:
    """With one seed for both, a mirror match would be the same game in every rotation."""
    return 2 * int(seed) + role


@dataclasses.dataclass(frozen=True)
class Evaluation(Shown):
    """`score` is the agent's share of wins, with a draw or shared win split evenly."""

    score: float
    low: float  # of the 95% interval
    high: float
    fair_share: float
    games: int
    deals: int
    by_seat: list[float]
    endings: dict[str, int]
    length: dict[str, float]  # mean, min and max, in turns
    sampled: bool  # whether a network drew its actions from its policy
    agent: str
    agent_mode: str
    opponent: str
    opponent_mode: str
    game: str
    rules: dict[str, Any]
    seed: int
    # Of a sequential test: `verdict` (better, worse, even or undecided), `error` and `margin`.
    decision: dict[str, Any] | None = None
    starts: str | None = None  # how many were fixed, and their checksum
    forfeits: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # by agent and cause
    replies: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # of each `TextAgent`

    def _notes(self) -> list[str]:
        return incidents.lines(vars(self))

    def _rows(self) -> list[dict[str, Any]]:
        keys = "game", "agent", "opponent", "score", "low", "high", "fair_share", "games", "seed"
        return [{key: getattr(self, key) for key in keys}]

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def evaluate(
    game: str,
    agent: Any,
    opponent: Any,
    games: int | None = None,
    *,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    deterministic: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
    until_decided: bool = False,
    error: float = 0.05,
    margin: float = 0.02,
    record: str | os.PathLike[str] | None = None,
    allow_imports: bool = False,
    starts: Any = None,
    on_error: str = "raise",
) -> Evaluation:
    """Play one agent against another on duplicate deals: each deal in every seat.

    Args:
        game: The game's name.
        agent: Anything that `agents.load` takes.
        opponent: The same. It takes every other seat.
        games: Rounded up to whole deals. By default 1,000, or with `until_decided` at most a
            million.
        seed: Decides the deals and the agents' draws.
        rules: Options of the rulebook.
        deterministic: Networks that are not yet loaded take their top action, and do not sample.
        on_progress: Is told the games played and the games in all, now and then.
        until_decided: Stop once the agent is known to be above the fair share, below it, or even.
        error: The most that the chance of a wrong verdict may be.
        margin: A score this near the fair share is even.
        record: A file to add every game to.
        allow_imports: Let a weights file import the class that it names.
        starts: Fixed starts, which the deals take in turn: a list of `reset` options, decks or
            positions; a file of those or of records; or a folder of such files, or of set-ups.
        on_error: With `"forfeit"`, your agent's exception or illegal action loses only that game.

    Example:
        result = evaluate("republic", "heuristic", "greedy", 4000)
        print(result.score, result.low, result.high)
    """
    made = make_game(game, rules)
    seats = made.num_seats
    test = SequentialTest(error, margin)
    if not until_decided and (error, margin) != (0.05, 0.02):
        warn_ignored("error" if error != 0.05 else "margin", "it needs until_decided=True")
    if games is None:
        games = _GAMES_UNTIL_DECIDED if until_decided else _GAMES
    deals = -(-whole("games", games, 1, MOST_GAMES) // seats)
    key = derive_key(seed, "evaluation")  # Never the deals of training with the same seed.
    players = [
        load(each, seed_of(role, seed), deterministic=deterministic, allow_imports=allow_imports)
        for role, each in enumerate((agent, opponent))
    ]
    if deterministic:
        warn_if_none_samples(
            [each for each in players if each is not agent and each is not opponent]
        )
    players = [seated(each) for each in players]
    incidents.let_forfeit(players, incidents.forfeiting(on_error))
    earlier = [each._incidents() for each in players]
    fixed = None if starts is None else FixedStarts(made, starts)
    modes = [each.mode for each in players]
    at_once = min(_AT_ONCE_BY_MODE.get(mode, _AT_ONCE) for mode in modes)
    if any(each.one_game_at_a_time for each in players):
        at_once = 1
    lineup = Lineup(made, players, min(at_once, deals * seats))
    names = [_name(agent), _name(opponent)]
    if record is not None:
        record_files.prepare(user_path(record))

    shares = np.empty(deals * seats)
    endings = np.zeros(len(made.endings), np.int64)
    played, verdict, turns, shortest, longest = 0, None, 0, MOST_GAMES, 0
    while played < len(shares) and not verdict:
        # Game n is deal n // seats, with the agent in seat n % seats.
        more = deals_until_next_look(played // seats) if until_decided else at_once // seats or 1
        numbers = np.arange(played, min(played + more * seats, len(shares)), dtype=np.int64)
        owners = (np.arange(seats) != numbers[:, None] % seats).astype(np.int16)
        # Where games recur, one salt would turn a mixed policy into one choice for each case.
        salts = numbers // seats * bool(made.small or fixed)
        results, lines = play_deals(
            lineup, key, numbers // seats, owners, salts, None if record is None else names, fixed
        )
        if record is not None:
            record_files.append(user_path(record), lines)
        shares[numbers] = results.shares[numbers - played, numbers % seats]
        played += len(numbers)
        endings += np.bincount(results.endings, minlength=len(endings))
        turns += int(results.lengths.sum())
        shortest = min(shortest, int(results.lengths.min()))
        longest = max(longest, int(results.lengths.max()))
        if until_decided:
            verdict = test.verdict(shares[:played].reshape(-1, seats).mean(axis=1), 1 / seats)
        if on_progress:
            on_progress(played, played if verdict else len(shares))

    shares, deals = shares[:played], played // seats
    by_deal = shares.reshape(deals, seats)
    scores = by_deal.mean(axis=1)
    low, high = anytime_interval(scores) if until_decided else interval(scores)
    return Evaluation(
        score=float(scores.mean()),
        low=low,
        high=high,
        fair_share=1 / seats,
        games=len(shares),
        deals=deals,
        by_seat=by_deal.mean(axis=0).tolist(),
        endings={name: n for name, n in zip(made.endings, endings.tolist(), strict=True) if n},
        length={"mean": turns / len(shares), "min": shortest, "max": longest},
        sampled="sampled" in modes,
        agent=names[0],
        agent_mode=modes[0],
        opponent=names[1],
        opponent_mode=modes[1],
        game=made.name,
        rules=made.options.model_dump(),
        seed=int(seed),
        decision={"verdict": verdict or "undecided", **vars(test)} if until_decided else None,
        starts=fixed.identity if fixed else None,
        **incidents.tables(
            names, [x._incidents() - y for x, y in zip(players, earlier, strict=True)]
        ),
    )


def deals_until_next_look(played: int) -> int:
    return min(max(played // 8, 4), _AT_ONCE)


def play_deals(
    lineup: Lineup,
    key: int,
    deals: Array,
    owners: Array,
    salts: Array,
    names: Sequence[str] | None,
    fixed: FixedStarts | None,
) -> tuple[Results, bytes]:
    """Play a game for each row of `owners`. With the agents' `names`, also give their records."""
    game, states, parts, lines = lineup.game, lineup.states, [], []
    for first in range(0, len(deals), len(states)):
        chosen = slice(first, first + len(states))
        which = np.arange(len(deals[chosen]), dtype=np.int64)
        game.loops.seed(states[: len(which)], key, deals[chosen])
        if fixed:
            fixed.begin(states[: len(which)], deals[chosen])
        else:
            game.loops.deal(states, which)
        lineup.owners[which], lineup.salts[which] = owners[chosen], salts[chosen]
        if names is None:
            lineup.play_on()
        else:
            starts = [game.start_of(states[at]) for at in which]
            for at, (start, actions) in enumerate(zip(starts, lineup.play_logged(), strict=False)):
                seated = [names[owner] for owner in lineup.owners[at]]
                lines.append(
                    GameRecord._played(game, start, states[at:], seated, actions)._to_line()
                )
        parts.append(results_of(game, states, which))
    return Results(*map(np.concatenate, zip(*parts, strict=True))), "".join(lines).encode()


def _name(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "name", type(agent).__name__))
