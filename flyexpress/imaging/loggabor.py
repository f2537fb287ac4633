"""Log-Gabor texture energies over a grid of blocks. Yuan et al. 2014, section 2.2.1."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

SCALES = 4
ORIENTATIONS = 6
FILTERS = SCALES * ORIENTATIONS
GRID = (16, 40)  # blocks down and across: 8×8 pixels each in a frame, 2×2 at 80×32

# Tuned on folds 1 to 4 of Yuan's images at 80×32, where accuracy is flat around them.
RADIAL_SIGMA = 0.43  # in natural logarithms of frequency
ANGULAR_SIGMA = 0.7 * np.pi / ORIENTATIONS  # radians

# A mirror in either axis sends the angle a to -a, so filter i responds as MIRRORED[i] did.
MIRRORED = np.array(
    [s * ORIENTATIONS + -o % ORIENTATIONS for s in range(SCALES) for o in range(ORIENTATIONS)]
)

_CACHED_PIXELS = 10_000  # images are filtered so many pixels at a time, to stay in the processor's cache


@cache
def filter_bank(shape: tuple[int, int], wavelengths: tuple[float, ...]) -> NDArray[np.float32]:
    """The (24, height, width) transfer functions in FFT order, by scale and then by orientation.

    Each passes one side of the spectrum, so the modulus of its response is a local amplitude.
    `wavelengths` are the four centres, in pixels.
    """
    down, across = np.meshgrid(fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), indexing="ij")
    radius = np.hypot(down, across)
    # The Nyquist terms have no mirror image, and would make the bank lopsided.
    passed = (radius > 0) & (down != -0.5) & (across != -0.5)
    octaves = np.log(np.where(passed, radius, 1) * np.reshape(wavelengths, (SCALES, 1, 1)))
    radial = passed * np.exp(-0.5 * (octaves / RADIAL_SIGMA) ** 2)
    centres = np.arange(ORIENTATIONS).reshape(-1, 1, 1) * np.pi / ORIENTATIONS
    turned = (np.arctan2(down, across) - centres + np.pi) % (2 * np.pi) - np.pi
    angular = np.exp(-0.5 * (turned / ANGULAR_SIGMA) ** 2)
    bank = (radial[:, None] * angular).reshape(FILTERS, *shape)
    bank = np.where(bank > 1e-8, bank, 0).astype(np.float32)  # subnormal floats are slow
    bank.flags.writeable = False
    return bank


def block_energies(images: NDArray[np.floating], wavelengths: tuple[float, ...]) -> NDArray[np.float32]:
    """The mean amplitude of each filter's response in each block.

    (images, height, width) gives (images, 24, 16, 40). The sides must be multiples of the grid's.
    """
    count, height, width = images.shape
    if height % GRID[0] or width % GRID[1]:
        raise ValueError(f"{width}×{height} pixels do not divide into {GRID[1]}×{GRID[0]} blocks")
    bank = filter_bank((height, width), wavelengths)
    down, across = _block_means(height, GRID[0]).T, _block_means(width, GRID[1])
    energies = np.empty((count, FILTERS, *GRID), np.float32)
    step = max(1, _CACHED_PIXELS // (height * width))
    for start in range(0, count, step):
        spectra = fft.fft2(images[start : start + step].astype(np.float32))
        amplitudes = np.abs(fft.ifft2(spectra[:, None] * bank, overwrite_x=True))
        energies[start : start + step] = down @ amplitudes @ across
    return energies


def _block_means(pixels: int, blocks: int) -> NDArray[np.float32]:
    """The (pixels, blocks) matrix that averages along one axis."""
    return np.repeat(np.eye(blocks, dtype=np.float32) * (blocks / pixels), pixels // blocks, axis=0)
