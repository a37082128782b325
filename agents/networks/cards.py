"""`cards`: a set network on Republic's planes, in which cards pass messages to their kin.

An office depends only on how a card's suit and rank stand to the King's (R2). So each card hears
separately from the cards in each such relation to it, and all cards share the same weights.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

CARDS = 54
OFFICES = 6
ANSWERS = 6
BY_CARD = 12  # The planes begin with this many rows that have an entry for each card.
RELATIONS = 6
MESSAGE = 8


def _relations() -> Tensor:
    """(relation, listener, speaker). The last relation joins all cards, jokers too."""
    card = torch.arange(CARDS)
    suit = card[:, None] // 13 == card // 13
    gap = (card[:, None] - card) % 13
    rank = gap == 0
    near = (gap == 1) | (gap == 12)
    ordinary = (card[:, None] < 52) & (card < 52)
    kin = [suit & near, ~suit & rank, ~suit & near, suit & ~rank & ~near, ~suit & ~rank & ~near]
    joined = torch.stack([*(each & ordinary for each in kin), torch.ones_like(suit)]).float()
    return joined / joined.sum(2, keepdim=True).clamp(min=1).sqrt()


class _Round(nn.Module):
    relations: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("relations", _relations(), persistent=False)
        self.norm = nn.LayerNorm(width)
        self.own = nn.Linear(width, width)
        self.out = nn.Linear(width, width)
        self.speak = nn.Linear(width, RELATIONS * MESSAGE, bias=False)
        self.listen = nn.Linear(RELATIONS * MESSAGE, width, bias=False)

    def forward(self, cards: Tensor) -> Any:
        """(cards, games, width)."""
        normed = self.norm(cards)
        said = self.speak(normed).view(CARDS, -1, RELATIONS, MESSAGE).permute(2, 0, 1, 3)
        heard = (self.relations @ said.flatten(2)).view(RELATIONS, CARDS, -1, MESSAGE)
        heard = self.listen(heard.permute(1, 2, 0, 3).flatten(2))
        return cards + self.out((self.own(normed) + heard).relu())


class Cards(nn.Module):
    observation = "planes"

    def __init__(self, observation_space: Any, action_space: Any, width: int = 32, depth: int = 2):
        super().__init__()
        if len(shape := observation_space["observation"].shape) != 1 or shape[0] < BY_CARD * CARDS:
            raise ValueError("it needs Republic's cards")
        self.card = nn.Linear(BY_CARD + OFFICES + 2, width)
        self.table = nn.Sequential(
            nn.Linear(shape[0] - BY_CARD * CARDS, 64), nn.ReLU(), nn.Linear(64, width)
        )
        self.rounds = nn.Sequential(*(_Round(width) for _ in range(depth)))
        self.card_head = nn.Linear(width, OFFICES + 1)
        self.table_head = nn.Sequential(
            nn.Linear(2 * width, 64), nn.ReLU(), nn.Linear(64, ANSWERS + 1)
        )

    def forward(self, observation: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        seen = observation["observation"].float().log1p()
        legal = observation["action_mask"].float()
        dismissible = legal[:, CARDS * OFFICES : -ANSWERS, None]
        facts = [
            seen[:, : BY_CARD * CARDS].reshape(-1, BY_CARD, CARDS).transpose(1, 2),
            legal[:, : CARDS * OFFICES].reshape(-1, CARDS, OFFICES),
            dismissible,
            (torch.arange(CARDS, device=seen.device) >= 52)[:, None].expand_as(
                dismissible
            ),  # joker
        ]
        table = self.table(seen[:, BY_CARD * CARDS :])
        cards = self.rounds((self.card(torch.cat(facts, 2).transpose(0, 1)) + table).relu())
        by_card = self.card_head(cards).transpose(0, 1)
        rest = self.table_head(torch.cat([cards.mean(0), table], 1))
        logits = [by_card[..., :OFFICES].flatten(1), by_card[..., OFFICES], rest[:, :ANSWERS]]
        return torch.cat(logits, 1), rest[:, ANSWERS]
