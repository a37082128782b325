"""One agent against its rivals, with every deal played in every seat.

A *sample* is what an interval takes to be independent: one deal, or one series, in every seat.
"""

import contextlib
import dataclasses
import functools
import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, warn_once
from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents.identity import fingerprint, unchanged_by_play
from hiddenranks.agents.loading import player_for
from hiddenranks.agents.spec import Spec
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.adapters.protocol import name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records.names import unused_name
from hiddenranks.envs.starts import FixedStarts
from hiddenranks.eval import incidents
from hiddenranks.eval.aivat import Aivat, Forecasting, Judge
from hiddenranks.eval.dealing import Dealer, Field, Played
from hiddenranks.eval.opponents import ALONE, Seating, is_same
from hiddenranks.eval.outcomes import Outcome
from hiddenranks.eval.results import Evaluation
from hiddenranks.eval.stats.control_variates import without_luck
from hiddenranks.eval.stats.intervals import interval, mean_interval

AGENT = 0  # Each of its rivals has a later role.
OPPONENT = 1
MOST_GAMES = 10_000_000
MOST_IN_A_SERIES = 10_000
_MOST_DEALS_A_SPAN = 512
_SPANS = 16  # of slow agents, so that workers can share them


def seed_of(role: int, seed: int) -> int:
    """With one seed for all, a mirror match would be the same game in every rotation."""
    if role > OPPONENT:
        return derive_key(seed, f"rival {role}") % 2**31
    return 2 * int(seed) + role


@dataclasses.dataclass(eq=False)
class Match(Copyable):
    """Ready to play any of its samples, which come out the same in any order and any process.

    `specs` and `names` are by role. A copy builds its own agents.
    """

    game: Game
    specs: Sequence[Spec]
    seed: int
    _: dataclasses.KW_ONLY
    names: Sequence[str]
    seating: Seating = ALONE
    series: int | None = None
    judge: Spec | None = None  # for AIVAT
    forecasting: Forecasting | None = None  # likewise, if not the usual
    deterministic: Collection[int] = ()  # the roles whose networks take their top action
    starts: FixedStarts | None = None
    forfeiting: bool = False
    purpose: str = "evaluation"  # With `seed` it decides the deals, which are never training's.

    def __post_init__(self) -> None:
        self._key = derive_key(self.seed, self.purpose)
        self._deals_a_sample = self.series or 1
        self._fingerprints: list[str] | None = None
        if self.series and self.starts:
            raise InputError("a series is played on fresh deals, so it cannot have fixed starts")
        never_forget = [player.name for player in self.players if not player.can_restart]
        if self.series:
            _require_fresh_series(self.players)
        self.dealer = Dealer(
            self.game,
            self._key,
            self.game.num_seats,
            self.starts,
            never_forget=never_forget,
            rotations_share_keys=True,
            series=self.series,
        )
        if self.judge:
            _ = self._judge  # A bad one is refused before any game.

    @functools.cached_property
    def players(self) -> list[Player]:
        """By role. An object with several roles is one player."""
        players: list[Player] = []
        for role, (spec, seed) in enumerate(zip(self.specs, self._seeds, strict=True)):
            deterministic = role in self.deterministic
            with seeded_globals(seed % 2**31):
                player = player_for(
                    spec, self.game, seed, deterministic=deterministic, forfeits=self.forfeiting
                )
            players.append(next((x for x in players if x.agent is player.agent), player))
        return players

    @functools.cached_property
    def _judge(self) -> Judge:
        assert self.judge is not None
        with seeded_globals(0):
            return Judge(self.judge, self.game)

    @property
    def _seeds(self) -> list[int]:
        return [seed_of(role, self.seed) for role in range(len(self.specs))]

    def agents(self) -> Iterator[tuple[str, Spec, bool]]:
        """Each one's name, its spec, and whether it can start afresh. Any judge comes last."""
        for name, spec, player in zip(self.names, self.specs, self.players, strict=True):
            yield name, spec, player.can_restart
        if self.judge:
            yield self._judge.name, self.judge, self._judge.player.can_restart

    @property
    def games_a_sample(self) -> int:
        return self._deals_a_sample * self.game.num_seats

    def samples_for(self, games: int) -> int:
        """Enough for this many games, and for every order of a table equally often."""
        cycle = self.seating.cycle
        return cycle * math.ceil(games / self.games_a_sample / cycle)

    def spans(self, samples: int) -> list[range]:
        """The samples that are played in one go. An agent that remembers starts each afresh."""
        decisions = min(player.traits.decisions_per_job for player in self.players)
        deals = decisions // self.game.typical_decisions // self.game.num_seats
        deals = max(deals, math.ceil(samples * self._deals_a_sample / _SPANS))
        size = max(min(deals, _MOST_DEALS_A_SPAN) // self._deals_a_sample, 1)
        return [range(first, min(first + size, samples)) for first in range(0, samples, size)]

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Inside, `play` reports a record of every game."""
        self._fingerprints = list(map(fingerprint, [x.agent for x in self.players], self.specs))
        with contextlib.ExitStack() as stack:
            for spec in self.specs:
                stack.enter_context(unchanged_by_play(spec))
            yield

    def play(
        self, samples: range, report: Callable[[int, bytes], None] = lambda games, records: None
    ) -> Outcome:
        """`report` is told of each group of games as it ends, as for `Dealer.play`."""
        field = Field(self.players, self.names, self._seeds, self._fingerprints)
        owners = self._owners(samples)
        deals = range(samples.start * self._deals_a_sample, samples.stop * self._deals_a_sample)
        before = self._incidents()
        seed = derive_key(self.seed, f"{self.purpose} from sample {samples.start}") % 2**31
        with seeded_globals(seed):
            if self.judge:
                self._judge.player.restart(seed)
                field = field._replace(luck=self._aivat().luck)
            played = self.dealer.play(field, deals, owners, report)
        own = played.shares[owners.reshape(played.shares.shape) == AGENT]
        counts = [now - was for now, was in zip(self._incidents(), before, strict=True)]
        return Outcome(played._replace(shares=own), counts)

    def _aivat(self) -> Aivat:
        forecasting = self.forecasting or Forecasting.usual()
        return Aivat(self.game, self._judge, self.players, forecasting, self.starts is not None)

    def _owners(self, samples: range) -> Array:
        """(deals, rotations, seats). In rotation n the agent has seat n, and its rivals follow."""
        seats = self.game.num_seats
        key = derive_key(self.seed, f"rivals in {self.purpose}")
        rivals = self.seating.seated(key, np.arange(samples.start, samples.stop), seats - 1)
        from_agent = np.pad(OPPONENT + rivals, ((0, 0), (1, 0)), constant_values=AGENT)
        rotations = np.stack([np.roll(from_agent, turn, axis=1) for turn in range(seats)], axis=1)
        return rotations.repeat(self._deals_a_sample, axis=0)

    def _incidents(self) -> list[Counter[str]]:
        """By role. An object with several roles is counted under the first."""
        return [
            Counter() if player in self.players[:role] else player.incidents()
            for role, player in enumerate(self.players)
        ]

    def originals(self, played: Played) -> Array:
        """For each of the first samples, the earliest that it repeats, or else itself."""
        traces = played.traces.reshape(-1, self.games_a_sample)
        samples = np.arange(len(traces))
        if self.dealer.may_replay and (traces == traces[0]).all():
            return np.zeros_like(samples)
        return self.starts.first_uses(samples) if self.starts else samples

    def scores(self, played: Played) -> Array:
        """The agent's score in each sample, less its luck if there is a judge."""
        scores: Array = played.shares.reshape(-1, self.games_a_sample).mean(axis=1)
        if not self.judge:
            return scores
        luck = played.luck.reshape(-1, self.games_a_sample).mean(axis=1)
        return without_luck(scores, luck, self.originals(played))

    def first_scores(self, played: Played) -> Array:
        """Those of the `scores` that repeat no earlier sample."""
        scores = self.scores(played)
        firsts: Array = scores[self.originals(played) == np.arange(len(scores))]
        return firsts

    def evaluation(self, outcome: Outcome) -> Evaluation:
        """Of the samples from the first on, as `play` gave them."""
        game = self.game
        played = outcome.played
        shares = played.shares
        lengths = played.lengths
        originals = self.originals(played)
        endings = np.bincount(played.endings, minlength=len(game.endings)).tolist()
        modes = [player.traits.mode for player in self.players]
        return Evaluation(
            **self._score(played, originals),
            **self._by_game(shares, originals),
            fair_share=1 / game.num_seats,
            games=len(shares),
            deals=self.dealer.count_deals(len(np.unique(originals)) * self._deals_a_sample),
            by_seat=shares.reshape(-1, game.num_seats).mean(axis=0).tolist(),
            endings={name: n for name, n in zip(game.endings, endings, strict=True) if n},
            length={
                "mean": int(lengths.sum()) / len(lengths),
                "min": int(lengths.min()),
                "max": int(lengths.max()),
            },
            sampled="sampled" in modes,
            agent=self.names[AGENT],
            agent_mode=modes[AGENT],
            opponent=self.seating.describe(self.names[OPPONENT:]),
            opponent_mode=", ".join(dict.fromkeys(modes[OPPONENT:])),
            game=game.name,
            rules=game.options.model_dump(),
            seed=int(self.seed),
            starts=self.starts.identity if self.starts else None,
            **incidents.tables(self.names, outcome.incidents),
            wins=int((shares == 1).sum()),
            draws=int(((shares > 0) & (shares < 1)).sum()),
            losses=int((shares == 0).sum()),
        )

    def _score(self, played: Played, originals: Array) -> dict[str, Any]:
        plain = played.shares.reshape(-1, self.games_a_sample).mean(axis=1)
        if not self.judge:
            low, high = interval(plain, originals)
            return {"score": float(plain.mean()), "low": low, "high": high}
        scores = self.scores(played)
        ends = mean_interval(scores, step=1 / self.games_a_sample, samples=originals)
        score = float(scores.mean())  # It may stray past 0 or 1, and to clip it would bias it.
        low, high = np.clip(ends, min(score, 0), max(score, 1)).tolist()
        about = {
            "judge": self._judge.name,
            "plain_score": float(plain.mean()),
            "gain": float(plain.var() / scores.var()) if scores.var() > 1e-12 else None,
        }
        return {"score": score, "low": low, "high": high, "aivat": about}

    def _by_game(self, shares: Array, originals: Array) -> dict[str, Any]:
        if not self.series:
            return {}
        by_game = shares.reshape(-1, self.series, self.game.num_seats).mean(axis=2).T
        lows, highs = zip(*(interval(scores, originals) for scores in by_game), strict=True)
        return {
            "series": self.series,
            "by_game": by_game.mean(axis=1).tolist(),
            "by_game_low": list(lows),
            "by_game_high": list(highs),
        }


def _require_fresh_series(players: Sequence[Player]) -> None:
    """One that learns from each ending and never forgets would make all the series one."""
    advice = "give it a reseed(seed) method that makes it forget, or give its class"
    for player in players:
        if player.can_restart:
            continue
        if player.hears_endings:
            raise InputError(
                f"{player.name} has game_over, and cannot begin a new series; {advice}"
            )
        warn_once(f"{player.name} cannot start afresh for each series; {advice}")


def names_of(*agents: Any) -> list[str]:
    """Two are equal only if the very same agent was given twice."""
    names: list[str] = []
    for agent in agents:
        same = (name for other, name in zip(agents, names, strict=False) if is_same(other, agent))
        own = os.fspath(agent) if isinstance(agent, str | os.PathLike) else name_of(agent)
        names.append(next(same, None) or unused_name(own, names))
    return names
