"""Laying an eve profile over the mean patterns of all ages, so that only its shape is left."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from staging.cycle14.embryos import POSITIONS, Floats
from staging.cycle14.profiles import STEP, bridged, smoothed

TRUNK = np.abs(POSITIONS - 50) < 46  # nearer the poles, the egg's curvature sets the brightness
# The weight of a point above the baseline, against 1 for one below: eve is silent only towards the poles.
ABOVE_BASELINE = np.where(np.abs(POSITIONS - 50) > 30, 0.3, 0.001)
WINDOW = np.arange(10, 90, STEP)  # percent of egg length, in the training embryos' own positions
PIVOT = 55  # the middle of the stripes, which a stretch leaves in place
SHIFTS = np.arange(-8, 8.1, 0.5)
STRETCHES = np.exp(np.arange(-0.25, 0.36, 0.025))  # the stripes span 1.22 times more on the side than on top
BLUR = 0.6  # percent of egg length: half a nucleus
TEMPLATES = 24
AGE_WINDOW = 0.05  # the spread of the ages that are averaged into a template, as a share of their span
LEAST_MISFIT = 0.002
SHARPNESS = 6  # a warp's weight falls with this power of its misfit


@dataclass(frozen=True)
class Registered:
    shape: Floats  # (WINDOW,): without background, and 1 at its highest
    reversed: bool
    correlation: float  # with the template that it fits best


def baseline(profile: Floats) -> Floats:
    """The line on which an eve profile rests, by asymmetric least squares (Eilers and Boelens 2005)."""
    used = TRUNK & np.isfinite(profile)
    terms = np.vander(POSITIONS / 50 - 1, 2)
    design, values, weights = terms[used], smoothed(bridged(profile), 1.5)[used], ABOVE_BASELINE[used]
    for _ in range(20):
        coefficients = np.linalg.solve(design.T * weights @ design, design.T @ (weights * values))
        weights, before = np.where(values > design @ coefficients, ABOVE_BASELINE[used], 1.0), weights
        if (weights == before).all():
            break
    return terms @ coefficients


def pattern_of(profile: Floats) -> Floats:
    """A profile at POSITIONS without its background, its gaps and the grain of single nuclei."""
    return smoothed(bridged(np.where(TRUNK, profile - baseline(profile), np.nan)), BLUR)


def register(pattern: Floats, templates: Floats) -> Registered:
    """Try every shift and stretch, in both directions, against each template.

    Warps that fit almost as well as the best are blended in, so that a little noise cannot make it jump.
    """
    left, share = _warps()
    scaled = (pattern / max(np.abs(pattern).max(), np.finfo(float).tiny)).astype(np.float32)
    fits = []
    for directed in (scaled, scaled[::-1]):
        warped = directed[left] + np.diff(directed)[left] * share
        misfits = 1 + LEAST_MISFIT - (templates.astype(np.float32) @ standardized(warped).T).max(axis=0)
        fits.append((misfits, warped))
    direction = int(np.argmin([misfits.min() for misfits, _ in fits]))
    misfits, warped = fits[direction]
    shape = ((misfits.min() / misfits) ** SHARPNESS @ warped).astype(np.float64)
    return Registered(
        shape / max(shape.max(), 1e-6), bool(direction), float(1 + LEAST_MISFIT - misfits.min())
    )


def features(shapes: Floats) -> Floats:
    """The square root gives the faint stripes of a young embryo their say beside the bright first one."""
    return standardized(np.sqrt(np.maximum(shapes[..., ::2], 0) + 0.05)).astype(np.float64)


def learn_templates(patterns: Floats, minutes: Floats) -> Floats:
    """(TEMPLATES, WINDOW): mean shapes at evenly spaced ages, sharpened by registering to them."""
    ages = np.linspace(minutes.min(), minutes.max(), TEMPLATES)
    distances = ((ages[:, None] - minutes) / (AGE_WINDOW * np.ptp(minutes))) ** 2 / 2
    weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
    shapes = np.array([np.interp(WINDOW, POSITIONS, _likely_way_round(pattern)) for pattern in patterns])
    for _ in range(2):
        templates = standardized(weights @ standardized(shapes))
        shapes = np.array([register(pattern, templates).shape for pattern in patterns])
    return standardized(weights @ standardized(shapes))


def _likely_way_round(pattern: Floats) -> Floats:
    """Right for most embryos, which is enough: the brightest stripe is the first or the last."""
    peak = POSITIONS[pattern.argmax()]
    return pattern[::-1] if peak < 29 or 56 < peak < 71 else pattern


def standardized(shapes: NDArray[Any]) -> NDArray[Any]:
    """Mean 0 and length 1 along the last axis, so that a product of two is their correlation."""
    centred = shapes - shapes.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.einsum("...i,...i", centred, centred) + 1e-12)[..., None]


@cache
def _warps() -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """(warps, WINDOW): the grid point left of each place that is read, and the way on to the next."""
    places = (WINDOW - PIVOT) * STRETCHES[:, None, None] + PIVOT + SHIFTS[:, None]
    steps = np.clip((places.reshape(-1, len(WINDOW)) - POSITIONS[0]) / STEP, 0, len(POSITIONS) - 1.001)
    return steps.astype(np.intp), (steps % 1).astype(np.float32)
