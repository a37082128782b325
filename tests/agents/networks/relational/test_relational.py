"""What `relational` reads off the planes, against a walk over the board."""

import numpy as np
import pytest
import torch

from hiddenranks import agents
from hiddenranks.agents.networks import building, runner
from hiddenranks.agents.networks.relational import codes
from hiddenranks.agents.networks.relational.geometry import Geometry
from hiddenranks.agents.networks.weights import Design
from hiddenranks.envs import InputError, junqi_v0
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.junqi.board import DIRECTIONS, ROWS, SECTORS
from hiddenranks.envs.junqi.observations.planes import Plane
from hiddenranks.envs.junqi.pieces import BOMB, PAPER, ROCK, SCISSORS
from hiddenranks.envs.registry import make_game

RULES = [
    {},
    {"preset": "double"},
    {"preset": "classic"},
    {"preset": "total", "deployment": "players"},
    {"preset": "tiny"},
]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return building.build(Design("junqi", "relational", {}, {}))


def positions(rules):
    games = junqi_v0.batch(4, seed=0, **rules)
    player = agents.load("greedy")
    kept = []
    for step in range(330):
        if step % 13 == 0:
            kept.append({key: torch.tensor(each) for key, each in games.observe().items()})
        games.step(player.act_batch(games))
    return {key: torch.cat([each[key] for each in kept]) for key in kept[0]}


@pytest.mark.parametrize("board", range(4))
@pytest.mark.parametrize("crowding", [0.02, 0.5, 1])
def test_the_first_piece_each_way_is_the_one_that_a_walk_meets(board, crowding):
    columns = 5 * SECTORS[board]
    occupied = np.random.default_rng(0).random((ROWS, columns)) < crowding

    def walk(row, column, down, across):
        for distance in range(1, max(ROWS, columns)):
            there = row + distance * down, column + distance * across
            if 0 <= there[0] < ROWS and 0 <= there[1] < columns and occupied[there]:
                return distance
        return 0

    wanted = [[walk(*post, *way) for way in DIRECTIONS[:4]] for post in np.ndindex(ROWS, columns)]
    flat = torch.tensor(occupied).float().view(1, -1)
    assert Geometry(board).first_pieces(flat, torch.arange(occupied.size)).tolist() == wanted


def test_a_relation_depends_on_the_arms_only_through_which_beats_which():
    def to_enemy(mover, enemy):
        planes = np.arange(len(codes.PLANE_WEIGHTS)) == Plane.ENEMY + enemy - ROCK
        return codes.RELATIONS[codes.IN_REACH, mover, codes.PLANE_WEIGHTS @ planes]

    assert to_enemy(ROCK, SCISSORS) == to_enemy(SCISSORS, PAPER) == to_enemy(PAPER, ROCK)
    assert len({to_enemy(ROCK, arm) for arm in range(ROCK, PAPER + 2)}) == 4
    bomb = codes.PLANE_WEIGHTS[[Plane.OWN_KIND + BOMB - 1, Plane.OWN_ARM + PAPER - 1]].sum()
    assert codes.OWN_ARMS[bomb] == PAPER


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_each_game_is_scored_apart_and_alike_when_the_arms_go_round(network, rules):
    seen = positions(rules)
    logits, values = network(seen)
    assert logits.shape == seen["action_mask"].shape
    alone, value = network({key: each[7:8] for key, each in seen.items()})
    assert torch.allclose(alone[0], logits[7], atol=1e-5)
    assert torch.allclose(value[0], values[7], atol=1e-5)

    planes = seen["observation"].clone()
    for first in (Plane.OWN_ARM, Plane.ENEMY):
        planes[:, first : first + 3] = planes[:, first : first + 3].roll(1, 1)
    turned, _ = network(seen | {"observation": planes})
    is_moving = planes[:, Plane.DECISION, 0, 0] <= 1  # Other decisions name an arm in the ledger.
    assert torch.allclose(turned[is_moving], logits[is_moving], atol=1e-4)
    assert logits[is_moving].std() > 0.01


def test_it_values_a_seat_that_has_no_legal_action(network):
    seen = positions({})
    _, values = network(seen | {"action_mask": torch.zeros_like(seen["action_mask"])})
    assert values.isfinite().all()


def test_a_network_may_name_the_size_of_its_passes(network, monkeypatch):
    game = make_game("junqi", {})
    monkeypatch.setattr(network, "pass_size", 77)
    assert runner.try_out(network, game, Encoder(game, "planes")).at_once == 77
    monkeypatch.setattr(network, "pass_size", 0)
    with pytest.raises(InputError, match="pass_size must be a whole number"):
        runner.try_out(network, game, Encoder(game, "planes"))
