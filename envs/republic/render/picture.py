"""A view of Republic as a picture: the pyramid, the players, the possible Kings and the hand."""

from collections.abc import Sequence

from hiddenranks.envs.parts.base import View
from hiddenranks.envs.render.canvas import Canvas, Colour, Point
from hiddenranks.envs.republic.cards import OFFICES, ORDINARY, card_name
from hiddenranks.envs.republic.text import describing

_FELT, _SHADE, _CHALK, _FAINT = (24, 84, 66), (17, 64, 51), (238, 240, 228), (140, 176, 160)
_CARD, _BLACK, _RED, _GOLD = (252, 250, 243), (28, 28, 34), (196, 36, 44), (246, 196, 84)
_JOKER = (112, 64, 168)
_BALLOTS = {None: "", "support": "voted for", "oppose": "voted against"}


def draw(view: View) -> Canvas:
    canvas, seat = Canvas(960, 640, _FELT), view["seat"]
    who = "the referee" if seat is None else f"player_{seat}"
    canvas.text(describing.status(view), (16, 20), 16, _CHALK, "midleft")
    facts = f"As {who} sees it.  {view['cards_left']} cards to draw."
    canvas.text(facts, (944, 20), 12, _FAINT, "midright")
    for row, cards in enumerate(view["board"]):
        y = 74 + 68 * row
        canvas.box((330, y), (632, 64), _SHADE, 8)
        canvas.text(OFFICES[row], (26, y - 9), 15, _CHALK, "midleft")
        canvas.text(f"pays {view['pay'][row]}", (26, y + 11), 12, _GOLD, "midleft")
        _fan(canvas, cards, (368, y), 540, 56, view["new_card"])
    canvas.text("Dismissed", (26, 478), 12, _FAINT, "midleft")
    _fan(canvas, view["dismissed"], (368, 478), 540, 42)
    if view["phase"] not in ("appoint", "over"):
        money = f"Bonus {view['pay'][view['new_row']]}, unpaid fine {view['fine']}"
        canvas.text(money, (330, 518), 14, _GOLD)
    if seat is not None:
        canvas.text("Your hand", (26, 582), 14, _CHALK, "midleft")
        _fan(canvas, view["hands"][seat], (368, 582), 540, 92)
    _players(canvas, view)
    _kings(canvas, view["kings"])
    return canvas


def _players(canvas: Canvas, view: View) -> None:
    for seat, chips in enumerate(view["chips"]):
        y, out = 78 + 76 * seat, view["out"][seat]
        canvas.box((802, y), (288, 72), _SHADE, 8)
        if seat == view["asked"] or seat in view["winners"]:
            canvas.box((802, y), (288, 72), _GOLD, 8, 2)
        canvas.text(f"player_{seat}", (670, y - 20), 14, _FAINT if out else _CHALK, "midleft")
        canvas.disc((679, y + 2), 8, _FAINT if out else _GOLD)
        canvas.disc((679, y + 2), 5, _SHADE, 1)
        canvas.text("out" if out else str(chips), (693, y + 3), 17, _GOLD, "midleft")
        canvas.text(_BALLOTS[view["ballots"][seat]], (670, y + 23), 11, _FAINT, "midleft")
        if view["seat"] is None:
            _fan(canvas, view["hands"][seat], (848, y), 180, 50)


def _kings(canvas: Canvas, kings: Sequence[int] | None) -> None:
    canvas.box((802, 566), (288, 128), _SHADE, 8)
    if kings is None:
        canvas.text("No referee: judge the court yourself", (802, 566), 13, _FAINT)
        return
    canvas.text(f"Possible Kings: {len(kings)}", (670, 518), 13, _CHALK, "midleft")
    for card in range(ORDINARY):
        suit, value = divmod(card, 13)
        at, possible = (694 + 19.6 * value, 544 + 23 * suit), card in kings
        canvas.box(at, (18, 21), _CARD if possible else _FELT, 3)
        canvas.text(card_name(card)[:-1], at, 11, _ink(card) if possible else _SHADE)
    for suit in range(4):
        _suit(
            canvas, (673, 544 + 23 * suit), suit, 6, (255, 138, 138) if suit in (1, 2) else _CHALK
        )


def _fan(
    canvas: Canvas, cards: Sequence[int], at: Point, room: int, height: int, new: int | None = None
) -> None:
    """Centred, and overlapping if they must. Each card's corner stays in sight."""
    width = 0.72 * height
    gap = min(width + 4, (room - width) / max(len(cards) - 1, 1))
    for index, card in enumerate(cards):
        x, y = at[0] + gap * (index - (len(cards) - 1) / 2), at[1]
        canvas.box((x, y), (width, height), _CARD, height / 12)
        edge = (_GOLD, 3) if card == new else (_FAINT, 1)
        canvas.box((x, y), (width, height), edge[0], height / 12, edge[1])
        corner, size = (
            x - width * (0.23 if gap < width else 0),
            height * (0.25 if gap < width else 0.33),
        )
        if card >= ORDINARY:
            canvas.text("Jo", (corner, y - 0.2 * height), round(size), _JOKER)
            canvas.disc((corner, y + 0.17 * height), 0.45 * size, _JOKER, 2)
        else:
            canvas.text(card_name(card)[:-1], (corner, y - 0.2 * height), round(size), _ink(card))
            _suit(canvas, (corner, y + 0.17 * height), card // 13, 0.52 * size, _ink(card))


def _ink(card: int) -> Colour:
    return _RED if card // 13 in (1, 2) else _BLACK


def _suit(canvas: Canvas, at: Point, suit: int, size: float, colour: Colour) -> None:
    """Drawn, since pygame's own font has no suits."""

    def point(x: float, y: float) -> Point:
        return at[0] + size * x, at[1] + size * y

    if suit == 2:
        canvas.shape([point(0, -1.05), point(0.8, 0), point(0, 1.05), point(-0.8, 0)], colour)
    elif suit == 3:
        for lobe in ((0, -0.52), (-0.52, 0.2), (0.52, 0.2), (0, 0)):
            canvas.disc(point(*lobe), 0.45 * size, colour)
    else:
        down, lift = (1, 0.0) if suit == 1 else (-1, -0.15)
        for side in (-1, 1):
            canvas.disc(point(0.45 * side, lift - 0.4 * down), 0.5 * size, colour)
        tips = (-0.86, -0.15), (0, -0.4), (0.86, -0.15), (0, 0.95)
        canvas.shape([point(x, lift + y * down) for x, y in tips], colour)
    if suit in (0, 3):
        canvas.shape([point(0, 0.1), point(0.33, 1.05), point(-0.33, 1.05)], colour)
