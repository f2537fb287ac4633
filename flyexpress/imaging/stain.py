"""Extract the stain of a frame, as a graded map and as masks at three thresholds.

Stain is measured as optical density above that of the embryo's own palest tissue, so exposure and
colour casts cancel. Grey and colour frames share that measure, which keeps their patterns comparable.
Colour is used only to discount darkness that is not blue-purple: shadows, yolk and the embryo's edge.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from flyexpress.imaging.frames import SMALL_SIZE, Frame, to_grey
from flyexpress.imaging.silhouette import silhouette

STAIN_VERSION = 3

Floats = NDArray[np.float32]

# Natural-log density of each grey level. The offset stands for stray light, and keeps black finite.
DENSITY = -np.log((np.arange(256, dtype=np.float32) + 8) / 263)
PLANE = (  # the terms of a slope: x, y and a constant
    *np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in SMALL_SIZE)),
    np.ones(SMALL_SIZE[::-1], np.float32),
)
MIXED_RIM = 1.5  # pixels; the outermost are blended with the white surround
LEAST_INTERIOR = 128  # pixels; with fewer, the frame is empty

# Tuned for nDCG@10 on folds 0 to 2 of staged.csv, and for grey copies of colour.csv to find their originals.
BLUR = 0.5  # pixels of the 80×32 pattern
PALE_QUANTILE = 0.2  # of the embryo's pixels; the level of unstained tissue
PEAK_QUANTILE = 0.995
SPOT_SHARE = 0.8  # of the darkest pixel: the peak of a pattern too small for that quantile
WEAK_PEAK = 0.3  # density; a fainter pattern is not stretched fully, which would bring up the tissue
CUTS = (0.25, 0.45, 0.68)  # shares of the peak
SATURATION = 1.0  # density; compresses the darkest stain, so that it does not hide the moderate
RIM_SHADOW, RIM_DEPTH = 0.16, 3.0  # density at the edge, and the pixels over which it fades
MAX_TILT = 0.1  # density from the middle to an end or a side that is put down to uneven light
MAX_RELIEF, RELIEF_DEPTH = 0.15, 3.0  # the same for the side that oblique light shades
SHADING_ERROR = 0.15  # density; a pixel much further from the fitted shading is stain
DARKEST_TISSUE = 0.4  # density; pale tissue darker than this is itself stained
EVEN_SHARES = (1.0, 0.5, 0.0)  # how much of such even stain counts towards each mask

# Tuned on the frames of colour.csv and raw.csv, model-labelled as unstained, ubiquitous or patterned.
DENSITY_PER_BLUE = 4.0  # the purplest stain is this much darker than it is blue
RIM_BLUE = 0.03  # DIC optics tint the shaded edge
BLUEST_TISSUE = 0.12  # pale tissue bluer than this is itself stained
BLACK = (0.8, 1.3)  # densities between which colour ceases to count, since strong stain is black
LEAST_PEAK = 0.2  # density
LEAST_GREY_PEAK = 0.16  # lower, since 0.2 would set aside a tenth of staged.csv
UBIQUITOUS_COVER = 0.65  # of the embryo, under the faint mask
UBIQUITOUS_SPREAD = 0.6  # the range of its density, over the median


class Threshold(StrEnum):
    """A user's correction: `low` takes in fainter stain, and `high` keeps only strong stain."""

    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


class Expression(StrEnum):
    NONE = "none"
    UBIQUITOUS = "ubiquitous"
    PATTERNED = "patterned"


@dataclass(frozen=True)
class Stain:
    graded: NDArray[np.uint8]  # (32, 80)
    masks: NDArray[np.bool_]  # (3, 32, 80), nested, from faint to strong
    expression: Expression


# How each threshold scales the cuts, and the least peak that counts as stain.
SCALES = {Threshold.LOW: (0.6, 0.4), Threshold.NORMAL: (1.0, 1.0), Threshold.HIGH: (1.35, 1.8)}


def extract_stain(frame: Frame, threshold: Threshold = Threshold.NORMAL) -> Stain:
    """The stain of a grey or colour frame of any size."""
    grey = to_grey(frame)
    inside = silhouette(grey)
    bordered = cv2.copyMakeBorder(inside.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = np.asarray(cv2.distanceTransform(bordered, cv2.DIST_L2, 5), np.float32)[1:-1, 1:-1]
    core, interior = depth > MIXED_RIM, depth > RIM_DEPTH
    nothing = Stain(np.zeros_like(grey), np.zeros((len(CUTS), *grey.shape), bool), Expression.NONE)
    if np.count_nonzero(interior) < LEAST_INTERIOR:
        return nothing

    density = _smooth(DENSITY[grey], core)
    density -= _shading(density, depth, core)
    blue = _blueness(frame, core)
    local, even = _above_tissue(density, blue, depth, core)

    cut_scale, peak_scale = SCALES[threshold]
    least = peak_scale * (LEAST_GREY_PEAK if blue is None else LEAST_PEAK)
    darkest = float(local[core].max())
    if darkest + 2 * even < least:
        return nothing
    peak = max(_quantile(local[core], PEAK_QUANTILE), SPOT_SHARE * darkest, min(WEAK_PEAK, 1.5 * darkest))
    shares = np.array(EVEN_SHARES, np.float32)[:, None, None] * even
    levels = _saturate(np.maximum(local + shares, 0)) / _saturate(np.maximum(peak + shares, least / 4))
    masks = (levels > np.array(CUTS)[:, None, None] * cut_scale) & inside
    # The graded map follows the threshold too: whatever lies at the middle cut keeps one grade.
    gamma = math.log(CUTS[1]) / math.log(CUTS[1] * cut_scale)
    graded = (np.minimum(levels[0], 1) ** gamma * inside * 255 + 0.5).astype(np.uint8)
    ubiquitous = masks[0][core].mean() > UBIQUITOUS_COVER and _spread(density[interior]) < UBIQUITOUS_SPREAD
    return Stain(graded, masks, Expression.UBIQUITOUS if ubiquitous else Expression.PATTERNED)


def _above_tissue(
    density: Floats, blue: Floats | None, depth: Floats, core: NDArray[np.bool_]
) -> tuple[Floats, float]:
    """The stain's density in two parts: a map of what exceeds the pale tissue, and what that tissue holds."""
    pale = _quantile(density[core], PALE_QUANTILE)
    rim = np.exp((1 - depth) / RIM_DEPTH)
    local = density - pale - RIM_SHADOW * rim
    even = max(pale - DARKEST_TISSUE, 0)
    if blue is not None:
        pale_blue = float(blue[core & (density <= pale + 0.02)].mean())
        # Yellow tissue turns grey in shadow and at its thin edge, which must not pass for turning blue.
        unstained = (pale_blue if pale_blue > 0 else pale_blue * (1 - rim) / 2) + RIM_BLUE * rim
        local = _without_shadow(local, blue - unstained, density)
        even = float(_without_shadow(even, pale_blue, pale))
        if pale_blue > BLUEST_TISSUE and local[core].max() < WEAK_PEAK:
            even = max(even, pale_blue)  # faint even stain, which only colour tells from dim light
    # With no local stain at all, the darkest pixel still holds the whole of the even stain.
    return np.asarray(local - min(float(local[core].max()), 0), np.float32), even


def _saturate(density: ArrayLike) -> Floats:
    return 1 - np.exp(np.divide(density, -SATURATION))


def _spread(values: Floats) -> float:
    return (_quantile(values, 0.95) - _quantile(values, 0.05)) / max(_quantile(values, 0.5), 1e-3)


def _quantile(values: Floats, share: float) -> float:
    rank = round(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def _smooth(values: Floats, core: NDArray[np.bool_]) -> Floats:
    """A blur of the core's values alone, which also carries them out over the rim."""
    weights = core.astype(np.float32)
    blurred = cv2.GaussianBlur(np.dstack([values * weights, weights]), (5, 5), BLUR)
    return np.asarray(blurred[..., 0] / np.maximum(blurred[..., 1], 1e-9), np.float32)


def _shading(density: Floats, depth: Floats, core: NDArray[np.bool_]) -> Floats:
    """What oblique light explains: a slight slope, and one edge shaded as much as the other is lit.

    Both are fitted robustly and then bounded, so that stain along one side is not explained away.
    """
    relief = cv2.GaussianBlur(np.exp(-depth / RELIEF_DEPTH), (7, 7), 1.5)
    facing = [cv2.Sobel(relief, -1, dx, 1 - dx, scale=RELIEF_DEPTH / 4) for dx in (1, 0)]
    terms = np.stack([*facing, *PLANE])
    design, target = terms[:, core].astype(np.float64), density[core]
    error = target - _quantile(target, 0.4)
    for _ in range(2):
        weighted = design / (1 + (error / SHADING_ERROR) ** 2) ** 2
        fit = np.linalg.solve(weighted @ design.T + 1e-2 * np.eye(len(design)), weighted @ target)
        error = target - fit @ design
    limits = np.array([MAX_RELIEF, MAX_RELIEF, MAX_TILT, MAX_TILT, 0])
    return np.tensordot(fit.clip(-limits, limits).astype(np.float32), terms, 1)


def _blueness(frame: Frame, core: NDArray[np.bool_]) -> Floats | None:
    """How much more red and green than blue each pixel absorbs, or None if the frame has no colour."""
    if frame.ndim == 2:
        return None
    small = cv2.resize(frame, SMALL_SIZE, interpolation=cv2.INTER_AREA)
    red, green, blue = (np.asarray(channel, np.uint8) for channel in cv2.split(small))
    if max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(green, blue, cv2.NORM_INF)) <= 2:
        return None
    return _smooth((DENSITY[red] + DENSITY[green]) / 2 - DENSITY[blue], core)


def _without_shadow(darker: Floats | float, bluer: Floats | float, density: Floats | float) -> Floats:
    """The part of some darkening that its colour shows to be stain."""
    stain = np.minimum(darker, DENSITY_PER_BLUE * np.maximum(bluer, 0))
    return stain + (darker - stain) * np.clip((density - BLACK[0]) / (BLACK[1] - BLACK[0]), 0, 1)
