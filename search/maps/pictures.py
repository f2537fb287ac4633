"""Maps as pictures: bare, as figures that explain themselves, on one sheet, and as an animation."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from flyexpress.imaging.frames import SMALL_SIZE, Frame
from flyexpress.imaging.pictures import SILHOUETTE_COLOUR
from flyexpress.imaging.silhouette import silhouette

SIZE = (640, 256)
TILE_SIZE = (320, 128)
# Viridis grows evenly lighter, so it reads the same in any colour vision and in grey print.
COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS).reshape(-1, 3)[:, ::-1]
OUTLINE_BLUR = 2.5  # pixels of the 80×32 map
GREYS = 32  # of an animation's 256 colours, for its text and edges
MARGIN, LINE = 16, 20
SCALE_SIZE = (200, 12)
SOFT = "#555555"


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    shares: NDArray[np.float32] | None  # (32, 80), of the genes; None when there is no image
    top: float  # the share that takes the last colour
    embryo: Frame  # lends its outline


def map_picture(panel: Panel, size: tuple[int, int] = SIZE) -> Image.Image:
    opacity = outline(panel.embryo, size)
    picture = Image.new("RGB", size, "white")
    if panel.shares is None:
        picture.paste(SILHOUETTE_COLOUR, mask=opacity)
    else:
        steps = cv2.resize(panel.shares * np.float32(255 / panel.top), size, interpolation=cv2.INTER_CUBIC)
        coloured = Image.fromarray((steps + 0.5).clip(0, 255).astype(np.uint8))
        coloured.putpalette(COLOURS.tobytes())
        picture.paste(coloured.convert("RGB"), mask=opacity)
    return picture


def outline(embryo: Frame, size: tuple[int, int]) -> Image.Image:
    """The embryo's silhouette as an opacity, without the bumps that averaging leaves on it."""
    body = cv2.resize(silhouette(embryo).astype(np.float32), SMALL_SIZE, interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(np.pad(body, 1), (0, 0), OUTLINE_BLUR, borderType=cv2.BORDER_CONSTANT)
    steepness = 255 * 2 * OUTLINE_BLUR * size[0] / SMALL_SIZE[0]  # an edge one pixel wide
    edge = Image.fromarray((smooth - 0.52) * steepness + 128)
    return edge.resize(size, Image.Resampling.BILINEAR, (1, 1, edge.width - 1, edge.height - 1)).convert("L")


def scale_picture() -> Image.Image:
    return Image.fromarray(COLOURS[None])


def figure(panel: Panel, note: str) -> Image.Image:
    """One map under its title, with its colour scale and a note on what it is made of."""
    lines = textwrap.wrap(note, 95, max_lines=4)
    below = MARGIN + 2 * LINE + SIZE[1] + MARGIN // 2
    picture = Image.new("RGB", (SIZE[0] + 2 * MARGIN, below + (len(lines) + 1) * LINE + MARGIN), "white")
    picture.paste(map_picture(panel), (MARGIN, MARGIN + 2 * LINE))
    pen = ImageDraw.Draw(picture)
    pen.text((MARGIN, MARGIN), panel.title, "black", _font(22))
    pen.text((picture.width - MARGIN, MARGIN + 6), panel.caption, "black", _font(15), "ra")
    picture.paste(_legend(f"{panel.top:.0%} of the genes, or more", tuple(lines), SIZE[0]), (MARGIN, below))
    return picture


def sheet(panels: Sequence[Panel], note: str, columns: int) -> Image.Image:
    """All the maps of a level, in reading order."""
    width, height = TILE_SIZE[0] + MARGIN, TILE_SIZE[1] + 2 * LINE + MARGIN
    shared = len({panel.top for panel in panels}) == 1
    end = f"{panels[0].top:.0%} of the genes, or more" if shared else "the share that each map states"
    legend = _legend(end, tuple(textwrap.wrap(note, 45 * columns, max_lines=4)), columns * width - MARGIN)
    below = -(-len(panels) // columns) * height + MARGIN
    picture = Image.new("RGB", (columns * width + MARGIN, below + legend.height + MARGIN), "white")
    pen = ImageDraw.Draw(picture)
    for index, panel in enumerate(panels):
        left, top = index % columns * width + MARGIN, index // columns * height + MARGIN
        pen.text(
            (left, top), panel.title if shared else f"{panel.title}: to {panel.top:.0%}", "black", _font(15)
        )
        pen.text((left, top + LINE), panel.caption, SOFT, _font(13))
        picture.paste(map_picture(panel, TILE_SIZE), (left, top + 2 * LINE))
    picture.paste(legend, (MARGIN, below))
    return picture


def animation(panels: Sequence[Panel], note: str, milliseconds: int) -> bytes:
    """A GIF, which slides and browsers play without a codec. One palette keeps it from flickering."""
    colours = COLOURS[np.linspace(0, 255, 256 - GREYS).round().astype(int)]
    greys = np.linspace(0, 255, GREYS).round().astype(np.uint8).repeat(3)
    palette = Image.new("P", (1, 1))
    palette.putpalette(greys[::-1].tobytes() + colours.tobytes())
    first, *rest = (
        figure(panel, note).quantize(palette=palette, dither=Image.Dither.NONE) for panel in panels
    )
    encoded = io.BytesIO()
    first.save(
        encoded, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0, optimize=False
    )
    return encoded.getvalue()


@lru_cache(maxsize=4)  # setting type takes longer than drawing a map, and an animation repeats it
def _legend(end: str, lines: tuple[str, ...], width: int) -> Image.Image:
    picture = Image.new("RGB", (width, (len(lines) + 1) * LINE), "white")
    pen = ImageDraw.Draw(picture)
    pen.text((0, 0), "0", "black", _font(13))
    picture.paste(scale_picture().resize(SCALE_SIZE), (MARGIN, 2))
    pen.text((SCALE_SIZE[0] + MARGIN + 8, 0), end, "black", _font(13))
    for number, line in enumerate(lines, 1):
        pen.text((0, number * LINE + 2), line, SOFT, _font(13))
    return picture


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
