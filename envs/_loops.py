"""The compiled loops over arrays of states, written once and built for each game.

They hand encoders `state.public` and one seat's record and nothing else, so an encoder cannot
reach a secret. `which` is always an array of game numbers.
"""

from typing import Annotated, Any, Protocol

import numpy as np

from hiddenranks.envs import _bits as bits
from hiddenranks.envs._intrinsics import WORD, count, flat, scratch, spread_bits
from hiddenranks.envs._kernel import entry_for, kernel
from hiddenranks.envs._records import ACTION_WORDS, NOBODY, Array, Record, dtype_of

REFUSED = -2


class Rules(Protocol):
    """A game's module of rule kernels."""

    def start(self, state: Any, noise: int) -> None:
        """Deal a new game under `state.rules`."""

    def play(self, state: Any, action: int) -> None:
        """Apply a legal action, and leave `actor` and `legal` ready for the next."""

    def forfeit(self, state: Any) -> None:
        """End the game as the actor's loss."""

    def lead(self, public: Any, me: Any) -> int:
        """How far a seat is ahead on material, for reward shaping."""

    def fingerprint(self, public: Any, me: Any) -> int:
        """A hash of what a seat knows, from which its agent draws any randomness."""

    def length(self, public: Any) -> int:
        """The turns played."""


class Planes(Protocol):
    def write(self, public: Any, me: Any, out: Array) -> None:
        """Fill all of the flattened observation."""


class Features(Protocol):
    def write(self, public: Any, me: Any, actions: Array, rows: Array, summary: Array) -> None:
        """Fill a zeroed row for each of `actions`, and the zeroed summary."""


class _ActionList(Record):
    actions: Annotated[Array, np.int16, WORD * ACTION_WORDS]


ACTION_LIST = dtype_of(_ActionList)


@kernel
def _is_legal(legal: Array, action: int) -> bool:
    return 0 <= action < WORD * ACTION_WORDS and bits.contains(legal, action)


@kernel
def _write_mask(legal: Array, acting: bool, mask: Array) -> None:
    shown = -1 if acting else 0
    whole_words, rest = len(mask) // WORD, len(mask) % WORD
    for word in range(whole_words):
        spread_bits(mask, WORD * word, legal[word] & shown)
    if rest:  # The last 64 actions, overlapping what is written already.
        last = legal[whole_words] << (WORD - rest)
        last |= legal[whole_words - 1] >> rest & ((1 << (WORD - rest)) - 1)
        spread_bits(mask, len(mask) - WORD, last & shown)


@kernel
def _write_rewards(winners: int, rewards: Array) -> None:
    """Both rulebooks' reward: zero-sum, +1 for a sole winner, 0 when all share the win."""
    seats = len(rewards)
    for seat in range(seats):
        share = bits.has(winners, seat) / count(winners)
        rewards[seat] = (seats * share - 1) / (seats - 1)


class Loops:
    """One game's entry points. Each compiles on its first call."""

    def __init__(self, rules: Rules, planes: Planes, features: Features) -> None:
        entry = entry_for(rules)

        @entry
        def seed(states: Array, noise: int, streams: Array) -> None:
            """Give each game its own run of deals, and its own dice."""
            for game in range(len(states)):
                state = states[game]
                state.stream = bits.mix(noise, streams[game])
                state.dice = bits.mix(state.stream, -1)
                state.episode = -1

        @entry
        def deal(states: Array, which: Array) -> None:
            for game in which:
                state = states[game]
                state.episode += 1
                rules.start(state, bits.mix(state.stream, state.episode))

        @entry
        def play_one(states: Array, action: int) -> int:
            """The next actor in the first game, or REFUSED."""
            state = states[0]
            if not _is_legal(state.legal, action):
                return REFUSED
            rules.play(state, action)
            return int(state.actor)

        @entry
        def first_illegal(states: Array, which: Array, actions: Array) -> int:
            for index in range(len(which)):
                if not _is_legal(states[which[index]].legal, actions[index]):
                    return index
            return -1

        @entry
        def play(states: Array, which: Array, actions: Array) -> None:
            """An illegal action forfeits. A finished game stays as it is."""
            for index in range(len(which)):
                state = states[which[index]]
                if _is_legal(state.legal, actions[index]):
                    rules.play(state, actions[index])
                elif state.actor != NOBODY:
                    rules.forfeit(state)

        @entry
        def play_and_deal(states: Array, actions: Array, rewards: Array, done: Array) -> None:
            """Like `play` for every game, but those that end pay zeroed `rewards` and restart."""
            for game in range(len(states)):
                state = states[game]
                if _is_legal(state.legal, actions[game]):
                    rules.play(state, actions[game])
                else:
                    rules.forfeit(state)
                done[game] = state.actor == NOBODY
                if state.actor == NOBODY:
                    _write_rewards(state.public.winners, rewards[game])
                    state.episode += 1
                    rules.start(state, bits.mix(state.stream, state.episode))

        @entry
        def play_forced(states: Array, owners: Array, owner: int) -> int:
            """Play the decisions of `owner`'s seats that have one answer. Returns how many."""
            played = 0
            for game in range(len(states)):
                state = states[game]
                while (
                    state.actor != NOBODY
                    and owners[game, state.actor] == owner
                    and bits.size(state.legal) == 1
                ):
                    rules.play(state, bits.any_member(state.legal, 0))
                    played += 1
            return played

        @entry
        def random_actions(states: Array, actions: Array) -> None:
            for game in range(len(states)):
                state = states[game]
                state.dice += 1
                actions[game] = bits.any_member(state.legal, bits.mix(state.stream, state.dice))

        @entry
        def results(states: Array, which: Array, rewards: Array, lengths: Array) -> None:
            for index in range(len(which)):
                state = states[which[index]]
                _write_rewards(state.public.winners, rewards[index])
                lengths[index] = rules.length(state.public)

        @entry
        def leads(states: Array, seats: Array, out: Array) -> None:
            for game in range(len(states)):
                state = states[game]
                out[game] = rules.lead(state.public, state.seats[seats[game]])

        @entry
        def fractions(states: Array, which: Array, noise: int, out: Array) -> None:
            """A number in [0, 1) for each actor, fixed by `noise` and what the actor knows."""
            for index in range(len(which)):
                state = states[which[index]]
                known = rules.fingerprint(state.public, state.seats[state.actor])
                out[index] = bits.fraction(bits.mix(noise, known))

        @entry
        def planes_one(states: Array, seat: int, out: Array, mask: Array) -> None:
            state = states[0]
            planes.write(state.public, state.seats[seat], flat(out))
            _write_mask(state.legal, seat == state.actor, mask)

        @entry
        def planes_of(states: Array, which: Array, seats: Array, out: Array, masks: Array) -> None:
            for index in range(len(which)):
                state, seat = states[which[index]], seats[index]
                planes.write(state.public, state.seats[seat], flat(out[index]))
                _write_mask(state.legal, seat == state.actor, masks[index])

        @entry
        def features_of(
            states: Array, which: Array, seats: Array, rows: Array, summaries: Array, masks: Array
        ) -> None:
            """`rows` and `summaries` must hold zeros."""
            actions = scratch(ACTION_LIST).actions
            for index in range(len(which)):
                state, seat = states[which[index]], seats[index]
                legal = bits.list_members(state.legal, actions) if seat == state.actor else 0
                me = state.seats[seat]
                features.write(state.public, me, actions[:legal], rows[index], summaries[index])
                _write_mask(state.legal, seat == state.actor, masks[index])

        self.seed, self.deal, self.results, self.leads = seed, deal, results, leads
        self.play_one, self.play, self.play_and_deal = play_one, play, play_and_deal
        self.first_illegal, self.play_forced = first_illegal, play_forced
        self.random_actions, self.fractions = random_actions, fractions
        self.planes_one, self.planes, self.features = planes_one, planes_of, features_of
