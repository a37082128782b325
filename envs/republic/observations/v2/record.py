"""Who has voted for whom, as `features_v2` describes it."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.bits import has
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.layout import ONE, Layout, put
from hiddenranks.envs.republic import court
from hiddenranks.envs.republic.state import VOTING, Public, Seat

_NAMED = 3  # rivals


class Votes(Layout):
    TABLE = 2, "the votes of the rivals still in, / 4: in favour, and against"
    UNTESTED = 1, "none of them has voted"
    FAILED = 2, "the motions that have failed: the rivals', and the observer's"
    RIVAL_MOTIONS = _NAMED, "the motions of each of the next three rivals / 2"
    OPPOSITION = _NAMED, "their votes against any motion / 2"
    BACKING = _NAMED, "their votes for the observer's motions, less those against, / 2"
    OWN_MOTION = 1, "the chance that a motion of the observer's would carry, by all those votes"
    MOVER = (
        2,
        "if a rival is the mover: its votes for the observer's motions, less those against, / 2; "
        "and the observer's for its motions, likewise",
    )
    DECIDES = 1, "in a vote, the chance that the observer's ballot decides it"


@kernel
def _counted(public: Public, mover: int) -> int:
    """The motions of this seat's whose ballots have been counted."""
    return int(public.motions[mover] - (public.phase == VOTING and public.mover == mover))


@kernel
def _backing(public: Public, mover: int, voter: int) -> int:
    """For a voter that is still in, and so has voted on them all."""
    return int(2 * public.backers[mover, voter] - _counted(public, mover))


@kernel
def _rate(public: Public, mover: int, voter: int, table_rate: float) -> float:
    """The table's rate is the prior for a voter's, and that for its rate with this mover."""
    votes = public.supports[voter] + public.opposes[voter]
    usual = (public.supports[voter] + table_rate) / (votes + 1)
    return float((public.backers[mover, voter] + 2 * usual) / (_counted(public, mover) + 2))


@kernel
def describe(public: Public, me: Seat, out: Array) -> None:
    rivals = public.still_in & ~(1 << me.number)
    in_favour = against = failed = 0
    for seat in range(public.rules.num_players):
        in_favour += has(rivals, seat) * public.supports[seat]
        against += has(rivals, seat) * public.opposes[seat]
        failed += (seat != me.number) * (_counted(public, seat) - public.carried[seat])
    put(out, Votes.TABLE, in_favour / 4)
    put(out, Votes.TABLE + 1, against / 4)
    out[Votes.UNTESTED] = ONE * (in_favour + against == 0)
    put(out, Votes.FAILED, failed / 1)
    put(out, Votes.FAILED + 1, (_counted(public, me.number) - public.carried[me.number]) / 1)

    table_rate = (in_favour + 0.5) / (in_favour + against + 1)
    for_own = for_movers = court.NO_VOTERS
    rival = int(me.number)
    for place in range(count(rivals)):
        rival = court.next_seat(public, rival)
        if place < _NAMED:
            put(out, Votes.RIVAL_MOTIONS + place, _counted(public, rival) / 2)
            put(out, Votes.OPPOSITION + place, public.opposes[rival] / 2)
            put(out, Votes.BACKING + place, _backing(public, me.number, rival) / 2)
        for_own = court.add_voter(for_own, _rate(public, me.number, rival, table_rate))
        if rival != public.mover:
            for_movers = court.add_voter(for_movers, _rate(public, public.mover, rival, table_rate))
    needed = court.supporters_needed(public)
    put(out, Votes.OWN_MOTION, for_own[needed])
    if public.mover != me.number:
        put(out, Votes.MOVER, _backing(public, me.number, public.mover) / 2)
        put(out, Votes.MOVER + 1, _backing(public, public.mover, me.number) / 2)
        if public.phase == VOTING and needed:
            put(out, Votes.DECIDES, for_movers[needed - 1] - for_movers[needed])
