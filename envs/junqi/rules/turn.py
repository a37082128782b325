"""Junqi's turn, from the first placement to the end. Only the rules see both seats' records."""

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, kernel
from hiddenranks.envs.jit.intrinsics.memory import wipe
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.junqi import seat
from hiddenranks.envs.junqi.beliefs import knowledge
from hiddenranks.envs.junqi.board import CAMP, TERRAIN
from hiddenranks.envs.junqi.pieces import (
    ATTACKER_WINS,
    BLUE,
    DEFENDER_WINS,
    FLAG,
    MARSHAL,
    NO_FIGHT,
    OUTCOMES,
    PAPER,
    RED,
    ROCK,
    SAME_ARM,
)
from hiddenranks.envs.junqi.rules import aftermath, deployment, moves
from hiddenranks.envs.junqi.state import (
    CAMP_TURNS,
    DRAW,
    FORFEIT,
    IDLE,
    MOVE,
    MOVED,
    NO_FLAGS,
    NO_MOVE,
    NO_TROOPS,
    PICK,
    PLACE,
    REVEALED,
    SHOWN,
    Public,
    Seat,
    State,
)


@kernel
def start(state: State, key: int) -> None:
    deployment.clear(state)
    _deploy_the_rest(state, key)


@kernel
def _deploy_the_rest(state: State, key: int) -> None:
    public = state.public
    for side in range(2):
        if not public.rules.players_deploy and not state.seats[side].own_count:
            deployment.deploy_at_random(public, state.seats[side], prng.fold_in(key, side))
    _ask_next_to_place(state)
    list_legal(state)


@kernel
def _ask_next_to_place(state: State) -> None:
    """Red until its army is complete, then blue, and then the battle begins."""
    public = state.public
    public.deploying = True
    for side in range(2):
        if deployment.ask_to_place(public, state.seats[side]):
            state.actor = side
            return
    state.actor = RED
    deployment.begin_battle(state)


@entry
def start_from_position(states: Array, pieces: Array, turn: int) -> None:
    state = states[0]
    deployment.clear(state)
    deployment.place_position(state, pieces)
    state.public.turn = turn
    state.actor = turn & 1
    list_legal(state)


@entry
def start_from_setups(states: Array, which: Array, pieces: Array) -> None:
    """`pieces` has rows of (own post, side, arm, kind). A side with none sets up as usual."""
    for game in which:
        state = states[game]
        state.episode += 1
        deployment.clear(state)
        deployment.place_setups(state, pieces)
        _deploy_the_rest(state, prng.fold_in(state.stream, state.episode))


@entry
def start_scattered(states: Array, which: Array, pieces: Array) -> None:
    """Restart these games from random positions. `pieces` is room for both armies."""
    for game in which:
        state = states[game]
        key = prng.fold_in(prng.fold_in(state.stream, -3), state.episode)
        deployment.clear(state)
        deployment.place_position(state, pieces[: deployment.scatter(state, key, pieces)])
        state.actor = RED
        list_legal(state)


@kernel
def play(state: State, action: int) -> None:
    public, me = state.public, state.seats[state.actor]
    me.history_hash = prng.fold_in(me.history_hash, action)
    if me.phase == PICK:
        me.phase, me.picked = MOVE, action
    elif me.phase == PLACE:
        _place(state, me, action)
    elif me.phase == MOVE:
        me.phase = PICK
        if not _move(state, me.picked, action):
            aftermath.count_camp_turns(state)
            _end_turn(state)
        elif not (_defeat(state) or aftermath.carry_on(state)):
            _end_turn(state)
    elif not (aftermath.choose(public, me, action) or aftermath.carry_on(state)):
        _end_turn(state)
    list_legal(state)


@kernel
def list_legal(state: State) -> None:
    bits.clear(state.legal)
    if state.actor == NOBODY:
        return
    public, me = state.public, state.seats[state.actor]
    if me.phase == PICK:
        moves.add_movable(public, me, state.legal)
        if bits.size(state.legal) == 0:  # J18
            _finish(state, NO_MOVE, 1 << (1 - me.side))
    elif me.phase == MOVE:
        moves.add_destinations(public, me, me.picked, state.legal)
    elif me.phase == PLACE:
        deployment.add_free_posts(public, me, state.legal)
    else:
        aftermath.add_choices(public, me, state.legal)


@kernel
def _place(state: State, me: Seat, post: int) -> None:
    """J4."""
    seat.place(me, post, me.subject_arm, me.subject_kind)
    _ask_next_to_place(state)


@kernel
def _move(state: State, source: int, target: int) -> bool:
    """J5 and J17's counts. Returns whether there was a fight."""
    public, side = state.public, state.actor
    me, other = state.seats[side], state.seats[1 - side]
    state.mover = side
    me.marks[source] |= MOVED
    if TERRAIN[public.rules.board, target] != CAMP:
        me.marks[source] &= ~CAMP_TURNS  # J16
    knowledge.note_move(public, other, seat.across(public, source), seat.across(public, target))
    if not ROCK <= me.enemy[target] <= PAPER and public.rules.arms > 1:
        for word in range(moves.words(public)):
            knowledge.note_passes(public, other, bits_between(me.enemy, word, ROCK, PAPER), word)

    outcome = _fight(state, source, target) if me.enemy[target] else NO_FIGHT
    if me.kind[source]:
        seat.shift_own(me, source, target)
        seat.shift_enemy(other, seat.across(public, source), seat.across(public, target))
        if public.rules.veteran_promotion:
            old, new = seat.as_red(public, side, source), seat.as_red(public, side, target)
            state.wins[new] = state.wins[old]

    last = public.last[side]
    last.source, last.target, last.outcome = source, target, outcome
    public.history_hash = prng.fold_in(public.history_hash, (source * 512 + target) * 4 + outcome)
    public.turn += 1
    public.moves += 1
    if outcome == NO_FIGHT:
        public.idle[side] += 1
    else:
        public.idle[RED] = public.idle[BLUE] = 0
        public.attacks[side] += 1
    return outcome != NO_FIGHT


@kernel
def _fight(state: State, source: int, target: int) -> int:
    """J7 and J8. The dead leave the board; a winning attacker stays on `source` for now."""
    public, side = state.public, state.mover
    posts = (source, seat.across(public, target))
    for role in range(2):
        owner = state.seats[side ^ role]
        owner.fighter.arm, owner.fighter.kind = owner.arm[posts[role]], owner.kind[posts[role]]
    attacker, defender = state.seats[side].fighter, state.seats[1 - side].fighter
    arms = seat.arm_against(attacker.arm, defender.arm)
    outcome = OUTCOMES[seat.fight_conditions(public), arms, attacker.kind, defender.kind]
    attacker.won, defender.won = outcome == ATTACKER_WINS, outcome == DEFENDER_WINS
    state.by_arms = arms != SAME_ARM and max(attacker.kind, defender.kind) <= MARSHAL
    state.stage = 0

    for role in range(2):
        owner, other = state.seats[side ^ role], state.seats[1 - (side ^ role)]
        fighter, post, there = owner.fighter, posts[role], seat.across(public, posts[role])
        if fighter.won:
            _reveal(public, owner, other, post)
            knowledge.note_win(public, other, there, role == 1, outcome)
            continue
        shows = fighter.kind == MARSHAL and public.rules.marshal_shows_flag
        shown = fighter.arm * (shows and _show_flags(public, owner, other, fighter.arm))
        knowledge.note_death(public, other, there, role == 1, outcome, shown)
        seat.remove(owner, post)
        seat.remove_enemy(other, there)
        owner.losses[fighter.arm, fighter.kind] += 1
    return int(outcome)


@kernel
def _reveal(public: Public, owner: Seat, other: Seat, post: int) -> None:
    owner.marks[post] |= REVEALED
    other.marks[seat.across(public, post)] |= REVEALED
    knowledge.note_arm(other, seat.across(public, post), owner.arm[post])


@kernel
def _show_flags(public: Public, owner: Seat, other: Seat, arm: int) -> bool:
    """Returns whether any was not shown before."""
    news = False
    for post in range(public.rules.posts):
        if owner.kind[post] == FLAG and owner.arm[post] == arm and not owner.marks[post] & SHOWN:
            news = True
            _reveal(public, owner, other, post)
            owner.marks[post] |= SHOWN
            knowledge.note_flag(other, seat.across(public, post))
    return news


@kernel
def _defeat(state: State) -> bool:
    """J18's two checks. Returns whether the game is over."""
    red, blue = state.seats[RED], state.seats[BLUE]
    have_flags = (seat.flags(red) > 0) << RED | (seat.flags(blue) > 0) << BLUE
    have_troops = (seat.troops(red) > 0) << RED | (seat.troops(blue) > 0) << BLUE
    if have_flags != DRAW:
        _finish(state, NO_FLAGS, have_flags)
    elif have_troops != DRAW:
        _finish(state, NO_TROOPS, have_troops if have_troops else DRAW)
    return state.actor == NOBODY


@kernel
def _end_turn(state: State) -> None:
    """J16's removals, J18's second check again, J17, and then the turn passes."""
    public, side = state.public, state.mover
    state.actor = 1 - side
    evicted = aftermath.announce_evictions(state)
    if (evicted or public.last[side].outcome != NO_FIGHT) and _defeat(state):
        return
    if seat.clock(public, side) == 0:
        _finish(state, IDLE, DRAW if public.rules.idle_draws else 1 << (1 - side))


@kernel
def _finish(state: State, ending: int, winners: int) -> None:
    state.public.ending, state.public.winners = ending, winners
    state.actor = NOBODY


@kernel
def branch(state: State, action: int) -> int:
    """Always the same: its states are large, and are fetched faster in order."""
    return 0


@kernel
def forfeit(state: State) -> None:
    _finish(state, FORFEIT, 1 << (1 - state.actor))
    bits.clear(state.legal)


@kernel
def lead(public: Public, me: Seat) -> int:
    return 0 if public.deploying else me.own_count - me.enemy_count


@kernel
def information_hash(public: Public, me: Seat) -> int:
    return prng.fold_in(public.history_hash, me.history_hash)


@kernel
def length(public: Public) -> int:
    return public.moves


@entry
def list_quiet_moves(states: Array, out: Array) -> None:
    """What `Game.quiet_moves` gives."""
    for game in range(len(states)):
        for side in range(2):
            move = states[game].public.last[side]
            is_quiet = move.outcome == NO_FIGHT and move.source != NOBODY
            out[game, side, 0] = move.source * is_quiet
            out[game, side, 1] = move.target * is_quiet


@entry
def take_back_picks(states: Array, out: Array) -> None:
    """What `Game.return_to_start_of_move` does."""
    for game in range(len(states)):
        state = states[game]
        me = state.seats[state.actor]
        out[game] = me.picked if me.phase == MOVE else NOBODY
        if me.phase <= MOVE:
            me.phase = PICK
            me.picked = 0
            me.history_hash = 0  # It cannot be wound back.
            list_legal(state)


@entry
def take_back_setups(states: Array) -> None:
    """Red's, where blue is placing, since blue has seen nothing of it (J19)."""
    for game in range(len(states)):
        state = states[game]
        if state.public.deploying and state.actor == BLUE:
            wipe(state.seats[RED])
            _ask_next_to_place(state)
            list_legal(state)
