"""Altered copies of a profile: as another lab would measure it, and as no wild-type eve looks."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from staging.cycle14.embryos import POSITIONS, Floats
from staging.cycle14.profiles import bridged, smoothed
from staging.cycle14.registration import pattern_of

STRIPES = 7
CLEAR_STRIPE = 0.12  # how far a stripe stands out, as a share of the brightest


def warped(profile: Floats, shift: float = 0, stretch: float = 1, pivot: float = 50) -> Floats:
    return np.interp((POSITIONS - shift - pivot) / stretch + pivot, POSITIONS, bridged(profile))


def as_side_strip(profile: Floats) -> Floats:
    """Stripes that lie at 35 to 76% of egg length along the dorsal edge lie at 31 to 81% along the side."""
    return warped(profile, 0.5, 50 / 41, 55.5)


def grainy(profile: Floats, rng: Generator) -> Floats:
    """Blurred, and as uneven as single nuclei are."""
    return smoothed(bridged(profile), 0.6) * rng.normal(1, 0.05, len(profile))


def domed(profile: Floats, rng: Generator) -> Floats:
    """On a curved background, which may rise by half the pattern's height from the poles to the middle."""
    height = rng.uniform(-0.1, 0.5) * np.ptp(bridged(profile))
    return profile + height * (1 - (POSITIONS / 50 - 1) ** 2)


def other_labs(profile: Floats, rng: Generator) -> list[Floats]:
    """The profile itself, and then its copies."""
    stretched = [warped(profile, -1, 0.86), warped(profile, 1, 1.12), warped(profile, 0, 1.25, 55)]
    return [
        profile,
        warped(profile, 0, 0.92),
        *(domed(copy, rng) for copy in [*stretched, grainy(profile, rng)]),
    ]


def stripes_of(profile: Floats) -> NDArray[np.intp] | None:
    """Where in POSITIONS the stripes peak, if all seven are clear."""
    from scipy.signal import find_peaks

    pattern = pattern_of(profile)
    peaks = find_peaks(pattern, prominence=CLEAR_STRIPE * pattern.max())[0]
    return peaks if len(peaks) == STRIPES else None


def without_stripes(profile: Floats, peaks: NDArray[np.intp], first: int, count: int = 1) -> Floats:
    """With stripes from `first`, counted from 0, cut down to the troughs beside them."""
    whole = bridged(profile)
    ends = [max(2 * peaks[0] - peaks[1] - 4, 0), *peaks, min(2 * peaks[-1] - peaks[-2] + 4, len(whole) - 1)]
    start, stop = (ends[at] + int(whole[ends[at] : ends[at + 1]].argmin()) for at in (first, first + count))
    whole[start:stop] = np.linspace(whole[start], whole[stop], stop - start)
    return whole


def with_fused_stripes(profile: Floats, peaks: NDArray[np.intp], first: int, count: int = 2) -> Floats:
    whole = bridged(profile)
    start, stop = peaks[first], peaks[first + count - 1]
    whole[start:stop] = np.linspace(whole[start], whole[stop], stop - start)
    return whole


def mutants(profile: Floats, rng: Generator) -> list[Floats]:
    """Stripes lost and fused, as in the gap mutants. None for an embryo too young to show it."""
    peaks = stripes_of(profile)
    if peaks is None:
        return []
    lost = [without_stripes(profile, peaks, first) for first in rng.choice(STRIPES, 3, replace=False)]
    count = int(rng.integers(2, 5))
    first = int(rng.integers(STRIPES - count + 1))
    pairs = [with_fused_stripes(profile, peaks, at) for at in rng.choice(STRIPES - 1, 2, replace=False)]
    runs = [without_stripes(profile, peaks, first, count), with_fused_stripes(profile, peaks, first, count)]
    return [*lost, *pairs, *runs]


def made_up(rng: Generator) -> Floats:
    """A gradient, the domains of a gap gene, or stripes of a wrong number."""
    kind = rng.integers(5)
    if kind == 0:
        profile = 1 / (1 + np.exp((POSITIONS - rng.uniform(0, 70)) / rng.uniform(2, 20)))
    elif kind < 3:
        count = rng.integers(1, 4)
        centres = rng.uniform(5, 95, count) if count > 1 else rng.uniform(48, 52, 1)
        profile = bumps(centres, rng.uniform(2, 9, count), rng.uniform(0.5, 1, count))
    else:
        count = rng.choice([3, 4, 5, 6, 8, 9, 14])
        centres = np.linspace(rng.uniform(25, 38), rng.uniform(72, 85), count)
        widths = np.full(count, rng.uniform(0.18, 0.28) * (centres[1] - centres[0]))
        profile = bumps(centres, widths, rng.uniform(0.6, 1, count))
    return profile + rng.normal(0, 0.02, len(profile))


def bumps(centres: Floats, widths: Floats, heights: Floats, at: Floats = POSITIONS) -> Floats:
    return np.exp(-(((at[:, None] - centres) / widths) ** 2) / 2) @ heights
