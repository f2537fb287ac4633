"""Finding the nuclei in one grey picture: filter, equalize, split at the centres, and threshold."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from staging.modelfile import ModelFile

Picture = NDArray[np.float32]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

SHIPPED = Path(__file__).parent / "trained" / "nuclei.npz"

# Lengths are in pixels of about 0.6 µm. The values were chosen on real crops and rendered embryos together.
SCALES = 1.8 * 1.2 ** np.arange(9)  # a nucleus has a radius of one to two of its scale
COARSENESS = 0.05  # the preference for larger blobs over the spots inside a nucleus
TEXTURE = 3  # the weight of chromatin's grain beside brightness
FIELD = 20  # over which brightness is equalized
DARKEST = 0.05  # of the bright level; equalization does not amplify what is darker
OUTLINE = 35  # this near the embryo's edge, the step to the dark field outweighs the nuclei
FAINTEST = (0.08, 0.45)  # a nucleus's contrast as a share of the clear ones': when packed, and when sparse
LARGEST = 13  # radius
CORE = 0.55  # of a nucleus's height above the cytoplasm; dimmer pixels are mixed with what lies around


@dataclass(frozen=True)
class Threshold:
    """A perceptron with one hidden layer, which says from a pixel's `clues` whether it is in its nucleus."""

    hidden: NDArray[np.float32]  # (clues, units)
    offsets: NDArray[np.float32]
    weights: NDArray[np.float32]
    offset: float

    def passes(self, clues: NDArray[np.float32]) -> Mask:
        return np.maximum(clues @ self.hidden + self.offsets, 0) @ self.weights + self.offset > 0


FILE = ModelFile("nuclei", 1, Threshold)


@dataclass(frozen=True)
class Candidates:
    """The pixels that are near enough to a centre to belong to its nucleus."""

    where: Mask
    owners: NDArray[np.int32]  # (pixels,): the nearest centre, from 1
    clues: NDArray[np.float32]  # (pixels, clues)
    central: Mask  # (pixels,)
    bright: Mask  # (pixels,)


@dataclass(frozen=True)
class Segmentation:
    labels: NDArray[np.int32]  # 0 between the nuclei, which are numbered from 1
    cores: NDArray[np.int32]  # the same without their dim rims


@cache
def shipped_threshold() -> Threshold:
    return FILE.read(SHIPPED)[0]


def blur(picture: NDArray[np.floating], sigma: float) -> Picture:
    return np.asarray(cv2.GaussianBlur(picture, (2 * int(3 * sigma) + 3,) * 2, sigma), np.float32)


def segment(picture: Picture, within: Mask | None = None, threshold: Threshold | None = None) -> Segmentation:
    """`picture` is 0 where there is no light, and its nuclei are 6 to 25 pixels across."""
    found = candidates(picture, np.ones(picture.shape, bool) if within is None else within)
    passed = (threshold or shipped_threshold()).passes(found.clues)
    labels, cores = np.zeros((2, *picture.shape), np.int32)
    labels[found.where] = found.owners * (found.central | passed)
    cores[found.where] = found.owners * (found.central | (passed & found.bright))
    return Segmentation(labels, cores)


def candidates(picture: Picture, inside: Mask) -> Candidates:
    # The median filter keeps edges. What it takes away is chromatin's grain, which marks nuclei too.
    light = blur(picture, 0.6)
    filtered = np.asarray(cv2.medianBlur(light, 5), np.float32)
    gain = _equalization(filtered, inside)
    grain = np.abs(light - filtered) * gain
    level = filtered * gain + TEXTURE * blur(grain, 2.5)

    interior = cv2.erode(inside.astype(np.uint8), np.ones((2 * OUTLINE + 1,) * 2, np.uint8)) > 0
    scale = _best_scale(level, interior)
    rows, columns, contrasts = _centres(level, inside, interior, scale)
    elsewhere = np.ones(picture.shape, np.uint8)
    elsewhere[rows, columns] = 0
    distance, nearest = cv2.distanceTransformWithLabels(
        elsewhere, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    where = (distance <= LARGEST) & (nearest > 0)
    owners, radius = nearest[where].astype(np.int32), distance[where]

    smooth, side = blur(level, 0.3 * scale), 2 * round(1.3 * scale) + 1
    cytoplasm = blur(0.7 * cv2.erode(smooth, np.ones((side, side), np.uint8)) + 0.3 * smooth, 2 * scale)
    heights = np.maximum((smooth - cytoplasm)[rows, columns], 1e-4)
    usual = float(np.quantile(heights, 0.7)) if len(heights) else 1.0
    height, ground = heights[owners - 1], cytoplasm[where]
    above = (smooth[where] - ground) / height
    usual_grain = float(grain[interior].mean()) + 1e-6
    # Touching nuclei are split halfway between their centres.
    borders = cv2.morphologyEx(nearest.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    to_border = cv2.distanceTransform((~borders).astype(np.uint8), cv2.DIST_L2, 3)[where]
    clues = [
        above,
        *((blur(level, sigma)[where] - ground) / usual for sigma in (1, 2, 4)),
        *(blur(grain, sigma)[where] / usual_grain - 1 for sigma in (1.5, 3.5)),
        contrasts[owners - 1],
        radius / 5,
        radius / scale,
        np.minimum(to_border, 6) / 3,
        radius / (radius + to_border + 1),
    ]
    stacked = np.clip(np.array(clues, np.float32).T, -5, 5)
    return Candidates(where, owners, stacked, radius < 1.5, above > CORE)


def _equalization(picture: Picture, inside: Mask) -> Picture:
    """Divided by the brightness around it, a dim nucleus stands out as far as a bright one."""
    bright = max(float(np.quantile(picture[::3, ::3][inside[::3, ::3]], 0.99)), 1e-9)
    small = np.asarray(
        cv2.resize(picture, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), picture.dtype
    )
    around = np.asarray(cv2.resize(blur(small, FIELD / 4), picture.shape[::-1]), np.float32)
    return np.asarray(1 / (np.maximum(around, 0) + np.float32(DARKEST * bright)), np.float32)


def _best_scale(level: Picture, interior: Mask) -> float:
    """The size at which the picture is most like bright blobs (Lindeberg 1998)."""
    half, sampled = np.asarray(cv2.pyrDown(level), np.float32), interior[::2, ::2]

    def strength(scale: float) -> float:
        finer, coarser = (blur(half, np.sqrt((scale * band) ** 2 - 1) / 2) for band in (0.8, 1.25))
        bright = np.maximum((finer - coarser)[sampled], 0)
        return float(np.cbrt((bright * bright) @ bright)) * scale**COARSENESS

    return float(max(SCALES, key=strength))


def _centres(level: Picture, inside: Mask, interior: Mask, scale: float) -> tuple[Indices, Indices, Picture]:
    """Rows, columns and contrasts of the peaks that fall off all round, as those along an edge do not."""
    response, side = blur(level, 0.55 * scale) - blur(level, 1.25 * scale), 2 * round(1.2 * scale) + 1
    highest = cv2.dilate(response, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    rows, columns = np.nonzero((response == highest) & (response > 1e-4) & inside)
    angles, pad = np.linspace(0, np.pi, 6, endpoint=False), int(1.5 * scale) + 1
    down, across = np.round(1.5 * scale * np.array([np.sin(angles), np.cos(angles)])).astype(int)[..., None]
    padded = np.pad(response, pad, "reflect")
    sides = [padded[rows + pad + way * down, columns + pad + way * across] for way in (1, -1)]
    falls = np.maximum(response[rows, columns] - (sides[0] + sides[1]) / 2, 0)
    contrasts = falls.min(axis=0) * (falls.min(axis=0) > 0.25 * falls.max(axis=0))

    counted = contrasts[interior[rows, columns]]
    contrasts /= max((counted**3).sum() / max((counted**2).sum(), 1e-12), 1e-12)  # faint peaks count little
    # In a packed layer nearly every peak is a nucleus. Between sparse nuclei, most are yolk and noise.
    clutter = np.mean(contrasts[interior[rows, columns]] < 0.5) if len(counted) else 1
    kept = contrasts > max(FAINTEST[0], FAINTEST[1] * clutter)
    return rows[kept], columns[kept], contrasts[kept]
