"""What the models see of a frame: 24 log-Gabor energies in each of 640 blocks."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Flip
from flyexpress.imaging.loggabor import FILTERS, GRID, MIRRORED, block_energies

Floats = NDArray[np.float32]
Greys = NDArray[np.uint8]  # (images, height, width), at the size that a model was trained at

BLOCKS = GRID[0] * GRID[1]
FEATURES = FILTERS * BLOCKS

# Tuned on folds 1 to 4 of Yuan's images at 80×32. No full-size images have exact stages, so
# their wavelengths are not tuned: they span the same coarse end, and reach finer detail.
WAVELENGTHS = {SMALL_SIZE: (2.6, 4.2, 6.7, 10.6), FRAME_SIZE: (5.3, 10.6, 21.2, 42.4)}  # pixels
DARK_LEVEL = 0.1  # of white; added before the logarithm, so that noise in black stain is not raised
CONTRAST_RADIUS = 1.0  # blocks
CONTRAST_FLOOR = 0.01  # in logarithms of brightness
POOLING_RADIUS = 0.6  # blocks


def describe(greys: Greys) -> Floats:
    """(images, height, width) give (images, 24, 16, 40)."""
    _, height, width = greys.shape
    energies = block_energies(even_contrast(greys), WAVELENGTHS[width, height])
    return np.sqrt(blur(energies, POOLING_RADIUS))


def even_contrast(greys: Greys) -> Floats:
    """Detail divided by its local strength, so that a fold looks alike in pale and dark tissue."""
    radius = CONTRAST_RADIUS * greys.shape[1] / GRID[0]
    density = np.log(greys / np.float32(255) + np.float32(DARK_LEVEL))
    detail = density - blur(density, radius)
    return detail / (np.sqrt(blur(detail**2, radius)) + np.float32(CONTRAST_FLOOR))


def mirror(features: Floats, flip: Flip) -> Floats:
    """The features of the flipped frames, without filtering again."""
    if flip in (Flip.AP, Flip.DV):
        features = features[..., MIRRORED, :, :]
    rows = -1 if flip in (Flip.DV, Flip.AP_DV) else 1
    columns = -1 if flip in (Flip.AP, Flip.AP_DV) else 1
    return features[..., ::rows, ::columns]


def blur(maps: Floats, radius: float) -> Floats:
    """A Gaussian blur of the last two axes. On maps this small, two matrix products are fastest."""
    return _gaussian(maps.shape[-2], radius) @ maps @ _gaussian(maps.shape[-1], radius).T


@cache
def _gaussian(length: int, radius: float) -> Floats:
    distance = np.abs(np.subtract.outer(np.arange(length), np.arange(length))) / radius
    weights = np.where(distance <= 4, np.exp(-0.5 * distance**2), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
