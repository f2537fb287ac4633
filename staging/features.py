"""What the models see of a frame: 24 log-Gabor energies in each of 640 blocks."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE, Flip
from flyexpress.imaging.loggabor import FILTERS, GRID, MIRRORED, block_energies

Floats = NDArray[np.floating]  # float32 wherever speed matters
Greys = NDArray[np.uint8]  # (images, height, width), at the size that a model was trained at

BLOCKS = GRID[0] * GRID[1]
FEATURES = FILTERS * BLOCKS

# Tuned on folds 1 to 4 of Yuan's images at 80×32. No full-size images have exact stages, so
# their wavelengths are not tuned: they span the same coarse end, and reach finer detail.
WAVELENGTHS = {SMALL_SIZE: (2.2, 4.2, 7.9, 15.1), FRAME_SIZE: (4.9, 11.3, 26.1, 60.4)}  # pixels
DARK_LEVEL = 0.05  # of white; added before the logarithm, so that noise in black stain is not raised
DETAIL_RADIUS = 1.25  # blocks
CONTRAST_RADIUS = 0.875  # blocks
CONTRAST_FLOOR = 0.007  # in logarithms of brightness
POOLING_RADIUS = 0.6  # blocks
ENERGY_FLOOR = 0.01  # about a tenth of the mean energy

_CHUNK = 16  # images at a time, so that their features stay in the processor's cache


def describe(greys: Greys) -> Floats:
    """(images, height, width) give (images, 24, 16, 40)."""
    count, height, width = greys.shape
    features = np.empty((count, FILTERS, *GRID), np.float32)
    for start in range(0, count, _CHUNK):
        energies = block_energies(even_contrast(greys[start : start + _CHUNK]), WAVELENGTHS[width, height])
        features[start : start + _CHUNK] = np.log(blur(energies, POOLING_RADIUS) + np.float32(ENERGY_FLOOR))
    return features


def even_contrast(greys: Greys) -> Floats:
    """Detail divided by its local strength, so that a fold looks alike in pale and dark tissue."""
    block = greys.shape[1] / GRID[0]
    density = np.log(greys / np.float32(255) + np.float32(DARK_LEVEL))
    detail = density - blur(density, DETAIL_RADIUS * block)
    return detail / (np.sqrt(blur(detail**2, CONTRAST_RADIUS * block)) + np.float32(CONTRAST_FLOOR))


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
