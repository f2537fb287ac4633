"""Embryos redrawn inside one outline, so that a pixel means the same tissue in fat and thin ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from flyexpress.imaging.frames import SMALL_SIZE
from flyexpress.imaging.silhouette import silhouette
from flyexpress.imaging.stain import DENSITY
from staging.features import Floats, Greys, blur

WIDTH, HEIGHT = SMALL_SIZE
COLUMNS, ROWS = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32))
ROUNDNESS = 2.4  # the exponent of a superellipse that is close to the average embryo
THICKNESS = (HEIGHT * (1 - np.abs((2 * COLUMNS[0] + 1) / WIDTH - 1) ** ROUNDNESS) ** (1 / ROUNDNESS)).astype(
    np.float32
)
NEAR, FAR = 1.5, 6.0  # pixels; the reach of the blurs that smooth the edge and carry tissue beyond it


@dataclass(frozen=True)
class Outlines:
    """Where some embryos lie in their 80×32 frames."""

    inside: Floats  # (images, 32, 80): 1 in the embryo, less the rim that is mixed with the white surround
    middles: Floats  # (images, 1, 80): the row halfway between the dorsal and the ventral edge
    stretches: Floats  # (images, 1, 80): the embryo's thickness over that of the common outline

    @classmethod
    def of(cls, greys: Greys) -> "Outlines":
        masks = np.stack([silhouette(grey) for grey in greys])
        square = np.ones((3, 3), np.uint8)
        inside = np.stack([cv2.erode(mask.view(np.uint8), square, borderValue=(0,)) for mask in masks])
        tops = blur(masks.argmax(axis=1, keepdims=True).astype(np.float32), NEAR)
        bottoms = HEIGHT - blur(masks[:, ::-1].argmax(axis=1, keepdims=True).astype(np.float32), NEAR)
        return cls(inside.astype(np.float32), (tops + bottoms - 1) / 2, (bottoms - tops) / THICKNESS)

    def densities(self, greys: Greys) -> Floats:
        """Optical density in the common outline, carried on beyond it so that the edge is no feature."""
        density = DENSITY[greys]
        layers = np.stack([density * self.inside, self.inside])
        total, weight = blur(layers, NEAR) + np.float32(1e-3) * blur(layers, FAR)
        return self.to_common(np.where(self.inside > 0, density, total / np.maximum(weight, 1e-9)))

    def to_common(self, maps: Floats) -> Floats:
        """(images, 32, 80), each from its own embryo's outline into the common one."""
        return _remap(maps, self.middles + (ROWS - (HEIGHT - 1) / 2) * self.stretches)

    def to_own(self, maps: Floats) -> Floats:
        """The inverse of `to_common`. The outline of a single embryo takes any number of maps."""
        return _remap(maps, (ROWS - self.middles) / self.stretches + (HEIGHT - 1) / 2)


def _remap(maps: Floats, rows: Floats) -> Floats:
    moved = np.empty(maps.shape, np.float32)
    for index, own in enumerate(np.broadcast_to(rows, maps.shape)):
        moved[index] = cv2.remap(maps[index], COLUMNS, own, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return moved
