"""The background of a channel: a broad paraboloid, fitted where the gene is not expressed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from staging.cycle14.embryos import Floats, Nuclei, Profiles

FULL_SCALES = (1, 255, 4095, 65535)
RIM = 0.75  # of the half width; nuclei beyond it are seen through the egg's flank, and are dimmed by that
POLES = 4  # percent of egg length, likewise
# "Very broad": at the outline it has this share of its height in the middle. Without such bounds, a
# gradient or one wide domain would itself pass for background.
AT_OUTLINE = (0.3, 1.2)
ABOVE = 0.005  # the weight of a patch above the first surface, against 1 for one below
NEIGHBOURS = 9
FEWEST = 30


@dataclass(frozen=True)
class Background:
    levels: Floats  # at each nucleus
    silent: NDArray[np.bool_]  # the nuclei that it was fitted to


def without_background(nuclei: Nuclei) -> Nuclei:
    channels = zip(nuclei.intensities.T, fit_backgrounds(nuclei), strict=True)
    corrected = [np.maximum(normalized(values, background.levels), 0) for values, background in channels]
    return replace(nuclei, intensities=np.column_stack(corrected))


def profiles_without_background(profiles: Profiles) -> Profiles:
    """A profile is taken for a row of nuclei along the middle of the side."""
    middle = np.full(len(profiles.ap), 50.0)
    row = Nuclei(np.arange(len(middle)), profiles.ap, middle, profiles.intensities)
    return replace(profiles, intensities=without_background(row).intensities)


def normalized(values: Floats, levels: Floats) -> Floats:
    """The background goes to 0 and the detector's full scale stays (Myasnikova et al. 2005)."""
    brightest = np.nan_to_num(values).max()
    full = next((scale for scale in FULL_SCALES if brightest <= scale), brightest)
    return (values - levels) / np.maximum(1 - levels / full, 0.5)


def fit_backgrounds(nuclei: Nuclei) -> list[Background]:
    """One for each channel."""
    x, y = nuclei.ap / 50 - 1, nuclei.dv / 50 - 1
    facing = (np.abs(y) <= RIM * np.sqrt(np.maximum(1 - x**2, 0))) & (np.abs(nuclei.ap - 50) < 50 - POLES)
    if facing.sum() < len(nuclei) / 4:  # a strip along an edge
        facing[:] = True
    return [_fit(x, y, values, facing & np.isfinite(values)) for values in nuclei.intensities.T]


def _terms(x: Floats, y: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])


def _fit(x: Floats, y: Floats, values: Floats, used: NDArray[np.bool_]) -> Background:
    """Start from the surface that the nuclei rest on. Then refit to the patches that lie on it."""
    from scipy.spatial import KDTree

    silent = np.zeros(len(values), bool)
    if used.sum() < FEWEST:
        return Background(np.full(len(values), values[used].min() if used.any() else 0.0), silent)
    terms, known = _terms(x[used], y[used]), values[used]
    places = np.column_stack([x[used], 0.4 * y[used]])  # an egg is 0.4 times as wide as it is long
    near = KDTree(places).query(places, NEIGHBOURS)[1]
    patches = np.median(known[near], axis=1)

    weights = np.ones(len(known))
    for _ in range(10):
        coefficients = _broad_paraboloid(terms, patches, weights)
        weights = np.where(patches > terms @ coefficients, ABOVE, 1)
    above = patches - terms @ coefficients
    lowest = above <= np.quantile(above, 0.15)
    noise = 1.48 * np.median(np.abs(known - known[near[:, 1]])[lowest]) / np.sqrt(2)
    for _ in range(4):
        above = patches - terms @ coefficients
        chosen = above <= max(noise, np.quantile(above, 0.05))
        coefficients = _broad_paraboloid(terms, known, chosen.astype(float))
    silent[used] = chosen
    return Background(_terms(x, y) @ coefficients, silent)


def _broad_paraboloid(terms: Floats, values: Floats, weights: Floats) -> Floats:
    """Weighted least squares within AT_OUTLINE and never hollow, solved through its non-negative dual."""
    from scipy.optimize import nnls

    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    outline, middle = _terms(np.cos(angles), np.sin(angles)), np.eye(6)[0]
    bounds = np.vstack(
        [outline - AT_OUTLINE[0] * middle, AT_OUTLINE[1] * middle - outline, -np.eye(6)[[3, 5]]]
    )
    whiten = np.linalg.inv(np.linalg.cholesky(terms.T * weights @ terms + 1e-6 * np.eye(6)))
    free, pushes = whiten @ (terms.T @ (weights * values)), whiten @ bounds.T
    return whiten.T @ (free + pushes @ nnls(pushes, -free, maxiter=1000)[0])
