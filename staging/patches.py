"""A second description of a frame: which small shapes occur in which region of the common outline.

The log-Gabor features take in the embryo's edge and discard phase. These ignore the edge, and
tell a dark fold from a pale one. The shapes are learned without labels, by spherical k-means.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flyexpress.imaging.frames import to_grey
from staging.features import Floats, Greys
from staging.outline import HEIGHT, WIDTH, Outlines

# Chosen among a few variants on folds 1 to 4 of Yuan's images, which all came close.
PATCH = 6  # pixels across, of an 80×32 frame
SHAPES = 48  # each also counts with dark and light exchanged
CONTRAST_FLOOR = 0.02  # density; a fainter patch is not raised to full contrast
WHITENING_FLOOR = 0.1  # of the mean variance
THRESHOLD = 0.5  # standard deviations of the responses
REGIONS = (6, 14)
POOLING_RADIUS = 0.55  # regions
RESPONSE_FLOOR = 0.01  # added before the square root

SAMPLED_IMAGES, SAMPLED_PATCHES, ROUNDS = 120, 30_000, 8  # for k-means
_CHUNK = 4  # images at a time, so that their responses stay in the processor's cache


def learn_shapes(greys: Greys) -> Floats:
    """(pixels of a patch, shapes): filters that include the whitening."""
    random = np.random.default_rng(0)
    patches = _patches(greys[random.permutation(len(greys))[:SAMPLED_IMAGES]])
    patches = patches[random.permutation(len(patches))[:SAMPLED_PATCHES]]
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / np.sqrt(np.abs(variances) + WHITENING_FLOOR * variances.mean() + 1e-9) @ axes.T
    patches = patches @ whitening
    shapes = _unit(random.standard_normal((SHAPES, PATCH**2), np.float32))
    for _ in range(ROUNDS):
        matches = patches @ shapes.T
        strengths = np.abs(matches)
        shapes = _unit(shapes + (matches * (strengths == strengths.max(axis=1, keepdims=True))).T @ patches)
    return (whitening @ shapes.T / max((patches @ shapes.T).std(), 1e-3)).astype(np.float32)


def count_shapes(greys: Greys, shapes: Floats) -> Floats:
    """(images, regions × 2 × shapes). Frames of any size are seen at 80×32."""
    filters = np.hstack([shapes, -shapes])
    down, across = _averaging(HEIGHT, REGIONS[0]), _averaging(WIDTH, REGIONS[1])
    counts = np.empty((len(greys), *REGIONS, filters.shape[1]), np.float32)
    for start in range(0, len(greys), _CHUNK):
        responses = _patches(greys[start : start + _CHUNK]) @ filters
        np.maximum(responses, np.float32(THRESHOLD), out=responses)
        rows = down @ responses.reshape(-1, HEIGHT, WIDTH * filters.shape[1])
        counts[start : start + _CHUNK] = across @ rows.reshape(len(rows), REGIONS[0], WIDTH, -1)
    return np.sqrt(counts + np.float32(RESPONSE_FLOOR - THRESHOLD)).reshape(len(greys), -1)


def _patches(greys: Greys) -> Floats:
    """(images × pixels, pixels of a patch), without their mean and nearly of one contrast."""
    small = np.stack([to_grey(grey) for grey in greys])
    margin = ((PATCH - 1) // 2, PATCH // 2)
    padded = np.pad(Outlines.of(small).densities(small), ((0, 0), margin, margin), mode="edge")
    windows = sliding_window_view(padded, (HEIGHT, WIDTH), axis=(1, 2))
    pixels = np.moveaxis(windows, 0, 2).reshape(PATCH**2, -1)  # whole rows copy faster than patches do
    pixels -= pixels.mean(axis=0)
    pixels /= np.sqrt(np.einsum("ij,ij->j", pixels, pixels) / PATCH**2 + CONTRAST_FLOOR**2)
    return pixels.T


def _unit(rows: Floats) -> Floats:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@cache
def _averaging(fine: int, coarse: int) -> Floats:
    """The (coarse, fine) matrix of Gaussian averages along one axis."""
    distance = ((np.arange(fine) + 0.5) * coarse / fine - np.arange(coarse)[:, None] - 0.5) / POOLING_RADIUS
    weights = np.where(np.abs(distance) < 4, np.exp(-0.5 * distance**2), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
