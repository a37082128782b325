"""A finished game, a moment at a time, as one seat or the referee saw it."""

from pathlib import Path

import numpy as np

from hiddenranks._common import files
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, whole
from hiddenranks._play import story
from hiddenranks.envs.game import Game, View
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.render.screen import picture

_MOST_PICTURES = 3000
_PICTURE_MS, _LAST_PICTURE_MS = 500, 3000


class Review:
    """It keeps where each moment lies, and replays to get there: views are large."""

    def __init__(self, record: GameRecord, seat: int | None) -> None:
        self.record, self._seat = record, seat
        env = record.env(0)
        self.game: Game = env._game
        self._opening, self._stops = env._states.copy(), list[int]()
        self.lines: list[list[story.Words]] = []
        self.clock: list[int] = []  # the same for every viewer, to find one moment in another's
        view = None
        for played, action in enumerate([*record.actions, None]):
            if action is None and record.forfeit:
                view = self._note(view, env._states, played)
                env._resign()
                played += 1
            view = self._note(view, env._states, played)
            if action is not None:
                env.step(action)

    def _note(self, before: View | None, states: Array, played: int) -> View | None:
        if not states[0].public.ending and self.game.unseen(states[0], self._seat):
            return before
        view = self.game.view_from(states[0], self._seat)
        halfway = (view.get("choice") or {}).get("phase") in ("move", "place")
        if halfway and not view["ending"]:
            return before
        self.lines.append(story.tell(before, view) if before else [])
        self.clock.append(view.get("moves", len(self._stops)))
        self._stops.append(played)
        return view

    def __len__(self) -> int:
        return len(self._stops)

    def view(self, index: int) -> View:
        played = self._stops[whole("the moment", index, 0, len(self) - 1)]
        # One past the last action is a forfeit, which is what an illegal action does.
        actions = np.array([*self.record.actions, -1][:played], np.int64)
        states = self._opening.copy()
        self.game.loops.play(states, np.zeros_like(actions), actions)
        return self.game.view_from(states[0], self._seat)

    def save_gif(self, path: Path) -> None:
        """Frame by frame and only what changed, since Pillow would hold them all in memory."""
        from PIL import GifImagePlugin, Image, ImageChops

        if len(self) > _MOST_PICTURES:
            raise InputError(f"a GIF holds at most {_MOST_PICTURES:,} pictures, not {len(self):,}")
        samples = [picture(self.view(at)) for at in (0, len(self) // 2, len(self) - 1)]
        palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
        with files.replacing(path) as file:
            before = None
            for index in range(len(self)):
                image = Image.fromarray(picture(self.view(index)))
                area = (0, 0, *image.size)
                if before is not None:
                    area = ImageChops.difference(image, before).getbbox() or (0, 0, 1, 1)
                part = image.crop(area).quantize(palette=palette, dither=Image.Dither.NONE)
                if before is None:
                    file.writelines(GifImagePlugin.getheader(part, None, {"loop": 0})[0])
                wait = _PICTURE_MS if index < len(self) - 1 else _LAST_PICTURE_MS
                file.writelines(GifImagePlugin.getdata(part, area[:2], duration=wait, disposal=1))
                before = image
            file.write(b";")
