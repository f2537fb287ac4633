"""Drawing a channel of a confocal embryo as a frame, so that search treats it like a stained photograph."""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import FRAME_SIZE, Flip, Frame, turn
from staging.cycle14.embryos import Analysis, Floats, Nuclei, Profiles

WIDTH, HEIGHT = FRAME_SIZE
TISSUE = 232  # the grey level of nuclei that do not express
DARKEST = 1.4  # the optical density of a channel's peak: that of a strong in situ
PEAK_QUANTILE = 0.995
# Both are shares of the background, chosen so that nuclei that differ by a tenth of it show no pattern.
NOISE = 0.2  # anything fainter is drawn as tissue
FAINT = 0.75  # a lower peak is not drawn at full contrast
BLUR = 0.4  # of the distance between nuclei: fills the gaps, and leaves a stripe three nuclei wide
ROUNDNESS = 2.4  # the exponent of the superellipse that stands in for a profile's unknown outline


def draw_frames(analysis: Analysis) -> list[Frame]:
    """One for each channel, without background, and facing the way that the file does."""
    levels, inside = (
        _between_nuclei(analysis.corrected) if analysis.corrected else _bands(analysis.corrected_profiles)
    )
    removed = analysis.profiles.intensities - analysis.corrected_profiles.intensities
    frames = []
    for level, along in zip(levels, removed.T, strict=True):
        background = max(float(np.nanmedian(along)), 0) if np.isfinite(along).any() else 0
        signal = level - NOISE * background
        peak = max(float(np.quantile(signal[inside], PEAK_QUANTILE)), FAINT * background, 1e-9)
        grey = np.where(inside, TISSUE * np.exp(-DARKEST * (signal / peak).clip(0, 1)), 255)
        frames.append(turn(grey.round().astype(np.uint8), Flip.AP if analysis.reversed else Flip.NONE))
    return frames


def _between_nuclei(nuclei: Nuclei) -> tuple[list[Floats], NDArray[np.bool_]]:
    """Each channel as a weighted mean of the nuclei near each pixel, and their convex hull."""
    columns, rows = _stretched(nuclei.ap, WIDTH), _stretched(-nuclei.dv, HEIGHT)
    inside = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.fillConvexPoly(inside, cv2.convexHull(np.column_stack([columns, rows])), (1,))
    blur = max(BLUR * np.sqrt(inside.sum() / len(nuclei)), 1)

    def spread(values: Floats) -> Floats:
        points = np.bincount(rows * WIDTH + columns, values, HEIGHT * WIDTH).reshape(HEIGHT, WIDTH)
        return np.asarray(cv2.GaussianBlur(points, (0, 0), blur), np.float64)

    weights = np.maximum(spread(np.ones(len(nuclei))), 1e-12)
    return [spread(np.nan_to_num(values)) / weights for values in nuclei.intensities.T], inside.view(bool)


def _stretched(percent: Floats, pixels: int) -> NDArray[np.int32]:
    return ((percent - percent.min()) / max(np.ptp(percent), 1e-9) * (pixels - 1)).round().astype(np.int32)


def _bands(profiles: Profiles) -> tuple[list[Floats], NDArray[np.bool_]]:
    """A profile says nothing of the D-V axis, so each of its values fills a column."""
    across, down = np.meshgrid(*((np.arange(side) + 0.5) / side * 2 - 1 for side in FRAME_SIZE))
    levels = [
        np.interp(50 + 50 * across, profiles.ap, np.nan_to_num(values)) for values in profiles.intensities.T
    ]
    return levels, np.abs(across) ** ROUNDNESS + np.abs(down) ** ROUNDNESS <= 1
