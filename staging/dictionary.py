"""A dictionary of small shapes, learned without labels by spherical k-means on whitened patches."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from staging.features import Floats

# Staging and anatomy were tuned apart, and the figures of both are flat around these.
PATCH = 6  # pixels across
SHAPES = 48  # each also counts with dark and light exchanged
WHITENING_FLOOR = 0.1  # of the mean variance
REGIONS = (6, 14)
POOL_BLUR = 0.55  # of the regions' spacing


def cut_patches(maps: Floats, *, before: int, contrast_floor: float) -> Floats:
    """(maps × pixels, pixels of a patch), without their mean and nearly of one contrast.

    A patch starts `before` pixels above and left of its own. One that is fainter than `contrast_floor`
    is not raised to full contrast.
    """
    margin = (before, PATCH - 1 - before)
    padded = np.pad(maps, ((0, 0), margin, margin), mode="edge")
    windows = sliding_window_view(padded, maps.shape[1:], axis=(1, 2))
    pixels = np.moveaxis(windows, 0, 2).reshape(PATCH**2, -1)  # whole rows copy faster than patches do
    pixels -= pixels.mean(axis=0)
    pixels /= np.sqrt(np.einsum("ij,ij->j", pixels, pixels) / PATCH**2 + contrast_floor**2)
    return pixels.T


def learn_filters(patches: Floats, random: np.random.Generator, *, sampled: int, rounds: int) -> Floats:
    """(pixels of a patch, shapes). They include the whitening, and their responses have unit variance."""
    patches = patches[random.permutation(len(patches))[:sampled]]
    variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
    whitening = axes / np.sqrt(np.abs(variances) + WHITENING_FLOOR * variances.mean() + 1e-9) @ axes.T
    patches = patches @ whitening
    shapes = unit(random.standard_normal((SHAPES, PATCH**2), np.float32))
    for _ in range(rounds):
        matches = patches @ shapes.T
        strengths = np.abs(matches)
        shapes = unit(shapes + (matches * (strengths == strengths.max(axis=1, keepdims=True))).T @ patches)
    return (whitening @ shapes.T / max((patches @ shapes.T).std(), 1e-3)).astype(np.float32)


def pool(responses: Floats) -> Floats:
    """(maps, height, width, filters) give (maps, regions × filters)."""
    count, height, width, _ = responses.shape
    down, across = averaging((height, width), REGIONS, POOL_BLUR)
    rows = down @ responses.reshape(count, height, -1)
    return (across @ rows.reshape(count, REGIONS[0], width, -1)).reshape(count, -1)


@cache
def averaging(fine: tuple[int, ...], coarse: tuple[int, ...], blur: float) -> list[Floats]:
    """For each axis, the (coarse, fine) matrix of Gaussian averages. `blur` is in coarse steps."""
    matrices = []
    for many, few in zip(fine, coarse, strict=True):
        distance = ((np.arange(many) + 0.5) * few / many - np.arange(few)[:, None] - 0.5) / blur
        weights = np.where(np.abs(distance) <= 4, np.exp(-0.5 * distance**2), 0)
        matrices.append((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
    return matrices


def unit(vectors: Floats) -> Floats:
    """Along the last axis. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-9))
