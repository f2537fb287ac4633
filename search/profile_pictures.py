"""Pictures of the three profiles, at the frame's size, after Figure 1 of Peng et al. 2007."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Frame
from flyexpress.imaging.pictures import MASK_COLOURS, OUTLINE_COLOUR, pattern_picture
from flyexpress.imaging.stain import CUTS, Stain
from flyexpress.imaging.wavelets import LEVELS, haar
from search.blobs import Blobs

# Okabe and Ito's palette, which stays distinct in any colour vision. Its yellow is too pale on grey.
BLOB_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
POSITIVE_COLOUR, NEGATIVE_COLOUR = MASK_COLOURS[-1], OUTLINE_COLOUR
RULE_COLOUR = "#999999"

BLOB_RADIUS = 2.0  # standard deviations: the edge of an evenly stained ellipse
OVERSAMPLING = 2  # Pillow draws with hard edges
MARGIN = 6


def blob_picture(frame: Frame, blobs: Blobs) -> Image.Image:
    """Each blob as an ellipse on the embryo's silhouette, filled more strongly the darker its stain."""
    body = pattern_picture(frame, np.zeros((len(CUTS), *SMALL_SIZE[::-1]), bool))
    picture = body.resize((body.width * OVERSAMPLING, body.height * OVERSAMPLING), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(picture, "RGBA")
    angles = np.linspace(0, 2 * np.pi, 65)
    circle = BLOB_RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])
    for index, (x, y, xx, xy, yy, _, intensity) in enumerate(blobs):
        outline = (circle @ np.linalg.cholesky([[xx, xy], [xy, yy]]).T + (x, y)) * OVERSAMPLING
        colour = ImageColor.getrgb(BLOB_COLOURS[index % len(BLOB_COLOURS)])
        pen.polygon(outline.ravel().tolist(), fill=(*colour, round(200 * intensity**2)))
        pen.line(outline.ravel().tolist(), fill=colour, width=OVERSAMPLING + 1)
    return picture.reduce(OVERSAMPLING)


def eigen_picture(profile: ArrayLike) -> Image.Image:
    """The weights as bars, from the mean at the left to the finest component: positive up, negative down.

    The mean's weight would dwarf the others, so its bar is grey and stops at their greatest.
    """
    weights = np.asarray(profile, np.float32)
    picture = Image.new("RGB", FRAME_SIZE, "white")
    pen = ImageDraw.Draw(picture)
    step, middle = picture.width // len(weights), picture.height // 2
    heights = np.rint((weights / max(np.abs(weights[1:]).max(), 1e-3)).clip(-1, 1) * (middle - MARGIN))
    for index, height in enumerate(heights):
        colour = RULE_COLOUR if index == 0 else POSITIVE_COLOUR if height > 0 else NEGATIVE_COLOUR
        top, bottom = sorted((middle, middle - height))
        pen.rectangle((index * step, top, (index + 1) * step - 2, bottom), fill=colour)
    pen.line((0, middle, picture.width, middle), fill=RULE_COLOUR)
    return picture


def wavelet_picture(stain: Stain) -> Image.Image:
    """The level-2 pyramid: the approximation at the top left, and each level's details on their own scale."""
    pyramid = haar(stain.graded)
    shown = np.zeros_like(pyramid)
    for level in range(LEVELS + 1):
        height, width = (side >> level for side in pyramid.shape)
        bands = pyramid[:height, :width].copy()
        if level < LEVELS:
            bands[: height // 2, : width // 2] = 0
        shown[:height, :width] = bands / max(np.abs(bands).max(), 1)
    ink = np.where(
        shown[..., None] > 0, ImageColor.getrgb(POSITIVE_COLOUR), ImageColor.getrgb(NEGATIVE_COLOUR)
    )
    pixels = np.rint(255 - np.abs(shown[..., None]) * (255 - ink)).astype(np.uint8)
    picture = Image.fromarray(pixels).resize(FRAME_SIZE, Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(picture)
    for level in range(LEVELS):
        width, height = (side >> level for side in FRAME_SIZE)
        pen.line((width // 2, 0, width // 2, height - 1), fill=RULE_COLOUR)
        pen.line((0, height // 2, width - 1, height // 2), fill=RULE_COLOUR)
    return picture
