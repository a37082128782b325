"""What `relational` reads off the planes, for a whole board and for one post. None of it learns.

The *mover* at a legal post is the piece that the decision is about: the one on that post, the one
that has been picked, or the one to place.
"""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.relational import codes
from hiddenranks.agents.networks.relational.codes import ARMS, CODES, NUM_RELATIONS
from hiddenranks.agents.networks.relational.geometry import (
    GROUND_FACTS,
    STRAIGHT,
    Geometry,
    add_tables,
)
from hiddenranks.envs.junqi import board
from hiddenranks.envs.junqi.observations.planes import Ledger, Plane
from hiddenranks.envs.junqi.pieces import FLAG
from hiddenranks.envs.junqi.state import MOVE, PHASES, PLACE

# Groups of pieces whose presence is felt: our revealed pieces of each arm, the enemies of each
# arm, and the enemies of unknown arm.
_GROUPS = 2 * ARMS + 1
_TRACES = 3
POST_FACTS = NUM_RELATIONS + codes.AS_MOVER.shape[1] + GROUND_FACTS + _GROUPS + _TRACES
_COUNTS = codes.TALLIES.shape[1] + 3
_CONTACTS = 2 * (ARMS + 1)
_TIMES = 7
BOARD_FACTS = len(PHASES) + _COUNTS + _CONTACTS + _TIMES


class _Boards(NamedTuple):
    geometry: Geometry
    planes: Tensor  # (n, planes, posts)
    contents: Tensor  # (n, posts): codes without the terrain
    codes: Tensor  # (n, posts)
    phase: Tensor  # (n,)
    exposed: Tensor  # (n, arms, posts): our revealed pieces
    presence: Tensor  # (posts, n, groups)


class _Places(NamedTuple):
    """The posts at which to compute. Each field is (places,)."""

    number: Tensor  # among all the posts of the batch
    game: Tensor
    post: Tensor


class Facts(nn.Module):
    """From planes to the inputs of the layers that learn."""

    plane_weights: Tensor
    relations: Tensor
    own_arms: Tensor
    as_mover: Tensor
    tallies: Tensor
    groups_by_arm: Tensor
    relative_arms: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.geometries = nn.ModuleDict(
            {str(5 * board.SECTORS[number]): Geometry(number) for number in range(board.TINY)}
        )
        add_tables(
            self,
            plane_weights=codes.PLANE_WEIGHTS[:, None],
            relations=codes.RELATIONS.ravel(),
            own_arms=codes.OWN_ARMS,
            as_mover=codes.AS_MOVER,
            tallies=codes.TALLIES,
            groups_by_arm=_groups_by_arm(),
            relative_arms=_relative_arms(),
        )

    def forward(self, planes: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        """(n, BOARD_FACTS) and (places, POST_FACTS).

        Args:
            planes: (n, planes, rows, columns), uint8.
            index: (places,): each is its game x the board's posts + its post.
        """
        boards = self._read(planes)
        posts = boards.codes.shape[1]
        game = index // posts
        places = _Places(index, game, index - game * posts)
        return self._of_boards(boards), self._of_posts(boards, places)

    def _read(self, planes: Tensor) -> _Boards:
        geometry = cast(Geometry, self.geometries[str(planes.shape[3])])
        planes = planes.flatten(2)
        weighted = planes[:, : len(self.plane_weights)] * self.plane_weights
        contents = weighted.sum(1, dtype=torch.uint8)
        exposed = planes[:, Plane.OWN_ARM : Plane.ENEMY] * planes[:, Plane.REVEALED, None]
        groups = torch.cat([exposed, planes[:, Plane.ENEMY : Plane.REVEALED]], 1)
        return _Boards(
            geometry=geometry,
            planes=planes,
            contents=contents,
            codes=contents.long() + geometry.terrain_codes,
            phase=planes[:, Plane.DECISION, 0].long(),
            exposed=exposed,
            presence=geometry.presence(groups),
        )

    # A post

    def _of_posts(self, boards: _Boards, places: _Places) -> Tensor:
        here = boards.codes.flatten().index_select(0, places.number)
        mover = self._movers(boards, places, here)
        arm = self.own_arms.index_select(0, mover)
        others = [
            self.as_mover.index_select(0, mover),
            boards.geometry.ground.index_select(0, places.post),
            self._presences(boards, places, arm),
            _traces(boards, places),
        ]
        facts = nn.functional.pad(torch.cat(others, 1), (NUM_RELATIONS, 0))
        relations = self._relations(boards, places, here, arm)
        return facts.scatter_add_(1, relations, facts.new_ones(()).expand(relations.shape))

    def _movers(self, boards: _Boards, places: _Places, here: Tensor) -> Tensor:
        """(places,): their codes."""
        ledger = boards.planes[:, Plane.LEDGER]
        to_place = (ledger[:, Ledger.SUBJECT].long() - 1) * FLAG + ledger[:, Ledger.SUBJECT + 1]
        picked = (boards.codes * boards.planes[:, Plane.PICKED]).sum(1)
        named = torch.where(boards.phase == PLACE, to_place, picked)
        is_named = (boards.phase == PLACE) | (boards.phase == MOVE)
        return torch.where(
            is_named.index_select(0, places.game), named.index_select(0, places.game), here
        )

    def _relations(self, boards: _Boards, places: _Places, here: Tensor, arm: Tensor) -> Tensor:
        """(places, directions + 1): to the first piece each way, and to what is on the post."""
        geometry = boards.geometry
        picked = boards.planes[:, Plane.PICKED]  # It will have left its post.
        occupied = (boards.contents.clamp(max=1) - picked).float()
        reach = geometry.reach.index_select(0, places.post)
        straight = geometry.first_pieces(occupied, places.number)
        distances = torch.cat([straight, reach[:, STRAIGHT:]], 1)
        is_met = distances > 0

        there = places.number[:, None] + distances * geometry.steps
        staying = boards.codes - boards.contents * picked
        met = staying.flatten().index_select(0, there.flatten()).view_as(there) * is_met
        in_reach = is_met & (distances <= reach)

        per_meeting = (ARMS + 1) * CODES
        around = met + in_reach * (codes.IN_REACH * per_meeting)
        keys = torch.cat([around, here[:, None] + codes.HERE * per_meeting], 1)
        keys += arm[:, None] * CODES
        return self.relations.index_select(0, keys.flatten()).view_as(keys)

    def _presences(self, boards: _Boards, places: _Places, arm: Tensor) -> Tensor:
        """(places, groups), with the arms counted from the mover's."""
        count = boards.presence.shape[1]
        felt = boards.presence.flatten(0, 1).index_select(0, places.post * count + places.game)
        return felt.gather(1, self.groups_by_arm.index_select(0, arm)).log1p()

    # A board

    def _of_boards(self, boards: _Boards) -> Tensor:
        phases = torch.arange(len(PHASES), device=boards.phase.device)
        decision = (boards.phase[:, None] == phases).float()
        ours = boards.planes[:, Plane.OWN_ARM : Plane.ENEMY].float()
        parts = self._counts(boards, ours), self._contacts(boards, ours), _times(boards)
        return torch.cat([decision, *parts], 1)

    def _counts(self, boards: _Boards, ours: Tensor) -> Tensor:
        count, posts = boards.codes.shape
        sectors = posts // (5 * board.ROWS)
        ones = ours.new_ones(()).expand(count, posts)
        tallies = ours.new_zeros(count, CODES).scatter_add_(1, boards.codes, ones) @ self.tallies
        lead = (tallies[:, :1] - tallies[:, 1:2]) / 8
        by_arm = ours.sum(2) / (8 * sectors)
        fewest = by_arm.amin(1, keepdim=True)
        most = by_arm.amax(1, keepdim=True)
        return torch.cat([(tallies / sectors).log1p() / 2, lead, fewest, most], 1)

    def _contacts(self, boards: _Boards, ours: Tensor) -> Tensor:
        """How near our pieces, and our revealed ones, are to the enemies of each relative arm."""
        enemies = boards.presence[:, :, ARMS:].transpose(0, 1)
        by_pair = torch.cat([ours, boards.exposed.float()], 1) @ enemies
        by_relation = by_pair.view(-1, 2, ARMS * (ARMS + 1)) @ self.relative_arms
        return by_relation.flatten(1).log1p() / 2


def _traces(boards: _Boards, places: _Places) -> Tensor:
    """(places, _TRACES): an enemy's last victim, its side's last target, and our last source."""
    planes = [
        boards.planes[:, each] for each in (Plane.VICTIM_KIND, Plane.TARGET + 1, Plane.SOURCE)
    ]
    found = torch.stack(planes, 2).flatten(0, 1).index_select(0, places.number).float()
    return torch.cat([found[:, :1] / 8, found[:, 1:].clamp(max=1)], 1)


def _times(boards: _Boards) -> Tensor:
    """(n, _TIMES): the idle clocks, and whose turn and which round comes next."""
    clocks = boards.planes[:, Plane.CLOCK : Plane.CLOCK + 2, 0].float()
    urgency = 1 / clocks.clamp(min=1)
    ours_ends_first = (clocks[:, :1] <= clocks[:, 1:]).float()
    turn = boards.planes[:, Plane.MY_MOVE : Plane.CLOCK, 0].float()
    return torch.cat([clocks.clamp(max=20) / 10, urgency, ours_ends_first, turn], 1)


def _groups_by_arm() -> Array:
    """[the mover's arm]: the groups in an order that begins with that arm."""
    turned = (np.arange(-1, ARMS)[:, None] + np.arange(ARMS)) % ARMS
    unknown = np.full((ARMS + 1, 1), 2 * ARMS)
    return np.concatenate([turned, ARMS + turned, unknown], 1)


def _relative_arms() -> Array:
    """[our arm x the enemy's or unknown, relation]: 1 where the pair has that relation."""
    ours, theirs = np.divmod(np.arange(ARMS * (ARMS + 1)), ARMS + 1)
    relation = np.where(theirs == ARMS, ARMS, (theirs - ours) % ARMS)
    return np.eye(ARMS + 1, dtype=np.float32)[relation]
