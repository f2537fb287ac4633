"""Cut an outlined embryo out of a photograph, as a frame that looks like FlyExpress's."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.decode import Photo
from flyexpress.imaging.foreground import Floats
from flyexpress.imaging.frames import FRAME_SIZE, Frame
from flyexpress.imaging.shapes import Polygon, ellipse_of, fill
from flyexpress.imaging.silhouette import WHITE

MAX_OVERSAMPLING = 6

# Grey levels, chosen to match the frames of colour.csv.
FIELD_LEVEL = 225  # a dimmer field is brightened to this
PALEST_TISSUE = 240  # and never so far that a tenth of the embryo passes this

# A fluorescent plane is mapped to optical densities like those of real stain. Tuned on seeded scenes.
TISSUE_DENSITIES = (0.1, 0.32)  # the range for the embryo's own glow
STAIN_DENSITY = 1.1  # the most for the brightest signal
# Density for each grey level. The least leaves a bright even glow ubiquitous; more would amplify noise.
GAINS = (1 / 160, 1 / 40)


def cut_frame(photo: Photo, outline: Polygon, light: Floats) -> Frame:
    """Level the outline's long axis, and stretch what it holds to the frame's four sides.

    `outline` is in the pixels of `photo.pixels`, and `light` is the empty field on a coarser grid.
    """
    axes = ellipse_of(outline).axes
    levelled = outline @ axes.T
    low, extent = levelled.min(axis=0), np.maximum(np.ptp(levelled, axis=0), 1)
    stretch = FRAME_SIZE / extent
    to_frame = np.column_stack([axes * stretch[:, None], -low * stretch])
    inside = fill((levelled - low) * stretch - 0.5, FRAME_SIZE) > 0
    inside[FRAME_SIZE[1] // 2, FRAME_SIZE[0] // 2] = True  # even of a degenerate outline

    # Warping samples points, so warp near the photograph's own scale and then average down.
    over = int(np.clip(np.ceil(1 / stretch.min() - 0.25), 1, MAX_OVERSAMPLING))
    warped = _warp(photo.pixels, to_frame * over, (FRAME_SIZE[0] * over, FRAME_SIZE[1] * over))
    tissue = cv2.resize(warped, FRAME_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)

    if photo.fluorescent:
        tissue = _as_stain(tissue, inside, field=float(np.quantile(photo.pixels[::8, ::8], 0.1)))
    elif photo.tissue is None:  # otherwise the light is that of the file's fluorescent planes
        cell = np.divide(photo.pixels.shape[1::-1], light.shape[1::-1])
        from_cells = np.vstack([np.column_stack([np.diag(cell), cell / 2 - 0.5]), [0, 0, 1]])
        tissue = _evenly_lit(tissue, inside, field=_warp(light, to_frame @ from_cells, FRAME_SIZE))
    # Tissue stays just short of white, so that the frame still shows where the embryo ends.
    frame = np.minimum(cv2.convertScaleAbs(tissue), WHITE - 2).astype(np.uint8)
    frame[~inside] = 255
    return frame


def _warp(picture: NDArray[Any], matrix: NDArray[np.float64], size: tuple[int, int]) -> NDArray[Any]:
    """An affine warp whose output is measured from the picture's corner, not its first pixel's centre."""
    centred = matrix - [[0, 0, 0.5], [0, 0, 0.5]]
    return cv2.warpAffine(picture, centred, size, borderMode=cv2.BORDER_REPLICATE)


def _evenly_lit(tissue: Floats, inside: NDArray[np.bool_], field: Floats) -> Floats:
    """Divide out the field's gradient and colour cast."""
    transmitted = tissue / np.maximum(field, 1)
    palest = np.quantile(np.atleast_3d(transmitted[::4, ::4])[inside[::4, ::4]].mean(axis=1), 0.9)
    level = min(max(float(field.mean()), FIELD_LEVEL), PALEST_TISSUE / max(float(palest), 0.5))
    return np.multiply(transmitted, level, dtype=np.float32)


def _as_stain(glow: Floats, inside: NDArray[np.bool_], field: float) -> Floats:
    """A fluorescent signal as a grey stain whose optical density is in proportion to it."""
    dim, bright = np.maximum(np.quantile(glow[inside], [0.2, 0.998]) - field, 1).tolist()
    gain = min(float(np.clip(TISSUE_DENSITIES[1] / dim, *GAINS)), STAIN_DENSITY / bright)
    density = gain * (glow - field).clip(0) + max(TISSUE_DENSITIES[0] - gain * dim, 0)
    return 255 * np.exp(-density)
