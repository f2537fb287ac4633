"""Pictures for people: a pattern, a photograph with its outline, and a contact sheet."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from flyexpress.imaging.decode import Photo
from flyexpress.imaging.frames import FRAME_SIZE, Frame
from flyexpress.imaging.silhouette import silhouette
from flyexpress.imaging.standardize import Embryo

MASK_COLOURS = ("#9ecae1", "#4292c6", "#08306b")  # faint to strong: steps of ColorBrewer's Blues
SILHOUETTE_COLOUR = "#e9e9e9"
OUTLINE_COLOUR = "#d55e00"  # Okabe and Ito's vermilion, distinct from the stain in any colour vision
PROBLEM_COLOUR = "#a33c00"

PREVIEW_SIDE = 1000
TILE_PHOTO_SIZE = (180, 128)
SHEET_COLUMNS = 2
GAP = 12
LINE_HEIGHT = 18
LINE_LETTERS = 115


@dataclass(frozen=True)
class Tile:
    """One embryo on a contact sheet."""

    caption: str
    photo: Image.Image  # from `outlined`
    frame: Frame
    masks: NDArray[np.bool_]
    problem: str = ""


def pattern_picture(
    frame: Frame, masks: NDArray[np.bool_], colours: Sequence[str] = MASK_COLOURS
) -> Image.Image:
    """The masks, each over the last, inside the embryo's silhouette, at the frame's full size."""
    body = _enlarge(silhouette(frame))
    picture = Image.new("RGB", FRAME_SIZE, "white")
    picture.paste(ImageColor.getrgb(SILHOUETTE_COLOUR), mask=Image.fromarray(body))
    for mask, colour in zip(masks, colours, strict=True):
        picture.paste(ImageColor.getrgb(colour), mask=Image.fromarray(np.minimum(_enlarge(mask), body)))
    return picture


def _enlarge(mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """A mask as an opacity at the frame's size, with rounded corners and a one-pixel soft edge."""
    smooth = cv2.resize(mask.astype(np.float32), FRAME_SIZE, interpolation=cv2.INTER_CUBIC)
    smooth = cv2.GaussianBlur(smooth, (0, 0), 1.5)
    return (((smooth - 0.45) * 5 + 0.5).clip(0, 1) * 255).astype(np.uint8)


def preview(photo: Photo) -> Image.Image:
    """The plane that was analysed, small enough for a page. A dim fluorescent one is brightened."""
    picture = Image.fromarray(photo.pixels)
    picture.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    return ImageOps.autocontrast(picture, cutoff=(0, 0.05)) if photo.fluorescent else picture


def outlined(photo: Photo, embryo: Embryo) -> Image.Image:
    """A small copy of the photograph with the embryo's outline drawn on it."""
    picture = ImageOps.contain(preview(photo), (2 * TILE_PHOTO_SIZE[0], 2 * TILE_PHOTO_SIZE[1])).convert(
        "RGB"
    )
    points = (embryo.outline + 0.5) * np.divide(picture.size, photo.size) - 0.5
    ImageDraw.Draw(picture).line([*points.ravel(), *points[0]], fill=OUTLINE_COLOUR, width=3, joint="curve")
    return picture.reduce(2)


def contact_sheet(tiles: Sequence[Tile]) -> Image.Image:
    """A batch at a glance: each photograph, frame and pattern, over its caption and any problem."""
    width = TILE_PHOTO_SIZE[0] + 2 * FRAME_SIZE[0] + 4 * GAP
    height = FRAME_SIZE[1] + 2 * LINE_HEIGHT + GAP
    columns = max(1, min(SHEET_COLUMNS, len(tiles)))
    rows = -(-len(tiles) // columns)
    sheet = Image.new("RGB", (columns * width, rows * height + GAP), "white")
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(14)
    for index, tile in enumerate(tiles):
        left, top = index % columns * width + GAP, index // columns * height + GAP
        frame_left = left + TILE_PHOTO_SIZE[0] + GAP
        sheet.paste(ImageOps.pad(tile.photo, TILE_PHOTO_SIZE, color="white"), (left, top))
        sheet.paste(Image.fromarray(tile.frame).resize(FRAME_SIZE), (frame_left, top))
        sheet.paste(pattern_picture(tile.frame, tile.masks), (frame_left + FRAME_SIZE[0] + GAP, top))
        for line, (text, colour) in enumerate([(tile.caption, "black"), (tile.problem, PROBLEM_COLOUR)]):
            place = (left, top + FRAME_SIZE[1] + 2 + line * LINE_HEIGHT)
            pen.text(place, "".join(textwrap.wrap(text, LINE_LETTERS, max_lines=1)), colour, font)
    return sheet
