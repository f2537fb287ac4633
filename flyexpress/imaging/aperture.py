"""Find the part of a picture that the camera saw, inside any flat surround.

A field stop, a border, or the corners filled in when a picture is rotated would otherwise pass for the
background, and a black one would make a brightfield photograph look fluorescent.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.shapes import Polygon, boxiness, ellipse_of, rectangle, rescale

SAMPLES = 200  # along the longer side
FLAT = 2  # grey levels by which a filled surround varies after JPEG
BLACK = 24  # a field stop is darker than this, but as noisy as the camera
MARGIN = 2  # samples left out along the rim, which is blurred


def corners(pixels: NDArray[np.uint8]) -> NDArray[np.int_]:
    """The four corner pixels, as (4, channels)."""
    return pixels[[0, 0, -1, -1], [0, -1, 0, -1]].reshape(4, -1).astype(int)


def aperture(pixels: NDArray[np.uint8]) -> Polygon:
    """A convex polygon around the field of view: the whole picture, unless it has a surround."""
    size = (pixels.shape[1], pixels.shape[0])
    colour = np.sort(corners(pixels), axis=0)[1]
    tolerance = BLACK if colour.max() < BLACK else FLAT
    if (np.abs(corners(pixels) - colour).max(axis=1) <= tolerance).sum() < 3:
        return rectangle(size)

    small = tuple(max(4 * MARGIN, round(side * min(1, SAMPLES / max(size)))) for side in size)
    sample = cv2.resize(pixels, small, interpolation=cv2.INTER_NEAREST_EXACT)
    seen = 255 - cv2.inRange(sample, colour - float(tolerance), colour + float(tolerance))
    seen = cv2.morphologyEx(seen, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    if np.count_nonzero(seen) < 0.25 * seen.size:
        return rectangle(size)

    hull = cv2.convexHull(cv2.findNonZero(seen))
    inside = cv2.fillConvexPoly(np.zeros_like(seen), hull, 255)
    core = cv2.erode(inside, np.ones((3, 3), np.uint8), iterations=MARGIN, borderValue=0)
    # An embryo on a clipped background is none of these: it is oval, and several leave gaps.
    boxed = boxiness(hull) > 0.95 and seen[inside > core].mean() > 0.5 * 255
    stout = ellipse_of(hull).aspect < 1.55 or np.count_nonzero(inside) > 0.9 * inside.size
    rounded = stout and seen[inside > 0].mean() > 0.96 * 255
    if not (boxed or rounded) or not core.any():
        return rectangle(size)
    return rescale(cv2.convexHull(cv2.findNonZero(core)).reshape(-1, 2), small, size)
