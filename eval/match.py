"""One agent against another, with every deal played in every seat."""

import contextlib
import dataclasses
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import user_path, warn_ignored, whole
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.identity import fingerprint, unchanged_by_play
from hiddenranks.agents.loading import player_for, warn_unless_deterministic
from hiddenranks.agents.spec import Spec, parse
from hiddenranks.envs.adapters.protocol import name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.names import unused_name
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.dealing import Dealer, Field, Played, joined
from hiddenranks.eval.stats.intervals import interval
from hiddenranks.eval.stats.sequential import SequentialTest, anytime_interval

AGENT = 0
OPPONENT = 1
MOST_GAMES = 10_000_000
_GAMES = 1000
_GAMES_UNTIL_DECIDED = 1_000_000
_DEALS_AT_ONCE = 512  # An agent that remembers starts afresh once a rotation for so many.
_MOST_BETWEEN_LOOKS = 1024  # deals, in a sequential test
_MOST_REPLAYS = 128  # equal deals in a row, after which a sequential test gives up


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
    deals: int  # the independent ones: a start that is used again, or a replay, counts once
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
    wins: int = 0  # games that the agent won alone
    draws: int = 0  # or in which it shared the win
    losses: int = 0

    def notes(self) -> list[str]:
        return incidents.notes(vars(self), len(self.by_seat))

    def main_rows(self) -> list[dict[str, Any]]:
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

    An object that has no `reseed` could remember a deal, so it gets a fresh one for every game.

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
        on_error: With `"forfeit"`, your agent's exception or illegal action loses that game, in
            all of its seats, and play goes on.

    Example:
        result = evaluate("republic", "heuristic", "greedy", 4000)
        print(result.score, result.low, result.high)
    """
    made = make_game(game, rules)
    test = SequentialTest(error, margin)
    if not until_decided and (error, margin) != (0.05, 0.02):
        warn_ignored("error" if error != 0.05 else "margin", "it needs until_decided=True")
    if games is None:
        games = _GAMES_UNTIL_DECIDED if until_decided else _GAMES
    deals = math.ceil(whole("games", games, 1, MOST_GAMES) / made.num_seats)
    forfeiting = incidents.forfeiting(on_error)
    match = Match(
        made,
        [parse(agent, allow_imports), parse(opponent, allow_imports)],
        seed,
        names=names_of(agent, opponent),
        deterministic=deterministic,
        starts=starts,
        forfeiting=forfeiting,
    )
    if until_decided and match.starts:  # A start that is used again could not decide anything.
        deals = min(deals, len(match.starts))

    games_done = 0

    def count(more: int) -> None:
        nonlocal games_done
        games_done += more
        if on_progress:
            on_progress(games_done, deals * made.num_seats)

    with match.recording(record):
        if not until_decided:
            spans = (range(deals)[x : x + _DEALS_AT_ONCE] for x in range(0, deals, _DEALS_AT_ONCE))
            played = joined([match.play(span, count) for span in spans])
            return match.evaluation(played, match.incidents())
        played, verdict = _play_until_decided(match, test, deals, count)
    if on_progress and games_done < deals * made.num_seats:
        on_progress(games_done, games_done)
    low, high = anytime_interval(match.first_scores(played))
    decision = {"verdict": verdict, **vars(test)}
    result = match.evaluation(played, match.incidents())
    return dataclasses.replace(result, low=low, high=high, decision=decision)


def _play_until_decided(
    match: "Match", test: SequentialTest, most_deals: int, count: Callable[[int], None]
) -> tuple[Played, str]:
    parts = []
    done = 0
    while True:
        span = range(done, min(done + deals_until_next_look(done), most_deals))
        parts.append(match.play(span, count))
        done = span.stop
        played = joined(parts)
        scores = match.first_scores(played)
        verdict = test.verdict(scores, 1 / match.game.num_seats)
        only_replays = len(scores) == 1 and done >= _MOST_REPLAYS
        if verdict or only_replays or done == most_deals:
            return played, verdict or "undecided"


def deals_until_next_look(played: int) -> int:
    return min(max(played // 8, 4), _MOST_BETWEEN_LOOKS)


class Match:
    """An agent and its opponent, ready to play any deals. The agent takes each seat in turn."""

    def __init__(
        self,
        game: Game,
        specs: Sequence[Spec],
        seed: int,
        *,
        names: Sequence[str],
        deterministic: bool = False,
        starts: Any = None,
        forfeiting: bool = False,
    ) -> None:
        """`specs` and `names` are by role: the agent's, and then the opponent's."""
        key = derive_key(seed, "evaluation")  # Never the deals of training with the same seed.
        self.game = game
        self._specs = specs
        self._seed = int(seed)
        seeds = [seed_of(role, seed) for role in (AGENT, OPPONENT)]
        players = [
            player_for(spec, game, own_seed, deterministic=deterministic, forfeits=forfeiting)
            for spec, own_seed in zip(specs, seeds, strict=True)
        ]
        if players[AGENT].agent is players[OPPONENT].agent:
            players[OPPONENT] = players[AGENT]
        if deterministic:
            warn_unless_deterministic(zip(specs, [x.agent for x in players], strict=True))
        self._field = Field(players, names, seeds)
        self.starts = None if starts is None else FixedStarts(game, starts)
        never_forget = [player.name for player in players if not player.can_restart]
        self._dealer = Dealer(
            game,
            key,
            game.num_seats,
            self.starts,
            never_forget=never_forget,
            rotations_share_keys=True,
        )
        self._record: Path | None = None

    @contextlib.contextmanager
    def recording(self, file: str | os.PathLike[str] | None) -> Iterator[None]:
        """Inside, every game is added to this file, if there is one."""
        with contextlib.ExitStack() as stack:
            if file is not None:
                self._record = user_path(file)
                record_files.prepare(self._record)
                agents = [player.agent for player in self._field.players]
                fingerprints = list(map(fingerprint, agents, self._specs))
                self._field = self._field._replace(fingerprints=fingerprints)
                for spec in self._specs:
                    stack.enter_context(unchanged_by_play(spec))
            yield

    def play(self, deals: range, count: Callable[[int], None] = lambda games: None) -> Played:
        """In rotation n the agent has seat n. `count` is told how many more games have ended."""
        seats = self.game.num_seats
        owners = np.tile(np.where(np.eye(seats), AGENT, OPPONENT), (len(deals), 1, 1))

        def report(games: int, records: bytes) -> None:
            if self._record:
                record_files.append(self._record, records)
            count(games)

        played = self._dealer.play(self._field, deals, owners, report)
        # Only the agent's own share is kept, since there may be millions of games.
        return played._replace(shares=played.shares[owners.reshape(-1, seats) == AGENT])

    def incidents(self) -> list[Counter[str]]:
        """By role. An object with both roles is counted under the first."""
        agent, opponent = self._field.players
        return [agent.incidents(), Counter() if opponent is agent else opponent.incidents()]

    def _samples(self, played: Played) -> Array:
        """For each of the first deals, the earliest that it repeats, or else itself."""
        traces = played.traces.reshape(-1, self.game.num_seats)
        deals = np.arange(len(traces))
        if self._dealer.may_replay and (traces == traces[0]).all():
            return np.zeros_like(deals)
        return self.starts.first_uses(deals) if self.starts else deals

    def first_scores(self, played: Played) -> Array:
        """The agent's score in each deal that repeats no earlier one."""
        scores = played.shares.reshape(-1, self.game.num_seats).mean(axis=1)
        firsts: Array = scores[self._samples(played) == np.arange(len(scores))]
        return firsts

    def evaluation(self, played: Played, counts: Sequence[Counter[str]]) -> Evaluation:
        """Of the deals from the first on, as `play` gave them."""
        game = self.game
        shares = played.shares
        lengths = played.lengths
        by_deal = shares.reshape(-1, game.num_seats)
        samples = self._samples(played)
        scores = by_deal.mean(axis=1)
        low, high = interval(scores, samples)
        endings = np.bincount(played.endings, minlength=len(game.endings)).tolist()
        modes = [player.traits.mode for player in self._field.players]
        return Evaluation(
            score=float(scores.mean()),
            low=low,
            high=high,
            fair_share=1 / game.num_seats,
            games=len(shares),
            deals=self._dealer.count_deals(len(np.unique(samples))),
            by_seat=by_deal.mean(axis=0).tolist(),
            endings={name: n for name, n in zip(game.endings, endings, strict=True) if n},
            length={
                "mean": int(lengths.sum()) / len(lengths),
                "min": int(lengths.min()),
                "max": int(lengths.max()),
            },
            sampled="sampled" in modes,
            agent=self._field.names[AGENT],
            agent_mode=modes[AGENT],
            opponent=self._field.names[OPPONENT],
            opponent_mode=modes[OPPONENT],
            game=game.name,
            rules=game.options.model_dump(),
            seed=self._seed,
            starts=self.starts.identity if self.starts else None,
            **incidents.tables(self._field.names, counts),
            wins=int((shares == 1).sum()),
            draws=int(((shares > 0) & (shares < 1)).sum()),
            losses=int((shares == 0).sum()),
        )


def names_of(agent: Any, opponent: Any) -> list[str]:
    """They are equal only if the very same agent was given twice."""
    first = _name(agent)
    second = _name(opponent)
    same = agent == opponent if isinstance(agent, str | os.PathLike) else agent is opponent
    return [first, second if same else unused_name(second, [first])]


def _name(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return name_of(agent)
