"""A review as an animated picture."""

from pathlib import Path

import numpy as np

from hiddenranks._common import outputs
from hiddenranks._common.errors import InputError
from hiddenranks._play.review import Review

_MOST_PICTURES = 3000
_PICTURE_MS = 500
_LAST_PICTURE_MS = 3000
_COMMENT = b"A game from hiddenranks replay"


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _COMMENT in file.read(1024)  # It follows the palette.


def save_gif(review: Review, path: Path) -> None:
    """Write it frame by frame, and only what changed: Pillow would hold them all in memory."""
    from PIL import GifImagePlugin, Image, ImageChops

    if review.is_longer_than(_MOST_PICTURES):
        raise InputError(
            f"a GIF holds at most {_MOST_PICTURES:,} pictures, and this game of "
            f"{len(review.record.actions):,} decisions has more"
        )
    last = len(review) - 1
    samples = [review.game.picture(review.view(index)) for index in (0, len(review) // 2, last)]
    palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.MAXCOVERAGE)
    with outputs.writing(path, outputs.Kind("a GIF that replay wrote", _is_ours)) as file:
        before = None
        for index in range(len(review)):
            image = Image.fromarray(review.game.picture(review.view(index)))
            area = (0, 0, *image.size)
            if before is not None:
                area = ImageChops.difference(image, before).getbbox() or (0, 0, 1, 1)
            part = image.crop(area).quantize(palette=palette, dither=Image.Dither.NONE)
            if before is None:
                about = {"loop": 0, "comment": _COMMENT}
                file.writelines(GifImagePlugin.getheader(part, None, about)[0])
            wait = _PICTURE_MS if index < last else _LAST_PICTURE_MS
            file.writelines(GifImagePlugin.getdata(part, area[:2], duration=wait, disposal=1))
            before = image
        file.write(b";")  # the trailer that ends a GIF
