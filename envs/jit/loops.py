"""The compiled loops over arrays of states, written once and built for each game.

They hand encoders `state.public` and one seat's record and nothing else, so an encoder cannot
reach a secret. `which` is always an array of game numbers.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, cast

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.ids import game_id
from hiddenranks.envs.jit import bits, private_keys, prng
from hiddenranks.envs.jit.decorators import entry, inline, kernel, named
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.memory import flat, overwrite, prefetch_head, scratch
from hiddenranks.envs.jit.intrinsics.vectors import spread_bits
from hiddenranks.envs.jit.kernels import (
    BRANCHES,
    FeatureKernels,
    Kernels,
    PlaneKernels,
    ResampleKernels,
    RuleKernels,
)
from hiddenranks.envs.jit.structs import ACTION_WORDS, MOST_ACTIONS, NOBODY, WORD, Record, dtype_of

REFUSED = -2
_QUEUED = 256  # games at a time
_CACHED = 1 << 20  # bytes of states. Past this, reading them in order gains more than sorting.


class _ActionList(Record):
    actions: Annotated[Array, np.int16, MOST_ACTIONS]


class _Queues(Record):
    games: Annotated[Array, np.int32, BRANCHES, _QUEUED]
    lengths: Annotated[Array, np.int64, BRANCHES]


ACTION_LIST, _QUEUES = dtype_of(_ActionList), dtype_of(_Queues)


@kernel
def _is_legal(legal: Array, action: int) -> bool:
    return 0 <= action < MOST_ACTIONS and bits.contains(legal, action)


@inline
def _write_mask(legal: Array, acting: bool, mask: Array) -> None:
    shown = -1 if acting else 0
    if len(mask) < WORD:  # Too short for a whole word's bytes.
        for action in range(len(mask)):
            mask[action] = bits.has(legal[0] & shown, action)
        return
    whole_words, rest = len(mask) // WORD, len(mask) % WORD
    for word in range(ACTION_WORDS):
        if word < whole_words:
            spread_bits(mask, WORD * word, legal[word] & shown)
    if rest:  # The last 64 actions, overlapping what is written already.
        last = legal[whole_words] << (WORD - rest)
        last |= legal[whole_words - 1] >> rest & ((1 << (WORD - rest)) - 1)
        spread_bits(mask, len(mask) - WORD, last & shown)


@kernel
def _write_rewards(winners: int, rewards: Array) -> None:
    """Every game's reward: zero-sum, +1 for a sole winner, 0 when all share the win."""
    seats = len(rewards)
    for seat in range(seats):
        share = bits.has(winners, seat) / count(winners)
        rewards[seat] = (seats * share - 1) / (seats - 1)


class FeatureLoops(NamedTuple):
    """For one version of a game's features."""

    kernels: FeatureKernels
    of_seats: Callable[..., None]
    of_actors: Callable[..., None]
    packed: Callable[..., int]


class Loops:
    """One game's entry points. Each compiles on its first call.

    `play_all` and `legal_all` need every game to be in progress.
    """

    def __init__(self, name: str, kernels: Kernels) -> None:
        """`name` tells this game's compiled code from every other's in the cache."""
        self.name = name
        rules = kernels.rules
        self._add_dealing(name, rules, kernels.resampler)
        self._add_copying(name)
        self._add_playing(name, rules)
        self._add_stepping(name, rules)
        self._add_reading(name, rules)
        self._add_planes(name, cast(PlaneKernels, kernels.observations["planes"]))
        self.features = {
            kind: _feature_loops(f"{name}_{kind}", cast(FeatureKernels, each))
            for kind, each in kernels.observations.items()
            if kind != "planes"
        }

    def _add_dealing(self, name: str, rules: RuleKernels, resampler: ResampleKernels) -> None:
        @named(name, entry)
        def seed(states: Array, key: int, streams: Array) -> None:
            """Give each game its own run of deals, and of random actions."""
            for game in range(len(states)):
                state = states[game]
                state.stream = prng.fold_in(key, streams[game])
                state.random_actions = prng.fold_in(state.stream, -1)
                state.episode = -1
                private_keys.deal(state)

        @named(name, kernel)
        def next_deal(state: Any) -> None:
            state.episode += 1
            state.id = game_id(state.id, -1)
            private_keys.deal(state)
            rules.start(state, prng.fold_in(state.stream, state.episode))

        @named(name, entry)
        def deal(states: Array, which: Array) -> None:
            for game in which:
                next_deal(states[game])

        @named(name, entry)
        def resample(states: Array, seat: int, key: int, out: Array) -> None:
            """Fill `out` with worlds of the first game."""
            public, me, acting = states[0].public, states[0].seats[seat], seat == states[0].actor
            for world in range(len(out)):
                subkey = prng.fold_in(key, world) if world else key
                resampler.resample(out[world], public, me, acting, subkey)
                out[world].keys[seat] = states[0].keys[seat]

        @named(name, entry)
        def renew(states: Array, key: int) -> None:
            """Make new games of these, which begin from a fixed start and not from a deal."""
            for game in range(len(states)):
                states[game].id = game_id(key, game)
                private_keys.renew(states[game])

        self.seed, self.deal, self._next_deal = seed, deal, next_deal
        self.resample, self.renew = resample, renew

    def _add_copying(self, name: str) -> None:
        @named(name, entry)
        def copy(states: Array, which: Array, out: Array) -> None:
            for index in range(len(which)):
                overwrite(out[index], states[which[index]])

        @named(name, entry)
        def identify(states: Array, key: int) -> None:
            for game in range(len(states)):
                states[game].id = game_id(key, game)

        @named(name, entry)
        def clone(states: Array, key: int, out: Array) -> None:
            overwrite(out[0], states[0])
            out[0].id = game_id(key, 0)

        self.copy, self.identify, self.clone = copy, identify, clone

    def _add_playing(self, name: str, rules: RuleKernels) -> None:
        next_deal = self._next_deal

        @named(name, entry)
        def play_one(states: Array, action: int) -> int:
            """The next actor in the first game, or REFUSED."""
            state = states[0]
            if not _is_legal(state.legal, action):
                return REFUSED
            rules.play(state, action)
            return int(state.actor)

        @named(name, entry)
        def first_illegal(states: Array, which: Array, actions: Array) -> int:
            for index in range(len(which)):
                state = states[which[index]]
                if state.actor != NOBODY and not _is_legal(state.legal, actions[index]):
                    return index
            return -1

        @named(name, entry)
        def play(states: Array, which: Array, actions: Array) -> None:
            """An illegal action forfeits. A finished game stays as it is."""
            for index in range(len(which)):
                state, action = states[which[index]], actions[index]
                if _is_legal(state.legal, action):
                    rules.play(state, action)
                elif state.actor != NOBODY:
                    rules.forfeit(state)

        @named(name, kernel)
        def legal_all(states: Array, actions: Array) -> bool:
            for game in range(len(states)):
                if not _is_legal(states[game].legal, actions[game]):
                    return False
            return True

        @named(name, inline)
        def play_and_restart(state: Any, action: int, checked: bool, rewards: Array) -> bool:
            if checked or _is_legal(state.legal, action):
                rules.play(state, action)
            else:
                rules.forfeit(state)
            if state.actor != NOBODY:
                return False
            _write_rewards(state.public.winners, rewards)
            next_deal(state)
            return True

        @named(name, entry)
        def play_all(
            states: Array, actions: Array, check: bool, rewards: Array, done: Array
        ) -> bool:
            """Like `play`, but games that end pay out and restart.

            With `check`, an illegal action instead moves no game and returns False.
            """
            if check and not legal_all(states, actions):
                return False
            flat(rewards).fill(0)
            # Games that take the same branch are played in a row, so the processor predicts it.
            queues, last, sort = scratch(_QUEUES), len(states) - 1, states.nbytes <= _CACHED
            for first in range(0, len(states), _QUEUED):
                queues.lengths.fill(0)
                for game in range(first, min(first + _QUEUED, len(states))):
                    action = min(max(actions[game], 0), MOST_ACTIONS - 1)
                    branch = rules.branch(states[game], action) if sort else 0
                    queues.games[branch, queues.lengths[branch]] = game
                    queues.lengths[branch] += 1
                for branch in range(BRANCHES):
                    for place in range(queues.lengths[branch]):
                        game = queues.games[branch, place]
                        prefetch_head(states[min(game + 2, last)])
                        done[game] = play_and_restart(
                            states[game], actions[game], check, rewards[game]
                        )
            return True

        @named(name, entry)
        def play_forced(
            states: Array, owners: Array, owner: int, log: Array, lengths: Array
        ) -> None:
            """Play the decisions of `owner`'s seats that have one answer, into an `ActionLog`."""
            room = log.shape[1]
            for game in range(len(states)):
                state = states[game]
                while (
                    state.actor != NOBODY
                    and owners[game, state.actor] == owner
                    and bits.size(state.legal) == 1
                ):
                    action = bits.any_member(state.legal, 0)
                    rules.play(state, action)
                    if room:
                        log[game, lengths[game]] = action
                        lengths[game] += 1
                        if lengths[game] == room:
                            return

        @named(name, entry)
        def random_all(states: Array, actions: Array) -> None:
            for game in range(len(states)):
                state = states[game]
                state.random_actions += 1
                actions[game] = prng.fold_in(state.stream, state.random_actions)
            for game in range(len(states)):  # Two short loops overlap better than a long one.
                state, key = states[game], actions[game]
                actions[game] = 0 if state.actor == NOBODY else bits.any_member(state.legal, key)

        self.play_one, self.play, self.play_all = play_one, play, play_all
        self.first_illegal, self.legal_all = first_illegal, legal_all
        self.play_forced, self.random_all = play_forced, random_all

    def _add_stepping(self, name: str, rules: RuleKernels) -> None:
        next_deal = self._next_deal

        @named(name, kernel)
        def skip_forced(state: Any) -> None:
            while state.actor != NOBODY and bits.size(state.legal) == 1:
                rules.play(state, bits.any_member(state.legal, 0))

        @named(name, entry)
        def step(
            states: Array, actions: Array, restart: bool, skip: bool, rewards: Array, done: Array
        ) -> None:
            """`play_all` with a batch's other options. Finished games stay, and pay nothing."""
            flat(rewards).fill(0)
            for game in range(len(states)):
                state, done[game] = states[game], True
                if state.actor == NOBODY:
                    continue
                if _is_legal(state.legal, actions[game]):
                    rules.play(state, actions[game])
                else:
                    rules.forfeit(state)
                if skip:
                    skip_forced(state)
                done[game] = state.actor == NOBODY
                if done[game]:
                    _write_rewards(state.public.winners, rewards[game])
                while restart and state.actor == NOBODY:
                    next_deal(state)
                    if skip:
                        skip_forced(state)

        @named(name, entry)
        def skip_opening(states: Array, which: Array, spare: Array) -> None:
            """A game with no choice at all is left, so that a step can pay for it."""
            for game in which:
                overwrite(spare[0], states[game])
                skip_forced(spare[0])
                if spare[0].actor != NOBODY:
                    overwrite(states[game], spare[0])

        self.step, self.skip_opening = step, skip_opening

    def _add_reading(self, name: str, rules: RuleKernels) -> None:
        @named(name, entry)
        def results(states: Array, which: Array, rewards: Array, lengths: Array) -> None:
            for index in range(len(which)):
                state = states[which[index]]
                _write_rewards(state.public.winners, rewards[index])
                lengths[index] = rules.length(state.public)

        @named(name, entry)
        def leads(states: Array, seats: Array, out: Array) -> None:
            for game in range(len(states)):
                state = states[game]
                out[game] = rules.lead(state.public, state.seats[seats[game]])

        @named(name, entry)
        def decisions(states: Array, which: Array, hashes: Array, choices: Array) -> None:
            """Of each actor: a hash of its information state, and how many actions it has."""
            for index in range(len(which)):
                state = states[which[index]]
                hashes[index] = rules.information_hash(state.public, state.seats[state.actor])
                choices[index] = bits.size(state.legal)

        @named(name, inline)
        def draw_key(state: Any, agent_key: int, private: bool) -> int:
            """The source of all the actor's randomness in this decision."""
            if private:
                agent_key = prng.fold_in(agent_key, state.keys[state.actor])
            known = rules.information_hash(state.public, state.seats[state.actor])
            return prng.fold_in(agent_key, known)

        @named(name, entry)
        def draw_keys(states: Array, agent_key: int, private: bool, out: Array) -> None:
            for game in range(len(states)):
                out[game] = draw_key(states[game], agent_key, private)

        @named(name, entry)
        def lengths(states: Array, out: Array) -> None:
            for game in range(len(states)):
                out[game] = rules.length(states[game].public)

        self.results, self.leads, self.decisions, self.lengths = results, leads, decisions, lengths
        self.draw_key, self.draw_keys = draw_key, draw_keys

    def _add_planes(self, name: str, planes: PlaneKernels) -> None:
        @named(name, inline)
        def write_planes(state: Any, seat: int, out: Array, mask: Array) -> None:
            planes.write(state.public, state.seats[seat], flat(out))
            _write_mask(state.legal, seat == state.actor, mask)

        @named(name, entry)
        def planes_one(states: Array, seat: int, out: Array, mask: Array) -> None:
            write_planes(states[0], seat, out, mask)

        @named(name, entry)
        def planes_of(states: Array, which: Array, seats: Array, out: Array, masks: Array) -> None:
            for index in range(len(which)):
                write_planes(states[which[index]], seats[index], out[index], masks[index])

        @named(name, entry)
        def planes_all(states: Array, out: Array, masks: Array) -> None:
            last = len(states) - 1
            for game in range(len(states)):
                following = states[min(game + 1, last)]
                prefetch_head(states[min(game + 3, last)])
                planes.prefetch(following.public, following.seats[max(following.actor, 0)])
                write_planes(states[game], max(states[game].actor, 0), out[game], masks[game])

        self.planes_one, self.planes, self.planes_all = planes_one, planes_of, planes_all


def _feature_loops(name: str, features: FeatureKernels) -> FeatureLoops:
    @named(name, kernel)
    def write_features(state: Any, seat: int, rows: Array, summary: Array, mask: Array) -> None:
        """`rows` must be zeros. To clear them here would push our tables out of the cache."""
        actions = scratch(ACTION_LIST).actions
        legal = bits.list_members(state.legal, actions) if seat == state.actor else 0
        summary.fill(0)
        features.write(
            state.public, state.seats[seat], actions[: min(legal, len(rows))], rows, summary
        )
        _write_mask(state.legal, seat == state.actor, mask)

    @named(name, entry)
    def features_of(
        states: Array, which: Array, seats: Array, rows: Array, summaries: Array, masks: Array
    ) -> None:
        flat(rows[: len(which)]).fill(0)
        for at in range(len(which)):
            write_features(states[which[at]], seats[at], rows[at], summaries[at], masks[at])

    @named(name, entry)
    def features_all(states: Array, rows: Array, summaries: Array, masks: Array) -> None:
        flat(rows[: len(states)]).fill(0)
        for game in range(len(states)):
            state = states[game]
            write_features(state, max(state.actor, 0), rows[game], summaries[game], masks[game])

    @named(name, entry)
    def features_packed(
        states: Array, rows: Array, actions: Array, counts: Array, summaries: Array
    ) -> int:
        """The actors' legal actions and their rows, end to end. Returns how many."""
        first = 0
        for game in range(len(states)):
            state = states[game]
            last = first + bits.list_members(state.legal, actions[first:])
            counts[game], summary, me = last - first, summaries[game], state.seats[state.actor]
            flat(rows[first:last]).fill(0)
            summary.fill(0)
            features.write(state.public, me, actions[first:last], rows[first:last], summary)
            first = last
        return first

    return FeatureLoops(features, features_of, features_all, features_packed)
