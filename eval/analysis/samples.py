"""Which recorded games are independent evidence."""

import collections
import hashlib
import json
from collections.abc import Hashable

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.envs.starts import label_of
from hiddenranks.eval.dealing import start_tells_deal, undealt_start
from hiddenranks.eval.stats.replays import Replays


class Samples:
    """It is shown each record in turn, and numbers their deals from 0."""

    def __init__(self) -> None:
        self._ids: dict[bytes, set[str | None]] = {}  # that each content has been shown under
        self._numbers: dict[Hashable, int] = {}
        self._replays = Replays()
        self._undealt: dict[Hashable, set[int]] = collections.defaultdict(set)  # by table

    def number(self, record: GameRecord) -> int | None:
        """Of the record's deal, or None if this very game has been shown before."""
        game = game_of(record.game, record.rules)
        content = _content(record)
        if self._is_repeat(record.id, content, game.small):
            return None

        deal: Hashable = record.deal
        if deal is None:
            deal = label_of(record.start) if start_tells_deal(game) else len(self._numbers)
        if record.start != undealt_start(game):
            return self._numbers.setdefault(deal, len(self._numbers))
        # Nothing was dealt, so there is nothing that other tables share.
        table = json.dumps(record.rules), *sorted(record.agents)
        number = self._numbers.setdefault((deal, table), len(self._numbers))
        self._replays.add(table, tuple(record.agents), content)
        self._undealt[table].add(number)
        return number

    def _is_repeat(self, game_id: str | None, content: bytes, small: bool) -> bool:
        """Small games are often equal by chance, so there only an id can show a repeat."""
        ids = self._ids.setdefault(content, set())
        if small:
            repeat = game_id is not None and game_id in ids
        else:
            repeat = bool(ids) and (game_id is None or not ids.isdisjoint([game_id, None]))
        ids.add(game_id)
        return repeat

    def merged(self) -> Array:
        """For each deal, the first that it replays, or else itself."""
        firsts = np.arange(len(self._numbers))
        for table in self._replays.tables():
            firsts[list(self._undealt[table])] = min(self._undealt[table])
        return firsts


def _content(record: GameRecord) -> bytes:
    facts = [record.rules, record.start, record.agents, record.actions, record.forfeit]
    return hashlib.blake2b(json.dumps(facts, default=int).encode(), digest_size=8).digest()
