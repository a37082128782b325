"""Junqi's turn, from the first placement to the end. Only the rules see both views at once."""

from hiddenranks.envs.jit import bits
from hiddenranks.envs.jit.decorators import entry, kernel
from hiddenranks.envs.jit.intrinsics.vectors import bits_between
from hiddenranks.envs.jit.structs import NOBODY, Array
from hiddenranks.envs.junqi import seat as view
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
from hiddenranks.envs.junqi.rules import aftermath, moves
from hiddenranks.envs.junqi.rules import deployment as setup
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
    State,
    Table,
    View,
)


@kernel
def start(state: State, noise: int) -> None:
    setup.clear(state)
    _deploy_the_rest(state, noise)


@kernel
def _deploy_the_rest(state: State, noise: int) -> None:
    table = state.public
    for side in range(2):
        if table.rules.players_deploy:
            # Each side's own dice: without them an agent would set up the same way every game.
            state.seats[side].story += bits.mix(noise, side)
        elif not state.seats[side].own_count:
            setup.deploy_at_random(table, state.seats[side], bits.mix(noise, side))
    _ask_next_to_place(state)
    list_legal(state)


@kernel
def _ask_next_to_place(state: State) -> None:
    """Red until its army is complete, then blue, and then the battle begins."""
    table = state.public
    table.deploying = True
    for side in range(2):
        if setup.ask_to_place(table, state.seats[side]):
            state.actor = side
            return
    state.actor = RED
    setup.begin_battle(state)


@entry
def start_from_position(states: Array, pieces: Array, turn: int) -> None:
    state = states[0]
    setup.clear(state)
    setup.place_position(state, pieces)
    state.public.turn = turn
    state.actor = turn & 1
    list_legal(state)


@entry
def start_from_setups(states: Array, which: Array, pieces: Array) -> None:
    """`pieces` has rows of (own post, side, arm, kind). A side with none sets up as usual."""
    for game in which:
        state = states[game]
        state.episode += 1
        setup.clear(state)
        setup.place_setups(state, pieces)
        _deploy_the_rest(state, bits.mix(state.stream, state.episode))


@entry
def start_scattered(states: Array, which: Array, pieces: Array) -> None:
    """Restart these games from random positions. `pieces` is room for both armies."""
    for game in which:
        state = states[game]
        noise = bits.mix(bits.mix(state.stream, -3), state.episode)
        setup.clear(state)
        setup.place_position(state, pieces[: setup.scatter(state, noise, pieces)])
        state.actor = RED
        list_legal(state)


@kernel
def play(state: State, action: int) -> None:
    table, me = state.public, state.seats[state.actor]
    me.story = bits.mix(me.story, action)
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
    elif not (aftermath.choose(table, me, action) or aftermath.carry_on(state)):
        _end_turn(state)
    list_legal(state)


@kernel
def list_legal(state: State) -> None:
    bits.clear(state.legal)
    if state.actor == NOBODY:
        return
    table, me = state.public, state.seats[state.actor]
    if me.phase == PICK:
        moves.add_movable(table, me, state.legal)
        if bits.size(state.legal) == 0:  # J18
            _finish(state, NO_MOVE, 1 << (1 - me.side))
    elif me.phase == MOVE:
        moves.add_destinations(table, me, me.picked, state.legal)
    elif me.phase == PLACE:
        setup.add_free_posts(table, me, state.legal)
    else:
        aftermath.add_choices(table, me, state.legal)


@kernel
def _place(state: State, me: View, post: int) -> None:
    """J4."""
    view.place(me, post, me.subject_arm, me.subject_kind)
    _ask_next_to_place(state)


@kernel
def _move(state: State, source: int, target: int) -> bool:
    """J5 and J17's counts. Returns whether there was a fight."""
    table, side = state.public, state.actor
    me, other = state.seats[side], state.seats[1 - side]
    state.mover = side
    me.marks[source] |= MOVED
    if TERRAIN[table.rules.board, target] != CAMP:
        me.marks[source] &= ~CAMP_TURNS  # J16
    knowledge.note_move(table, other, view.across(table, source), view.across(table, target))
    if not ROCK <= me.enemy[target] <= PAPER and table.rules.arms > 1:
        for word in range(moves.words(table)):
            knowledge.note_passes(table, other, bits_between(me.enemy, word, ROCK, PAPER), word)

    outcome = _fight(state, source, target) if me.enemy[target] else NO_FIGHT
    if me.kind[source]:
        view.shift_own(me, source, target)
        view.shift_enemy(other, view.across(table, source), view.across(table, target))
        if table.rules.veteran_promotion:
            old, new = view.as_red(table, side, source), view.as_red(table, side, target)
            state.wins[new] = state.wins[old]

    last = table.last[side]
    last.source, last.target, last.outcome = source, target, outcome
    table.story = bits.mix(table.story, (source * 512 + target) * 4 + outcome)
    table.turn += 1
    table.moves += 1
    if outcome == NO_FIGHT:
        table.idle[side] += 1
    else:
        table.idle[RED] = table.idle[BLUE] = 0
        table.attacks[side] += 1
    return outcome != NO_FIGHT


@kernel
def _fight(state: State, source: int, target: int) -> int:
    """J7 and J8. The dead leave the board; a winning attacker stays on `source` for now."""
    table, side = state.public, state.mover
    posts = (source, view.across(table, target))
    for role in range(2):
        owner = state.seats[side ^ role]
        owner.fighter.arm, owner.fighter.kind = owner.arm[posts[role]], owner.kind[posts[role]]
    attacker, defender = state.seats[side].fighter, state.seats[1 - side].fighter
    arms = view.arm_against(attacker.arm, defender.arm)
    outcome = OUTCOMES[view.fight_conditions(table), arms, attacker.kind, defender.kind]
    attacker.won, defender.won = outcome == ATTACKER_WINS, outcome == DEFENDER_WINS
    state.by_arms = arms != SAME_ARM and max(attacker.kind, defender.kind) <= MARSHAL
    state.stage = 0

    for role in range(2):
        owner, other = state.seats[side ^ role], state.seats[1 - (side ^ role)]
        fighter, post, there = owner.fighter, posts[role], view.across(table, posts[role])
        if fighter.won:
            _reveal(table, owner, other, post)
            knowledge.note_win(table, other, there, role == 1, outcome)
            continue
        shows = fighter.kind == MARSHAL and table.rules.marshal_shows_flag
        shown = fighter.arm * (shows and _show_flags(table, owner, other, fighter.arm))
        knowledge.note_death(table, other, there, role == 1, outcome, shown)
        view.remove(owner, post)
        view.remove_enemy(other, there)
        owner.losses[fighter.arm, fighter.kind] += 1
    return int(outcome)


@kernel
def _reveal(table: Table, owner: View, other: View, post: int) -> None:
    owner.marks[post] |= REVEALED
    other.marks[view.across(table, post)] |= REVEALED
    knowledge.note_arm(other, view.across(table, post), owner.arm[post])


@kernel
def _show_flags(table: Table, owner: View, other: View, arm: int) -> bool:
    """Returns whether any was not shown before."""
    news = False
    for post in range(table.rules.posts):
        if owner.kind[post] == FLAG and owner.arm[post] == arm and not owner.marks[post] & SHOWN:
            news = True
            _reveal(table, owner, other, post)
            owner.marks[post] |= SHOWN
            knowledge.note_flag(other, view.across(table, post))
    return news


@kernel
def _defeat(state: State) -> bool:
    """J18's two checks. Returns whether the game is over."""
    red, blue = state.seats[RED], state.seats[BLUE]
    have_flags = (view.flags(red) > 0) << RED | (view.flags(blue) > 0) << BLUE
    have_troops = (view.troops(red) > 0) << RED | (view.troops(blue) > 0) << BLUE
    if have_flags != DRAW:
        _finish(state, NO_FLAGS, have_flags)
    elif have_troops != DRAW:
        _finish(state, NO_TROOPS, have_troops if have_troops else DRAW)
    return state.actor == NOBODY


@kernel
def _end_turn(state: State) -> None:
    """J16's removals, J18's second check again, J17, and then the turn passes."""
    table, side = state.public, state.mover
    state.actor = 1 - side
    evicted = aftermath.announce_evictions(state)
    if (evicted or table.last[side].outcome != NO_FIGHT) and _defeat(state):
        return
    if view.clock(table, side) == 0:
        _finish(state, IDLE, DRAW if table.rules.idle_draws else 1 << (1 - side))


@kernel
def _finish(state: State, ending: int, winners: int) -> None:
    state.public.ending, state.public.winners = ending, winners
    state.actor = NOBODY


@kernel
def forfeit(state: State) -> None:
    _finish(state, FORFEIT, 1 << (1 - state.actor))
    bits.clear(state.legal)


@kernel
def lead(table: Table, me: View) -> int:
    return 0 if table.deploying else me.own_count - me.enemy_count


@kernel
def fingerprint(table: Table, me: View) -> int:
    return bits.mix(table.story, me.story)


@kernel
def length(table: Table) -> int:
    return table.moves
