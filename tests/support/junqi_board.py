"""Junqi positions in the game's own words. A place is (row, column) as red sees the board."""

from playing import legal, started

TO_BOMB, TO_MINE, TO_MOBILE_FLAG, DECLINE = range(4)
RED_FRONT, BLUE_FRONT = (6, 0), (5, 0)

# Unless a test replaces them: a flag each, and an engineer each that can move to and fro.
_SPARE = {(11, 1): "red rock flag", (0, 1): "blue rock flag"}
_WALKERS = {"red": ((11, 4), (10, 4)), "blue": ((0, 4), (1, 4))}


class Board:
    def __init__(self, pieces, round=1, to_move="red", spare=True, **rules):
        self.width = 5 * rules.get("arms", 3) * rules.get("copies", 1)
        self.posts = 12 * self.width
        if spare:
            walkers = {places[0]: f"{side} rock engineer" for side, places in _WALKERS.items()}
            pieces = _SPARE | walkers | pieces
        self.position = {
            "pieces": [
                {"post": row * self.width + column}
                | dict(zip(("side", "arm", "kind"), piece.split(), strict=True))
                for (row, column), piece in pieces.items()
                if piece
            ],
            "round": round,
            "to_move": to_move,
        }
        self.env = started("junqi", options={"position": self.position}, **rules)

    @property
    def side(self):
        return {"player_0": "red", "player_1": "blue"}[self.env.agent_selection]

    def _turned(self, post):
        return post if self.side == "red" else self.posts - 1 - post

    def point(self, *places):
        for row, column in places:
            self.env.step(self._turned(row * self.width + column))
        return self

    def all_revealed(self):
        """The starting position again, with every piece's arm known to both sides."""
        pieces = [piece | {"revealed": True} for piece in self.position["pieces"]]
        self.env.reset(options={"position": self.position | {"pieces": pieces}})
        return self

    def attack(self):
        return self.point(RED_FRONT, BLUE_FRONT)

    def choose(self, option):
        self.env.step(self.posts + option)
        return self

    def wait(self, moves=1):
        for _ in range(moves):
            there, back = _WALKERS[self.side]
            self.point(*((there, back) if self[there] else (back, there)))
        return self

    def places(self):
        return {divmod(self._turned(a), self.width) for a in legal(self.env) if a < self.posts}

    def options(self):
        return {action - self.posts for action in legal(self.env) if action >= self.posts}

    def piece(self, place):
        post = place[0] * self.width + place[1]
        return next((each for each in self.env.snapshot()["pieces"] if each["post"] == post), None)

    def __getitem__(self, place):
        piece = self.piece(place)
        return piece and f"{piece['side']} {piece['arm']} {piece['kind']}"

    @property
    def phase(self):
        return self.env.snapshot()["phase"]

    @property
    def result(self):
        return self.env.snapshot()["ending"], list(self.env.rewards.values())


def duel(attacker, defender, others=(), **settings):
    """Red's piece faces blue's, with red to attack."""
    pieces = {RED_FRONT: f"red {attacker}", BLUE_FRONT: f"blue {defender}", **dict(others)}
    return Board(pieces, **settings)
