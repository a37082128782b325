import copy
import random

import numpy as np
import pytest
from hypothesis import given

from hiddenranks import agents
from hiddenranks.envs.junqi.observations.features import Feature
from hiddenranks.envs.junqi.observations.planes import Ledger, Plane
from hiddenranks.envs.junqi.pieces import ARM_NAMES, KIND_NAMES, SIDE_NAMES
from junqi_board import BLUE_FRONT, RED_FRONT, Board, duel
from playing import (
    OBSERVATIONS,
    RULES,
    SEEDS,
    legal,
    over,
    part,
    quick_agents,
    same,
    share_private_key,
    started,
)


@given(RULES["junqi"], SEEDS)
def test_planes_say_what_the_referee_sees(rules, seed):
    env = started("junqi", seed, **rules | {"deployment": "random"})
    player = agents.load("heuristic", seed)
    for step in range(300):
        if not over(env) and (step < seed % 300 or env.snapshot()["phase"] != "pick"):
            env.step(player.act(env))
    for side, name in enumerate(SIDE_NAMES):
        seen = env.observe(f"player_{side}")["observation"]
        seen = seen.reshape(len(seen), -1)[:, :: 1 - 2 * side]
        expected = np.zeros_like(seen[: Plane.MOVED])
        for piece in env.snapshot()["pieces"]:
            column, arm = expected[:, piece["post"]], ARM_NAMES.index(piece["arm"])
            column[Plane.REVEALED] = piece["revealed"]
            if piece["side"] == name:
                column[[Plane.OWN_KIND + KIND_NAMES.index(piece["kind"]), Plane.OWN_ARM + arm]] = 1
            else:
                column[Plane.ENEMY + (arm if piece["revealed"] else 3)] = 1
        assert np.array_equal(seen[: Plane.MOVED], expected)


def test_planes_keep_the_history():
    board = duel("paper major", "scissors captain").attack().wait()
    seen = board.env.observe("player_0")["observation"]
    assert np.argwhere(part(seen, Plane.SOURCE)).tolist() == [[0, *RED_FRONT], [1, 0, 4]]
    assert (seen[Plane.TARGET][BLUE_FRONT], seen[Plane.TARGET + 1][1, 4]) == (3, 1)
    assert np.argwhere(seen[Plane.MOVED]).tolist() == [[1, 4]]
    assert (seen[Plane.VICTIM_KIND][BLUE_FRONT], seen[Plane.VICTIM_ARM][BLUE_FRONT]) == (4, 3)
    losses = part(seen[Plane.LEDGER].ravel(), Ledger.LOSSES).reshape(3, 13)
    assert np.argwhere(losses).tolist() == [[2, KIND_NAMES.index("major")]]
    assert part(seen, Plane.CLOCK)[:, 0, 0].tolist() == [10, 9]


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_only_one_plane_tells_colour(observation):
    pieces = started("junqi").snapshot()["pieces"]
    other = {"red": "blue", "blue": "red"}
    turned = [
        piece | {"post": 179 - piece["post"], "side": other[piece["side"]]} for piece in pieces
    ]
    red, blue = (
        started("junqi", 0, {"position": start}, observation=observation).last()[0]
        for start in ({"pieces": pieces}, {"pieces": turned, "to_move": "blue"})
    )
    if observation == "planes":
        blue["observation"][Plane.RED] = 1
    assert same(red, blue)


def test_features_use_what_a_fight_has_shown():
    others = {(5, 1): "red rock captain", (4, 0): "red paper lieutenant"}
    board = duel("rock general", "rock marshal", others, observation="features").attack().wait()
    chances = []
    for place in ((5, 1), (4, 0)):
        env = copy.deepcopy(board).point(place).env
        row = env.last()[0]["observation"][legal(env).index(5 * 15)]
        chances.append((row[Feature.WIN] / 64, row[Feature.LOSS] / 64))
    assert chances[0] == pytest.approx((0, 1), abs=0.02)
    assert chances[1][0] > 0.9


def sees(env, agent, mask=True):
    seen = env.observe(agent)
    arrays = {key: array.tobytes() for key, array in seen.items() if mask or key != "action_mask"}
    return arrays, env.infos[agent], env.render(agent)


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_j19_nothing_shows_the_enemys_set_up_until_both_are_done(observation):
    envs = [started("junqi", deployment="players", observation=observation) for _ in "ab"]
    for step in range(150):
        assert sees(envs[0], "player_1") == sees(envs[1], "player_1")
        for env, end in zip(envs, (0, -1 if step < 75 else 0), strict=True):
            env.step(legal(env)[end])
        assert step == 149 or "??" not in envs[0].render("player_0").split("Yours")[0]
    assert sees(envs[0], "player_1") == sees(envs[1], "player_1")


@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize("round", [1, 2])
def test_j19_a_waiting_attacker_cannot_tell_that_the_defender_is_choosing(observation, round):
    views = []
    for bystander, other in (("captain", "general"), ("general", "captain")):
        pieces = {RED_FRONT: "red rock major", BLUE_FRONT: "blue rock lieutenant"}
        pieces |= {(9, 12): f"red rock {bystander}", (2, 6): "blue rock major"}
        pieces |= {(9, 7): f"red paper {other}"}  # A position's count of each kind is public.
        board = Board(pieces, round, "blue", camp_limit="all", observation=observation)
        board.wait(4).point(BLUE_FRONT, RED_FRONT)
        assert (board.phase == "promote") == (bystander == "captain")
        views.append(sees(board.env, "player_1"))
    assert views[0] == views[1]


def test_j19_a_waiting_defender_sees_the_board_that_it_will_move_on():
    board = duel("rock major", "rock lieutenant", {(9, 12): "red rock captain"}).attack()
    waiting = sees(board.env, "player_1", mask=False)
    assert sees(board.point((9, 12)).env, "player_1", mask=False) == waiting


def public(env):
    truth = env.snapshot()
    pieces = [(p["post"], p["side"], p["revealed"] and p["arm"]) for p in truth["pieces"]]
    return pieces, truth["ending"], truth["winners"]


def disguised(pieces, side, dice):
    """The same army and posts, with a few of one side's pieces swapped."""
    pieces = copy.deepcopy(pieces)
    own = [piece for piece in pieces if piece["side"] == side]
    for _ in range(len(own) // 5):
        first = dice.choice(own)
        second = dice.choice([p for p in own if p["arm"] == first["arm"] or dice.random() < 0.1])
        first["post"], second["post"] = second["post"], first["post"]
    return pieces


@given(RULES["junqi"], SEEDS)
def test_j19_two_worlds_that_look_alike_give_a_side_the_same_of_everything(rules, seed):
    """Play both until a public event, or a fight that shows the side a rank, tells them apart."""
    dice, side = random.Random(seed), seed % 2
    rules = rules | {"deployment": "random", "marshal_shows_flag": False}
    agent, pieces = f"player_{side}", started("junqi", seed, **rules).snapshot()["pieces"]
    starts = [
        {"position": {"pieces": each}}
        for each in (pieces, disguised(pieces, SIDE_NAMES[1 - side], dice))
    ]
    observation = dice.choice(OBSERVATIONS)
    envs = [
        started("junqi", n, start, observation=observation, **rules)
        for n, start in enumerate(starts)
    ]
    share_private_key(*envs, side)
    baselines = [agents.load(name, seed) for name in quick_agents("junqi")]
    driver = agents.load("greedy", seed)

    def own(env):
        return [piece for piece in env.snapshot()["pieces"] if piece["side"] == SIDE_NAMES[side]]

    for _ in range(120):
        for env in envs:
            while env.agent_selection != agent and env.snapshot()["phase"] not in (
                "pick",
                "move",
                "over",
            ):
                env.step(dice.choice(legal(env)))
        if public(envs[0]) != public(envs[1]) or own(envs[0]) != own(envs[1]):
            return
        assert sees(envs[0], agent) == sees(envs[1], agent)
        if over(envs[0]):
            return
        if envs[0].agent_selection == agent:
            assert [each.act(envs[0]) for each in baselines] == [
                each.act(envs[1]) for each in baselines
            ]
        action = driver.act(envs[0])
        if action not in legal(envs[1]):
            return
        for env in envs:
            env.step(action)
