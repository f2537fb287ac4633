"""Expression along the A-P axis, on one grid of positions whatever the file's sampling."""

import cv2
import numpy as np

from staging.cycle14.embryos import POSITIONS, Embryo, Floats, Nuclei, Profiles

STEP = 0.5  # percent of egg length between POSITIONS
WIDEST_GAP = 6  # percent of egg length that is bridged by a straight line
STRIP = 8  # percent of egg width on either side of the middle
NARROW = 30  # percent of egg width; nuclei that span less are a strip already


def on_grid(ap: Floats, values: Floats) -> Floats:
    """Values at any positions, as values at POSITIONS. NaN beyond their ends and in wide gaps."""
    known = np.isfinite(values)
    if not known.any():
        return np.full(len(POSITIONS), np.nan)
    _, bins, counts = np.unique(np.floor(ap[known] / STEP), return_inverse=True, return_counts=True)
    centres, means = (np.bincount(bins, column[known]) / counts for column in (ap, values))
    distance = np.abs(POSITIONS[:, None] - centres).min(axis=1)
    inside = (centres[0] - STEP < POSITIONS) & (centres[-1] + STEP > POSITIONS)
    return np.where(inside & (distance <= WIDEST_GAP / 2), np.interp(POSITIONS, centres, means), np.nan)


def strip_of(nuclei: Nuclei) -> Profiles:
    """The profiles of the nuclei along the middle of the side."""
    low, high = np.quantile(nuclei.dv, [0.01, 0.99])
    chosen = np.abs(nuclei.dv - (low + high) / 2) <= (STRIP if high - low > NARROW else 100)
    return _gridded(nuclei.ap[chosen], nuclei.intensities[chosen])


def profiles_of(embryo: Embryo) -> Profiles:
    if embryo.nuclei is not None:
        return strip_of(embryo.nuclei)
    assert embryo.profiles is not None
    return _gridded(embryo.profiles.ap, embryo.profiles.intensities)


def _gridded(ap: Floats, intensities: Floats) -> Profiles:
    return Profiles(POSITIONS, np.column_stack([on_grid(ap, channel) for channel in intensities.T]))


def bridged(profile: Floats) -> Floats:
    """Without NaN: gaps are crossed by straight lines, and the ends are held level."""
    known = np.isfinite(profile)
    return np.interp(POSITIONS, POSITIONS[known], profile[known]) if known.any() else np.zeros(len(profile))


def smoothed(profiles: Floats, sigma: float) -> Floats:
    """A Gaussian blur along the last axis, with `sigma` in percent of egg length."""
    rows = np.atleast_2d(profiles).astype(np.float64)
    width = 2 * round(4 * sigma / STEP) + 1
    blurred = cv2.GaussianBlur(rows, (width, 1), sigma / STEP, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(blurred, np.float64).reshape(profiles.shape)
