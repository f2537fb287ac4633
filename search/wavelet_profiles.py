"""Wavelet profiles: the coarsest Haar band of a stain, ranked by inner product."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flyexpress.imaging.frames import SMALL_SIZE
from flyexpress.imaging.stain import Stain
from flyexpress.imaging.wavelets import LEVELS, approximation

WAVELET_SIZE = SMALL_SIZE[0] * SMALL_SIZE[1] // 4**LEVELS


def wavelet_profile(stain: Stain) -> NDArray[np.float32]:
    """The 8×20 approximation band, row by row, at unit length. Zeros when there is no pattern."""
    return unit_length(approximation(stain.graded).ravel())


def unit_length(vectors: ArrayLike) -> NDArray[np.float32]:
    """Scale along the last axis, leaving a vector of zeros as it is."""
    floats = np.asarray(vectors, np.float32)
    lengths = np.linalg.norm(floats, axis=-1, keepdims=True)
    return np.divide(floats, lengths, out=np.zeros_like(floats), where=lengths > 0)
