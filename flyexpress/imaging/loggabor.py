"""Log-Gabor texture energies over a grid of blocks. Yuan et al. 2014, section 2.2.1."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

SCALES = 4
ORIENTATIONS = 6
FILTERS = SCALES * ORIENTATIONS
GRID = (16, 40)  # blocks down and across: 8×8 pixels each in a frame, 2×2 at 80×32

# Tuned on folds 1 to 4 of Yuan's images at 80×32, where accuracy is flat around them.
RADIAL_SIGMA = 0.55  # in natural logarithms of frequency
ANGULAR_SIGMA = 0.55 * np.pi / ORIENTATIONS  # radians

# A mirror in either axis sends the angle a to -a, so filter i responds as MIRRORED[i] did.
MIRRORED = np.array(
    [s * ORIENTATIONS + -o % ORIENTATIONS for s in range(SCALES) for o in range(ORIENTATIONS)]
)

KEPT_ENERGY = 0.99  # of each filter's, when its response is computed on a coarser grid

_CACHED_PIXELS = 20_000  # images are filtered so many pixels at a time, to stay in the processor's cache


def filter_bank(shape: tuple[int, int], wavelengths: tuple[float, ...]) -> NDArray[np.float32]:
    """The (24, height, width) transfer functions in FFT order, by scale and then by orientation.

    Each passes one side of the spectrum, so the modulus of its response is a local amplitude.
    `wavelengths` are the four centres, in pixels.
    """
    down, across = np.meshgrid(fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), indexing="ij")
    radius = np.hypot(down, across)
    # The Nyquist terms have no mirror image, and would make the bank lopsided.
    passed = (radius > 0) & (down != -0.5) & (across != -0.5)
    offsets = np.log(np.where(passed, radius, 1) * np.reshape(wavelengths, (SCALES, 1, 1)))
    radial = passed * np.exp(-0.5 * (offsets / RADIAL_SIGMA) ** 2)
    centres = np.arange(ORIENTATIONS).reshape(-1, 1, 1) * np.pi / ORIENTATIONS
    turned = (np.arctan2(down, across) - centres + np.pi) % (2 * np.pi) - np.pi
    angular = np.exp(-0.5 * (turned / ANGULAR_SIGMA) ** 2)
    return (radial[:, None] * angular).reshape(FILTERS, *shape).astype(np.float32)


def block_energies(images: NDArray[np.floating], wavelengths: tuple[float, ...]) -> NDArray[np.float32]:
    """The mean amplitude of each filter's response in each block.

    (images, height, width) gives (images, 24, 16, 40). The sides must be multiples of the grid's.
    """
    count, height, width = images.shape
    if height % GRID[0] or width % GRID[1]:
        raise ValueError(f"{width}×{height} pixels do not divide into {GRID[1]}×{GRID[0]} blocks")
    energies = np.empty((count, SCALES, ORIENTATIONS, *GRID), np.float32)
    step = max(1, _CACHED_PIXELS // (height * width))
    for start in range(0, count, step):
        spectra = fft.fft2(images[start : start + step].astype(np.float32)).reshape(-1, height * width)
        for scale, band in enumerate(_bands((height, width), wavelengths)):
            passed = spectra.take(band.terms, axis=1)
            passed *= band.gains
            amplitudes = np.abs(fft.ifft2(passed, overwrite_x=True))
            energies[start : start + step, scale] = band.down @ amplitudes @ band.across
    return energies.reshape(count, FILTERS, *GRID)


@dataclass(frozen=True)
class _Band:
    """The six filters of a scale, cut down to the terms of the spectrum that they pass."""

    terms: NDArray[np.intp]  # (6, rows, columns): indices into the flattened spectrum
    gains: NDArray[np.complex64]  # the same shape
    down: NDArray[np.float32]  # (16, rows): the means of the blocks
    across: NDArray[np.float32]  # (columns, 40)


@cache
def _bands(shape: tuple[int, int], wavelengths: tuple[float, ...]) -> list[_Band]:
    """For each scale, the coarsest grid that loses next to nothing of its filters."""
    block = math.gcd(shape[0] // GRID[0], shape[1] // GRID[1])
    strides = [stride for stride in range(block, 0, -1) if block % stride == 0]
    bands = []
    for filters in filter_bank(shape, wavelengths).reshape(SCALES, ORIENTATIONS, *shape):
        for stride in strides:
            band = _band(filters, stride)
            kept = np.square(np.abs(band.gains) * stride**2).sum(axis=(1, 2))
            if (kept >= KEPT_ENERGY * np.square(filters).sum(axis=(1, 2))).all():
                break
        bands.append(band)
    return bands


def _band(filters: NDArray[np.float32], stride: int) -> _Band:
    """Sampling a response at every `stride` pixels folds stride² terms of its spectrum onto one.

    A narrow filter passes only one of them, so a small inverse transform of that one gives the samples.
    """
    _, height, width = filters.shape
    rows, columns = height // stride, width // stride
    folded = (
        np.arange(height * width)
        .reshape(stride, rows, stride, columns)
        .swapaxes(1, 2)
        .reshape(-1, rows, columns)
    )
    rivals = filters.reshape(ORIENTATIONS, -1)[:, folded]
    terms = np.take_along_axis(folded[None], rivals.argmax(axis=1)[:, None], axis=1)[:, 0]
    gains = rivals.max(axis=1)
    # Of two equal terms, keeping either would make the bank lopsided; and subnormal floats are slow.
    gains[((rivals > 0.9999 * gains[:, None]).sum(axis=1) > 1) | (gains < 1e-8)] = 0
    frequencies = np.add.outer(fft.fftfreq(height), fft.fftfreq(width)).ravel()[terms]
    centring = np.exp(1j * np.pi * (stride - 1) * frequencies)  # puts each sample amid its pixels
    gains = (gains * centring / stride**2).astype(np.complex64)
    return _Band(terms, gains, _block_means(rows, GRID[0]).T, _block_means(columns, GRID[1]))


def _block_means(pixels: int, blocks: int) -> NDArray[np.float32]:
    """The (pixels, blocks) matrix that averages along one axis."""
    return np.repeat(np.eye(blocks, dtype=np.float32) * (blocks / pixels), pixels // blocks, axis=0)
