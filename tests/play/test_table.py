"""What a person is told, whether in the terminal or on the page."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks._play import constant_time
from hiddenranks._play.gif import save_gif
from hiddenranks._play.republic.presenter import RepublicPresenter
from hiddenranks._play.review import Review
from hiddenranks._play.session_store import SessionStore
from hiddenranks.agents.networks.building import rebuild
from hiddenranks.agents.search.lookahead import unaided
from hiddenranks.envs import InputError, notation, records
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.junqi.game import Junqi
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate
from junqi_board import duel
from playing import MODULES, RULES, SEEDS, started


def waiting(game, seat=0, seed=0, opponent="greedy", **rules):
    made = make_game(game, rules)
    opponents = [opponent] * (made.num_seats - 1)
    return SessionStore(made, [opponent], seat=seat, seed=seed).new_table(rules, seat, opponents)


def seated(*given, **rules):
    (table := waiting(*given, **rules)).play_on()
    return table


def greedy_move(table):
    actions = []
    agent = agents.load("greedy")
    twin = table._env.resample(f"player_{table.seat}", 0)
    for _ in range(2 if table.moves() else 1):
        actions.append(agent.act(twin))
        twin.step(actions[-1])
    return actions


@pytest.mark.parametrize("name", MODULES)
@settings(max_examples=8)
@given(data=st.data(), seed=SEEDS, seat=st.integers(0, 1))
def test_a_game_can_be_typed_and_its_review_shows_what_was_seen(name, data, seed, seat):
    opponent = {"republic": "impeacher", "junqi": "greedy"}[name]
    table = waiting(name, seat, seed, opponent, **data.draw(RULES[name]))
    frames = table.begin() if table.arranging else table.play_on()
    for _ in range(60):
        if not table.over:
            actions = greedy_move(table)
            typed = notation.spell(table.game, table.seat, actions).upper()
            assert table.game.parse(table.view, notation.words_of(typed)) == actions
            frames += table.act(actions)
    frames += [] if table.over else table.resign()
    assert table.log == [line for frame in frames for line in frame.lines]
    assert not any("{" in line.en + line.zh for line in table.log)
    review = Review(table.record(), seat)
    reviewed = [(review.view(index), review.lines(index)) for index in range(len(review))]
    assert reviewed[-len(frames) :][1:] == frames[1:]
    referees = Review(table.record(), None)
    assert referees.view(len(referees) - 1) == table._env.view("referee")


def at_position(board):
    table = seated("junqi")
    table._env = board.env
    table.view = board.env.view("player_0")
    return table


@pytest.mark.parametrize("stepwise", [False, True])
@pytest.mark.parametrize("to_move", ["red", "blue"])
def test_j19_nothing_shows_whether_the_junqi_opponent_had_a_choice(to_move, stepwise):
    """Blue's winner promotes a junior of its own arm, and has none in the other game."""
    told = []
    decisions = []
    for arm in ("paper", "scissors"):
        others = {(0, 8): f"blue {arm} major", (0, 4): None}
        table = at_position(duel("rock major", "paper general", others, to_move=to_move))
        frames = table.act([90, 75], stepwise) if to_move == "red" else table.play_on(stepwise)
        hint = table.thinking or table.hint()
        told.append(json.dumps([frames, table.turn, table.log, table.moves(), hint]))
        decisions.append(len(table._env.log.actions))
    assert told[0] == told[1]
    assert decisions[0] == decisions[1] + 1


def test_the_junqi_log_tells_a_fight_and_a_promotion():
    table = at_position(duel("rock general", "scissors marshal", {(8, 0): "red rock major"}))
    table.act([90, 75])
    table.act([120])
    assert table.log[:2] == [
        (
            "Your rock general on a6 attacked blue's piece on a7, and won.",
            "你的石头军长从 a6 进攻 a7 处蓝方的棋子，获胜。",  # noqa: RUF001
        ),
        ("Your rock major on a4 became a colonel.", "a4 处你的石头营长变为团长。"),
    ]


def test_a_refused_junqi_move_does_not_commit_its_pick():
    table = seated("junqi")
    pick = next(iter(table.moves()))
    before = table._env.snapshot()
    for actions, message in ([pick, 0], "cannot reach"), ([pick], "a piece and a destination"):
        with pytest.raises(InputError, match=message):
            table.act(actions)
    assert (table._env.snapshot(), table.turn) == (before, 0)


def test_the_aids_give_the_fine_that_the_rules_then_charge():
    table = seated("republic", seed=1)
    checked = 0
    while not table.over and checked < 3:
        if table.view["phase"] != "appoint":
            table.act(greedy_move(table))
            continue
        fines = RepublicPresenter().aids(table.game, table.view, table.legal())["fines"]
        action = min(fines, key=lambda each: (not fines[each], fines[each]))
        table.act([action])
        if fines[action]:
            for card in RepublicPresenter().aids(table.game, table.view, [])["repair"]:
                table.act([324 + card])
            assert (table.view["fine"], 378 in table.legal()) == (fines[action], True)
            checked += 1
    assert checked
    unrefereed = seated("republic", challenges=True)
    assert RepublicPresenter().aids(unrefereed.game, unrefereed.view, unrefereed.legal()) == {}


def test_a_hint_is_the_networks_own_and_rests_on_the_seats_knowledge(game, trained):
    import torch

    table = seated(game, opponent=str(trained(game)))
    hint = table.hint()
    network = table.opponents.players[1].agent.weights_for(table.game)
    table._env = table._env.resample("player_0", 1)
    assert table.hint() == hint
    seen = Encoder(table.game, "features").observe(
        table._env.raw_states, *[torch.zeros(1).long().numpy()] * 2
    )
    scorer = rebuild(network, "")
    scorer.load_state_dict({key: torch.tensor(each) for key, each in network.tensors.items()})
    assert hint["value"] == pytest.approx(
        scorer.values(torch.tensor(seen["summary"])).item(), abs=0.006
    )
    assert table.act(hint["choices"][0]["actions"])


def test_warming_up_never_runs_a_users_agent(monkeypatch, capsys):
    monkeypatch.setattr("own_agents.Seeded.act", lambda self, env: 383)
    SessionStore(make_game("republic"), ["own_agents:Seeded"], seat=0, seed=0).warm_up()
    assert "Error" not in capsys.readouterr().err


def test_a_failing_opponent_forfeits_and_its_error_goes_only_to_the_console(capsys, monkeypatch):
    monkeypatch.setattr("own_agents.Seeded.act", lambda self, env: 383)
    table = seated("republic", 1, opponent="own_agents:Seeded")
    assert table.log[0].en == "Player 0, player 2 and player 3 gave the game up."
    assert table.record().rewards[1] == 1
    assert Review(table.record(), None).view(1)["winners"] == table.view["winners"] == [1]
    assert "Legal actions" in capsys.readouterr().err


@pytest.mark.parametrize(
    "typed", ["AS lord", "as as Lord", "appoint as lord", "A♠, LORD", "as to lord"]
)
def test_the_ace_of_spades_is_a_card(typed):
    table = seated("republic")
    assert table.game.parse(table.view, notation.words_of(typed)) == [2]


def test_looking_back_makes_only_the_views_that_it_shows(tmp_path, monkeypatch):
    path = tmp_path / "long.jsonl"
    rules = {"idle_limit": 100, "idle_result": "draw"}
    evaluate("junqi", "hider", "hider", 1, rules=rules, record=path)
    record = next(records.read(path))
    views = []
    view_from = Junqi.view_from
    monkeypatch.setattr(Junqi, "view_from", lambda *given: views.append(1) or view_from(*given))
    review = Review(record, 0)
    with pytest.raises(InputError, match="at most 3,000 pictures"):
        save_gif(review, tmp_path / "long.gif")
    assert (views, "moments" in vars(review)) == ([], False)
    assert review.lines(2500)
    assert len(views) == 2
    assert review.view(2500) == record.env(review.moments[2500].played).view("player_0")


def test_j19_a_searching_opponent_makes_its_secret_choices_without_searching():
    def phases_asked_of(agent):
        phases = set()
        choose = agent.act_batch

        def noting(games):
            phases.add(games.env(0).snapshot()["phase"])
            return choose(games)

        agent.act_batch = noting
        return phases

    table = seated("junqi", opponent="pretrained+search:1")
    searcher = table.opponents.players[1].agent
    searched, unsearched = map(phases_asked_of, (searcher, unaided(searcher)))
    for _ in range(40):
        table.act(greedy_move(table))
    assert searched == {"pick", "move"}
    assert table.hint()["agent"] == "pretrained+search:1"
    assert "promote" in unsearched


@pytest.mark.parametrize("seat", [0, 1])
def test_j19_a_slow_junqi_opponents_time_follows_from_the_views_alone(seat, monkeypatch):
    """Each decision takes a second, on a clock that nothing else moves."""
    table = seated("junqi", seat, 3, preset="total")
    clock = [0.0]
    secret = 0
    monkeypatch.setattr(constant_time, "monotonic", lambda: sum(clock))
    monkeypatch.setattr(constant_time, "sleep", clock.append)
    table.opponents.delay._public_seconds.extend([1.0] * 8)
    opponent = table.opponents.players[1 - seat].agent
    opponent.act_batch = lambda *given, real=opponent.act_batch: clock.append(1.0) or real(*given)
    while not table.over and table.turn < 150:
        clock[:] = []
        before = table.view
        moves = table.thinking
        table.play_on(True) if moves else table.act(greedy_move(table), True)
        delayed = table.presenter.may_hide_a_choice(before, table.view)
        assert sum(clock) == pytest.approx(2 * moves + 3.005 * delayed)
        secret += clock.count(1.0) > 2 * moves
    assert secret > 10


def least_fine(env):
    """By trying every set of dismissals."""
    frontier = [env]
    seen = set()
    best = math.inf
    while frontier:
        view = (each := frontier.pop()).view("referee")
        legal = legal_actions(each.raw_states[0])
        if view["phase"] != "dismiss":
            return 0
        if 378 in legal:
            best = min(best, view["fine"])
        elif view["fine"] < best and (gone := tuple(view["dismissed"])) not in seen:
            seen.add(gone)
            for action in legal:
                frontier.append(twin := each.clone())
                twin.step(action)
    return best


@given(rules=RULES["republic"], seed=SEEDS)
def test_the_aids_are_what_brute_force_finds_under_every_option(rules, seed):
    env = started("republic", seed, **rules)
    player = agents.load("random", seed)
    while env.in_play and sum(map(len, (view := env.view(env.agent_selection))["board"])) < 7:
        found = RepublicPresenter().aids(env.game, view, legal_actions(env.raw_states[0]))
        assert not (found and rules["challenges"])
        for action, fine in list(found.get("fines", {}).items())[:: 1 + seed % 3]:
            (twin := env.clone()).step(action)
            assert fine == least_fine(twin)
        if "repair" in found:
            twin = env.clone()
            for card in found["repair"]:
                twin.step(324 + card)
            assert (twin.view("referee")["fine"], True) == (
                least_fine(env),
                378 in legal_actions(twin.raw_states[0]),
            )
        if view["turn"] > 8:
            break
        env.step(player.act(env))


@given(data=st.data(), seed=SEEDS)
@pytest.mark.parametrize("name", RULES)
def test_a_game_played_in_steps_or_resumed_is_the_same_game(name, data, seed, tmp_path_factory):
    rules = data.draw(RULES[name])
    folder = tmp_path_factory.mktemp("unfinished")
    made = make_game(name, rules)
    stores = [
        SessionStore(made, ["greedy"], seat=1, seed=seed, unfinished=folder) for _ in range(2)
    ]
    whole = seated(name, 1, seed, **rules)
    key = stores[0].open(rules, 1, ["greedy"] * (made.num_seats - 1))
    stepped = stores[0].table(key)
    for table in whole, stepped:
        table.begin() if table.arranging else table.play_on()
    for _ in range(12):
        if not whole.over:
            actions = greedy_move(whole)
            frames = whole.act(actions)
            steps = stepped.act(actions, stepwise=True)
            while stepped.thinking:
                assert (stepped.legal(), stepped.moves()) == ([], {})
                steps += (one := stepped.play_on(stepwise=True))
                assert len(one) == 1
            assert steps == frames
    stores[0].save(key)
    stores[0].close()
    if whole.over:
        assert stores[1].unfinished() == {}
    else:
        again = stores[1].table(key)
        assert (again.view, again.log, again.turn) == (whole.view, whole.log, whole.turn)
        actions = greedy_move(whole)
        assert again.act(actions) == whole.act(actions)


def test_without_a_seed_every_deal_is_fresh_and_its_seed_deals_it_again():
    made = make_game("republic")
    one, other = (
        SessionStore(made, ["random"], seat=0, seed=None).new_table({}, 0, ["random"] * 3)
        for _ in "ab"
    )
    assert one.seed != other.seed
    assert (
        seated("republic", 0, one.seed).view
        == started("republic", one.seed).view("player_0")
        == one.view
    )


@pytest.mark.parametrize(("phase", "allowed"), [("dismiss", True), ("repair", False)])
def test_a_repair_cannot_be_taken_back_since_that_would_test_the_court(phase, allowed):
    table = seated("republic", challenges=True)
    while table.view["phase"] != phase or table.legal()[0] >= 378:
        legal = table.legal()
        table.act([378] if 378 in legal else legal[:1])  # It settles, whatever the court is like.
    table.act(table.legal()[:1])
    assert table.view["phase"] == phase
    assert table.may_take_back == allowed
