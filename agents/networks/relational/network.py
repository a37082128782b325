"""A network on Junqi's planes that scores a post by the pieces around it.

Three things make it learn quickly. It computes only at the legal posts, a tenth of the board. It
sees each neighbour's arm relative to the mover's, so one lesson serves all three arms. And it
looks along the railways, where a convolution would need a layer for each post.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from hiddenranks.agents.networks.relational.facts import BOARD_FACTS, POST_FACTS, Facts


class Relational(nn.Module):
    observation = "planes"
    any_size = True
    pass_size = 512  # Its many small operations cost little more for many games than for one.

    def __init__(self, observation_space: Any, action_space: Any, width: int = 64) -> None:
        super().__init__()
        if len(shape := observation_space["observation"].shape) != 3:
            raise ValueError("it needs a board, as in Junqi")
        _, rows, columns = shape
        answers = int(action_space.n) - rows * columns  # the actions that name no post
        self.facts = Facts()
        self.summary = nn.Sequential(nn.Linear(BOARD_FACTS, width), nn.ReLU())
        self.context = nn.Linear(width, width)
        self.post = nn.Linear(POST_FACTS, width, bias=False)
        self.score = nn.Sequential(
            nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1)
        )
        self.whole = nn.Sequential(
            nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, answers + 1)
        )
        nn.init.normal_(self.post.weight, std=0.2)  # Few of its inputs are set at a time.

    def forward(self, observation: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        planes = observation["observation"]
        count, _, rows, columns = planes.shape
        legal = observation["action_mask"][:, : rows * columns].flatten()
        if torch.compiler.is_compiling():  # An exported graph's shapes cannot depend on a mask.
            places = torch.arange(legal.shape[0], device=legal.device)
        else:
            places = legal.nonzero().squeeze(1)
        game = places // (rows * columns)
        board_facts, post_facts = self.facts(planes, places)

        summary = self.summary(board_facts)
        posts = (self.post(post_facts) + self.context(summary).index_select(0, game)).relu()
        scores = self.score(posts).squeeze(1)
        logits = scores.new_zeros(legal.shape).index_add(0, places, scores).view(count, -1)

        # The value hears from every legal post, since threats and chances show there first.
        if torch.compiler.is_compiling():
            posts = posts * legal[:, None]
        heard = torch.zeros_like(summary).index_add(0, game, posts) / 16
        whole = self.whole(torch.cat([summary, heard], 1))
        return torch.cat([logits, whole[:, :-1]], 1), whole[:, -1]
