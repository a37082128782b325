"""One game as a network sees it: each seat's value over time, its mistakes, and its luck."""

import dataclasses
import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.configs import shipped_defaults
from hiddenranks._common.errors import InputError
from hiddenranks._common.settings import Settings
from hiddenranks.agents.loading import Lookahead, load
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.registry import CHAMPION, agents_of
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.records.record import GameRecord

_MOST_LISTED = 5


class _Method(Settings):
    """`configs/defaults/judge.toml` explains these."""

    glance_worlds: int
    cost_worlds: int
    errors: float
    least: float
    second_opinions: int


class Mistake(NamedTuple):
    best: list[int]  # the search's choice
    cost: float
    error: float  # the standard error of the cost


@dataclasses.dataclass
class Verdict:
    """On one move, from what its seat knew then. Each list of actions is a whole move."""

    move: int  # its number in the game, from 1
    decision: int  # the number of actions before it
    seat: int
    value: float
    played: list[int]
    preferred: list[int]  # by the network alone
    mistake: Mistake | None  # It may be None for one that is not among the costliest.
    luck: float = 0.0  # by the seat's next move; 0 if it is within the noise


class Judge:
    """A network, and the searches that it makes to check a move."""

    def __init__(self, agent: Any, allow_imports: bool = False) -> None:
        network = unaided(load(agent, deterministic=True, allow_imports=allow_imports))
        if not isinstance(network, NetworkAgent):
            raise InputError(
                "only a network has a value, so give one such as champion or a run folder"
            )
        self.network = network.twin(deterministic=True)
        self._method = method = _Method.parse(shipped_defaults("judge"))
        # Each has worlds of its own: those in which a move was chosen would flatter it.
        seeds = itertools.count()
        self._search, *self._second_opinions = (
            Lookahead(self.network, deterministic=True, seed=next(seeds))
            for _ in range(1 + method.second_opinions)
        )
        self._glance = Lookahead(self.network, method.glance_worlds, depth=1, seed=next(seeds))
        self._measure = Lookahead(self.network, method.cost_worlds, seed=next(seeds))

    def verdicts(self, record: GameRecord, only: int | None = None) -> Iterator[Verdict]:
        """For every move, or for one seat's. Each comes once its luck is known."""
        env = record.env(0)
        self.network.check_game(env.game)
        latest: dict[int, tuple[Env, Verdict]] = {}  # by seat
        # The largest so far, as a heap. A move that is far from making the list is not searched.
        costs = [self._method.least] * _MOST_LISTED
        for number, (decision, played) in enumerate(self._moves(record, env), 1):
            seat = env.actor()
            if only not in (seat, None):
                continue
            value = float(self.network.value(env))
            preferred = _choice(self.network, env, len(played))
            if seat in latest:
                yield self._with_luck(*latest[seat], reached=env)
            suspect = self._looks_worse(env, played, preferred, by=costs[0] / 2)
            mistake = self._mistake(env, played) if suspect else None
            if mistake:
                heapq.heappushpop(costs, mistake.cost)
            verdict = Verdict(number, decision, seat, value, played, preferred, mistake)
            latest[seat] = env.clone(), verdict
        for before, verdict in latest.values():
            # A game that was given up or cut short has no end to compare with.
            yield verdict if env.in_play else self._with_luck(before, verdict, reached=env)

    def _moves(self, record: GameRecord, env: Env) -> Iterator[tuple[int, list[int]]]:
        """Each move, and the number of actions before it. `env` stands there, and then plays it."""
        done = 0
        while done < len(record.actions):
            length = 2 if env.game.begins_move(env.raw_states[0]) else 1
            played = record.actions[done : done + length]
            yield done, played
            for action in played:
                if self.network.traits.recurrent:
                    self.network.policy(env)  # It remembers each decision that it is shown.
                env.step(action)
            done += length

    def _looks_worse(self, env: Env, played: list[int], preferred: list[int], by: float) -> bool:
        if played == preferred:
            return False
        own, other = self._glance.returns_of(env, [preferred, played])
        return bool(own.size) and bool((own - other).mean() >= by)

    def _mistake(self, env: Env, played: list[int]) -> Mistake | None:
        best = _choice(self._search, env, len(played))
        if best == played:
            return None
        returns = self._measure.returns_of(env, [best, played])
        costs = returns[0] - returns[1]
        cost = float(costs.mean())
        error = float(costs.std(ddof=1) / np.sqrt(len(costs)))
        if cost < max(self._method.errors * error, self._method.least):
            return None
        if any(_choice(search, env, len(played)) == played for search in self._second_opinions):
            return None
        return Mistake(best, cost, error)

    def _with_luck(self, before: Env, verdict: Verdict, reached: Env) -> Verdict:
        luck = self._glance.luck_of(before, verdict.played, reached)
        return dataclasses.replace(verdict, luck=luck if abs(luck) >= self._method.least else 0.0)


def usual_judge(record: GameRecord) -> Judge | None:
    """`champion`, if this game has one."""
    return Judge(CHAMPION) if CHAMPION in agents_of(record.game).networks else None


def _choice(agent: Any, env: Env, length: int) -> list[int]:
    actions = [agent.act(env)]
    if length == 2:
        twin = env.clone()
        twin.step(actions[0])
        actions.append(agent.act(twin))
    return actions


def mistakes(verdicts: Iterable[Verdict]) -> list[tuple[Verdict, Mistake]]:
    """The costliest, in that order."""
    found = [(verdict, verdict.mistake) for verdict in verdicts if verdict.mistake]
    return sorted(found, key=lambda pair: -pair[1].cost)[:_MOST_LISTED]


def strokes_of_luck(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The greatest, good or bad, in that order."""
    found = [verdict for verdict in verdicts if verdict.luck]
    return sorted(found, key=lambda verdict: -abs(verdict.luck))[:_MOST_LISTED]
