"""A view in one of the render modes: as text, as pixels or in a window."""

import base64
import html
import io
from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, one_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import View

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


def as_html(game: Game, view: View) -> str:
    """For a notebook: its picture, with its text for those who cannot see that."""
    from PIL import Image

    Image.fromarray(game.picture(view)).save(png := io.BytesIO(), "png")
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img style="max-width:100%" alt="{html.escape(game.describe(view))}" src="{source}">'


class Screen:
    def __init__(self, mode: object) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        self._window: Any = None
        self._clock: Any = None
        self._dismissed = False  # by the person watching

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, (self.mode,)  # A copy opens its own window.

    def show(self, game: Game, view: View) -> Any:
        if self.mode == "ansi":
            return game.describe(view)
        if self.mode == "rgb_array":
            return game.picture(view)
        if not self._dismissed:
            self._display(game.name, game.picture(view))
        return None

    def _display(self, title: str, pixels: Array) -> None:
        from hiddenranks.envs.render.canvas import pygame

        frame = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        if self._window is None:
            try:
                pygame.display.init()
                self._window = pygame.Window(f"hiddenranks: {title}", frame.get_size())
            except pygame.error as error:
                raise InputError(f'no window can open ({error}); try "rgb_array"') from None
            self._clock = pygame.time.Clock()
        self._window.get_surface().blit(frame, (0, 0))
        self._window.flip()
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window == self._window:
                self._dismissed = True
        self._clock.tick(RENDER_FPS)
        if self._dismissed:
            self.close()

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None
