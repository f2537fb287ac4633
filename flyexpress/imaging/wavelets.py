"""The orthonormal two-dimensional Haar transform of Peng et al. 2007."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEVELS = 2

Floats = NDArray[np.floating]


def haar(images: ArrayLike, levels: int = LEVELS) -> Floats:
    """Transform (..., h, w) images into pyramids of the same shape.

    Each level puts its approximation at the top left, left minus right at the top right, top minus
    bottom at the bottom left, and the diagonal detail at the bottom right. The next level replaces the
    approximation. The result is float32, unless the input needs float64.
    """
    pyramid = _as_floats(images, levels).copy()
    band = pyramid
    for _ in range(levels):
        height, width = band.shape[-2] // 2, band.shape[-1] // 2
        top, bottom = band[..., ::2, :], band[..., 1::2, :]
        for rows, half in ((slice(height), (top + bottom) / 2), (slice(height, None), (top - bottom) / 2)):
            band[..., rows, :width] = half[..., ::2] + half[..., 1::2]
            band[..., rows, width:] = half[..., ::2] - half[..., 1::2]
        band = band[..., :height, :width]
    return pyramid


def approximation(images: ArrayLike, levels: int = LEVELS) -> Floats:
    """The top left band of `haar` alone: (..., h/4, w/4) at level 2."""
    band = _as_floats(images, levels)
    for _ in range(levels):
        rows = band[..., ::2, :] + band[..., 1::2, :]
        band = (rows[..., ::2] + rows[..., 1::2]) / 2
    return band


def _as_floats(images: ArrayLike, levels: int) -> Floats:
    array = np.asarray(images)
    if array.ndim < 2 or any(side % 2**levels for side in array.shape[-2:]):
        raise ValueError(f"height and width must be multiples of {2**levels}, but the shape is {array.shape}")
    return array.astype(np.result_type(array, np.float32), copy=False)
