"""Drawing with pygame, at twice the size and then scaled down, so that edges come out smooth."""

import contextlib
import functools
import io
import math
from collections.abc import Sequence

import numpy as np

from hiddenranks._common.arrays import Array

with contextlib.redirect_stdout(io.StringIO()):  # Its greeting would spoil a command's output.
    import pygame

__all__ = ["Canvas", "Colour", "Point", "pygame", "regular"]

Colour = tuple[int, int, int]
Point = tuple[float, float]

_SCALE = 2


@functools.lru_cache(4096)
def _lettering(text: str, size: int, colour: Colour) -> pygame.Surface:
    pygame.font.init()  # The program around us may have called `pygame.quit` since.
    return pygame.font.Font(None, round(1.4 * size * _SCALE)).render(text, True, colour)


def regular(centre: Point, radius: float, sides: int, turn: float = 0.0) -> list[Point]:
    """A polygon with a corner at the top, turned by a share of one side."""
    angles = (math.tau * (corner + turn) / sides for corner in range(sides))
    return [(centre[0] + radius * math.sin(at), centre[1] - radius * math.cos(at)) for at in angles]


class Canvas:
    def __init__(self, width: int, height: int, background: Colour) -> None:
        self.width, self.height = width, height
        self._surface = pygame.Surface((_SCALE * width, _SCALE * height), depth=32)
        self._surface.fill(background)

    def copy(self) -> "Canvas":
        twin = Canvas(self.width, self.height, (0, 0, 0))
        twin._surface.blit(self._surface, (0, 0))
        return twin

    def box(
        self, centre: Point, size: Point, colour: Colour, corner: float = 0, edge: float = 0
    ) -> None:
        """Filled, or with `edge` an outline."""
        area = pygame.Rect(0, 0, *_scaled(size))
        area.center = _scaled(centre)
        pygame.draw.rect(self._surface, colour, area, *_scaled((edge, corner)))

    def disc(self, centre: Point, radius: float, colour: Colour, edge: float = 0) -> None:
        pygame.draw.circle(self._surface, colour, _scaled(centre), *_scaled((radius, edge)))

    def shape(self, corners: Sequence[Point], colour: Colour) -> None:
        pygame.draw.polygon(self._surface, colour, [_scaled(each) for each in corners])

    def line(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        pygame.draw.line(self._surface, colour, _scaled(start), _scaled(end), round(_SCALE * width))

    def text(self, text: str, at: Point, size: int, colour: Colour, side: str = "center") -> None:
        """`at` is its centre, or with `side` its "midleft" or "midright"."""
        image = _lettering(text, size, colour)
        self._surface.blit(image, image.get_rect(**{side: _scaled(at)}))

    def pixels(self) -> Array:
        small = pygame.transform.smoothscale(self._surface, (self.width, self.height))
        data = bytearray(pygame.image.tobytes(small, "RGB"))
        return np.frombuffer(data, np.uint8).reshape(self.height, self.width, 3)


def _scaled(pair: Point) -> tuple[int, int]:
    return round(_SCALE * pair[0]), round(_SCALE * pair[1])
