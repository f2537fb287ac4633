"""Measures of polygons. Points are x and y, with whole numbers at the centres of pixels."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Polygon = NDArray[np.float32]  # (n, 2)
Mask = NDArray[np.uint8]  # (h, w), zero outside

SUBPIXEL_BITS = 4


class Ellipse(NamedTuple):
    centre: NDArray[np.float64]
    axes: NDArray[np.float64]  # unit rows; the long axis comes first, and points right
    radii: NDArray[np.float64]

    @property
    def aspect(self) -> float:
        return float(self.radii[0] / self.radii[1])


def ellipse_of(polygon: NDArray[Any]) -> Ellipse:
    """The ellipse with the same centroid and second moments as a filled polygon."""
    moments = cv2.moments(polygon)
    area = max(moments["m00"], 1e-6)
    xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
    angle = 0.5 * np.arctan2(2 * xy, xx - yy)
    spread = np.hypot(xx - yy, 2 * xy)
    return Ellipse(
        centre=np.array([moments["m10"], moments["m01"]]) / area,
        axes=np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]),
        radii=np.sqrt(np.maximum(2 * (xx + yy + np.array([spread, -spread])), 0.25)),
    )


def ovalness(polygon: NDArray[Any]) -> float:
    """Intersection over union of a polygon and its ellipse: a rectangle has 0.83, an embryo about 0.95."""
    centre, axes, radii = ellipse_of(polygon)
    shape = fill((polygon - centre) @ axes.T / radii * 48 + 72, (144, 144))
    disc = np.zeros_like(shape)
    cv2.circle(disc, (72, 72), 48, 255, cv2.FILLED)
    return np.count_nonzero(shape & disc) / np.count_nonzero(shape | disc)


def boxiness(polygon: NDArray[Any]) -> float:
    """The share of its smallest rectangle that a polygon fills: 0.79 for an ellipse."""
    return cv2.contourArea(polygon) / max(float(np.prod(cv2.minAreaRect(polygon)[1])), 1e-6)


def fill(polygon: NDArray[Any], size: tuple[int, int]) -> Mask:
    """The polygon as 255 on 0, in a picture of this width and height."""
    mask = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(mask, [np.rint(polygon * 2**SUBPIXEL_BITS).astype(np.int32)], 255, shift=SUBPIXEL_BITS)
    return mask


def rescale(polygon: NDArray[Any], old_size: ArrayLike, new_size: ArrayLike) -> Polygon:
    """The same points in a resized copy of the picture."""
    return ((polygon + 0.5) * np.divide(new_size, old_size) - 0.5).astype(np.float32)


def rectangle(size: tuple[int, int]) -> Polygon:
    """The outer edge of a picture of this width and height."""
    return (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size - 0.5).astype(np.float32)


def resample(polygon: NDArray[Any], count: int) -> Polygon:
    """Points at equal distances along a closed polygon."""
    closed = np.concatenate([polygon, polygon[:1]])
    along = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    stops = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(stops, along, axis) for axis in closed.T]).astype(np.float32)


def against_sides(points: Polygon, convex: Polygon) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """How far inside each side of a convex polygon each point lies, and how far along: (points, sides)."""
    sides = np.roll(convex, -1, axis=0) - convex
    along = sides / np.hypot(*sides.T)[:, None]
    inward = along[:, ::-1] * [-1, 1] * np.sign(cv2.contourArea(convex, oriented=True))
    return points @ inward.T - (convex * inward).sum(axis=1), points @ along.T
