"""Distances on a board of one width, as matrix products over a whole batch."""

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.relational import codes
from hiddenranks.envs.junqi import board

STRAIGHT = 4  # the first of `board.DIRECTIONS`
GROUND_FACTS = 4
_FADING = 0.7  # of a piece's presence, with each post of distance


def add_tables(module: nn.Module, **tables: Array) -> None:
    """As buffers that follow it to a device, and that its weights files leave out."""
    for name, table in tables.items():
        module.register_buffer(name, torch.tensor(table), persistent=False)


class Geometry(nn.Module):
    """The tables of one board, whose number is its place in `board.SECTORS`."""

    terrain_codes: Tensor  # (posts,)
    reach: Tensor  # (posts, directions): how many posts a move can go on an empty board
    steps: Tensor  # (directions,): from a post's number to the next's
    ground: Tensor  # (posts, GROUND_FACTS)
    fade_across: Tensor
    fade_down: Tensor
    look_across: Tensor
    look_down: Tensor

    def __init__(self, number: int) -> None:
        super().__init__()
        columns = 5 * board.SECTORS[number]
        posts = board.ROWS * columns
        row, column = np.divmod(np.arange(posts), columns)
        ends = board.RAIL_ENDS[number, :posts]
        by_rail = abs(row[ends] - row[:, None]) + abs(column[ends] - column[:, None])
        reach = (board.UNLINKED[number, :, :posts].T == 0).astype(np.int64)
        reach[:, :STRAIGHT] = np.maximum(reach[:, :STRAIGHT], by_rail)
        terrain = board.TERRAIN[number, :posts].astype(np.int64)
        from_front = abs(row - (board.ROWS - 1) / 2)
        ground = [row / 6 - 1, from_front / 3 - 1, terrain == board.RAILWAY, column % 5 == 2]
        add_tables(
            self,
            terrain_codes=codes.PER_TERRAIN * terrain,
            reach=np.ascontiguousarray(reach),
            steps=board.STEPS[number].astype(np.int64),
            ground=np.stack(ground, 1, dtype=np.float32),
            fade_across=_FADING ** abs(_gaps(columns)),
            fade_down=_FADING ** abs(_gaps(board.ROWS)),
            look_across=_lookouts(columns),
            look_down=_lookouts(board.ROWS),
        )

    def first_pieces(self, occupied: Tensor, places: Tensor) -> Tensor:
        """(places, STRAIGHT): how far the first piece is in each direction, or 0 if none is.

        Args:
            occupied: (n, posts), of 0 and 1.
            places: Indices into `occupied`, flattened.
        """
        occupied = occupied.view(occupied.shape[0], board.ROWS, -1)
        count, rows, columns = occupied.shape
        across = (occupied @ self.look_across).view(-1, 2)
        down = occupied.transpose(1, 2).reshape(-1, rows) @ self.look_down
        down = down.view(count, columns, rows, 2).transpose(1, 2).reshape(-1, 2)
        seen = torch.cat([down.index_select(0, places), across.index_select(0, places)], 1)
        # The nearest piece outweighs all beyond it, so a logarithm finds it.
        distances = (0.7 - (seen + 1e-30).log2()) / 2
        return distances.long() * (seen > 0)

    def presence(self, groups: Tensor) -> Tensor:
        """(posts, n, groups): the pieces in (n, groups, posts), each fading with its distance."""
        count, num_groups, posts = groups.shape
        by_row = groups.reshape(-1, posts).T.contiguous().float().view(board.ROWS, -1)
        faded = (self.fade_down @ by_row).view(board.ROWS, len(self.fade_across), -1)
        return (self.fade_across @ faded).view(posts, count, num_groups)


def _gaps(length: int) -> Array:
    along = np.arange(length, dtype=np.float32)
    return along[:, None] - along


def _lookouts(length: int) -> Array:
    """A line's pieces times this are sums of 4 ** -distance, backward and forward of each post."""
    gaps = np.stack([-_gaps(length), _gaps(length)], 2).reshape(length, -1)
    return np.where(gaps > 0, 4**-gaps, 0)
