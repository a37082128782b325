"""One agent against another, with every deal played in every seat."""

import contextlib
import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import user_path, warn_ignored, whole
from hiddenranks._reports.shown import Shown
from hiddenranks.agents.identity import fingerprinted
from hiddenranks.agents.loading import load, warn_if_none_samples
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.user_agent import seated
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.names import unused_name
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.dealing import Dealer, Played, Sitting, joined
from hiddenranks.eval.stats.intervals import interval
from hiddenranks.eval.stats.sequential import SequentialTest, anytime_interval

AGENT, OPPONENT = 0, 1
MOST_GAMES = 10_000_000
_GAMES = 1000
_GAMES_UNTIL_DECIDED = 1_000_000
_AT_ONCE = 1024
_AT_ONCE_BY_MODE = {"search": 8, "text": 128}  # games, so that progress shows and records are kept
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

    def _notes(self) -> list[str]:
        return incidents.notes(vars(self), len(self.by_seat))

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
        on_error: With `"forfeit"`, your agent's exception or illegal action loses that game, in
            all of its seats, and play goes on.

    Example:
        result = evaluate("republic", "heuristic", "greedy", 4000)
        print(result.score, result.low, result.high)
    """
    made, test = make_game(game, rules), SequentialTest(error, margin)
    if not until_decided and (error, margin) != (0.05, 0.02):
        warn_ignored("error" if error != 0.05 else "margin", "it needs until_decided=True")
    if games is None:
        games = _GAMES_UNTIL_DECIDED if until_decided else _GAMES
    deals = -(-whole("games", games, 1, MOST_GAMES) // made.num_seats)
    match = Match(
        made,
        [agent, opponent],
        seed,
        deterministic=deterministic,
        allow_imports=allow_imports,
        starts=starts,
        forfeiting=incidents.forfeiting(on_error),
    )
    if until_decided and match.starts:  # A start that is used again could not decide anything.
        deals = min(deals, len(match.starts))

    parts: list[Played] = []
    done, verdict = 0, None
    with match.recording(record):
        while done < deals:
            more = deals_until_next_look(done) if until_decided else match.deals_at_once
            span = range(done, min(done + more, deals))
            parts.append(match.play(span))
            done = span.stop
            if until_decided:
                scores = match.first_scores(joined(parts))
                verdict = test.verdict(scores, 1 / made.num_seats)
                if verdict or (len(scores) == 1 and done >= _MOST_REPLAYS):
                    deals = done
            if on_progress:
                on_progress(done * made.num_seats, deals * made.num_seats)

    played = joined(parts)
    result = match.evaluation(played, match.incidents())
    if not until_decided:
        return result
    low, high = anytime_interval(match.first_scores(played))
    decision = {"verdict": verdict or "undecided", **vars(test)}
    return dataclasses.replace(result, low=low, high=high, decision=decision)


def deals_until_next_look(played: int) -> int:
    return min(max(played // 8, 4), _AT_ONCE)


class Match:
    """An agent and its opponent, ready to play any deals. The agent takes each seat in turn."""

    def __init__(
        self,
        game: Game,
        given: Sequence[Any],
        seed: int,
        *,
        deterministic: bool = False,
        allow_imports: bool = False,
        starts: Any = None,
        forfeiting: bool = False,
        named_as: Sequence[Any] | None = None,
    ) -> None:
        """`given` is the agent and the opponent. Their names are those of `named_as`, if any."""
        key = derive_key(seed, "evaluation")  # Never the deals of training with the same seed.
        loaded = [
            load(x, seed_of(role, seed), deterministic=deterministic, allow_imports=allow_imports)
            for role, x in enumerate(given)
        ]
        if deterministic:
            warn_if_none_samples(x for x, was in zip(loaded, given, strict=True) if x is not was)
        once_each = {id(each): seated(each) for each in loaded}  # One object may have both roles.
        self._players = [once_each[id(each)] for each in loaded]
        for player in self._players:
            player._check(game)
        incidents.let_forfeit(self._players, forfeiting)
        self._earlier = [each._incidents() for each in self._players]
        self._game, self._seed = game, int(seed)
        self._given = given
        self._names = _names(*named_as or given)
        self.starts = None if starts is None else FixedStarts(game, starts)
        self._dealer = Dealer(game, key, self.starts)

        self._at_once = min(_AT_ONCE_BY_MODE.get(each.mode, _AT_ONCE) for each in self._players)
        if any(each.one_game_at_a_time for each in self._players):
            self._at_once = 1
        self.deals_at_once = max(self._at_once // game.num_seats, 1)
        self._lineup: Lineup | None = None
        self._record: tuple[Path, list[str]] | None = None  # with the agents' fingerprints

    @contextlib.contextmanager
    def recording(self, file: str | os.PathLike[str] | None) -> Iterator[None]:
        """Inside, every game is added to this file, if there is one."""
        with contextlib.ExitStack() as stack:
            if file is not None:
                record_files.prepare(path := user_path(file))
                known = map(fingerprinted, self._players, self._given)
                self._record = path, list(map(stack.enter_context, known))
            yield

    def play(self, deals: range) -> Played:
        """Game n is deal n // seats, with the agent in seat n % seats."""
        game, seats = self._game, self._game.num_seats
        numbers = np.arange(deals.start * seats, deals.stop * seats, dtype=np.int64)
        owners = (np.arange(seats) != numbers[:, None] % seats).astype(np.int16)
        # Where games recur, one salt would turn a mixed policy into one choice for each case.
        salts = numbers // seats * bool(game.small or self.starts)
        size = min(self._at_once, len(numbers))
        if self._lineup is None or len(self._lineup.states) < size:
            self._lineup = Lineup(game, self._players, size)
        path, fingerprints = self._record or (None, None)
        sitting = Sitting(self._lineup, self._names, fingerprints, rotations=seats)
        played, lines = self._dealer.play(sitting, numbers, owners, salts)
        if path:
            record_files.append(path, lines)
        # Only the agent's own share is kept, since there may be millions of games.
        return played._replace(shares=played.shares[np.arange(len(numbers)), numbers % seats])

    def incidents(self) -> list[Counter[str]]:
        """By role, since the match began. An object with both roles is counted under the first."""
        counts = [x._incidents() - y for x, y in zip(self._players, self._earlier, strict=True)]
        if self._players[AGENT] is self._players[OPPONENT]:
            counts[OPPONENT] = Counter()
        return counts

    def _samples(self, played: Played) -> Array:
        """For each of the first deals, the earliest that it repeats, or else itself."""
        traces = played.traces.reshape(-1, self._game.num_seats)
        deals = np.arange(len(traces))
        if self._dealer.may_replay and (traces == traces[0]).all():
            return np.zeros_like(deals)
        return self.starts.first_uses(deals) if self.starts else deals

    def first_scores(self, played: Played) -> Array:
        """The agent's score in each deal that repeats no earlier one."""
        scores = played.shares.reshape(-1, self._game.num_seats).mean(axis=1)
        firsts: Array = scores[self._samples(played) == np.arange(len(scores))]
        return firsts

    def evaluation(self, played: Played, counts: Sequence[Counter[str]]) -> Evaluation:
        """Of the deals from the first on, as `play` gave them."""
        game, shares, lengths = self._game, played.shares, played.lengths
        by_deal, samples = shares.reshape(-1, game.num_seats), self._samples(played)
        scores = by_deal.mean(axis=1)
        low, high = interval(scores, samples)
        endings = np.bincount(played.endings, minlength=len(game.endings)).tolist()
        modes = [each.mode for each in self._players]
        return Evaluation(
            score=float(scores.mean()),
            low=low,
            high=high,
            fair_share=1 / game.num_seats,
            games=len(shares),
            deals=len(np.unique(samples)),
            by_seat=by_deal.mean(axis=0).tolist(),
            endings={name: n for name, n in zip(game.endings, endings, strict=True) if n},
            length={
                "mean": int(lengths.sum()) / len(lengths),
                "min": int(lengths.min()),
                "max": int(lengths.max()),
            },
            sampled="sampled" in modes,
            agent=self._names[AGENT],
            agent_mode=modes[AGENT],
            opponent=self._names[OPPONENT],
            opponent_mode=modes[OPPONENT],
            game=game.name,
            rules=game.options.model_dump(),
            seed=self._seed,
            starts=self.starts.identity if self.starts else None,
            **incidents.tables(self._names, counts),
            wins=int((shares == 1).sum()),
            draws=int(((shares > 0) & (shares < 1)).sum()),
            losses=int((shares == 0).sum()),
        )


def _names(agent: Any, opponent: Any) -> list[str]:
    """They are equal only if the very same agent was given twice."""
    first, second = _name(agent), _name(opponent)
    same = agent == opponent if isinstance(agent, str | os.PathLike) else agent is opponent
    return [first, second if same else unused_name(second, [first])]


def _name(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return str(getattr(agent, "name", type(agent).__name__))
