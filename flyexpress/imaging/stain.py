"""Extract the stain of a frame, as a graded map and as masks at three thresholds."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import Frame, to_grey
from flyexpress.imaging.silhouette import silhouette

STAIN_VERSION = 1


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


def extract_stain(frame: Frame, threshold: Threshold = Threshold.NORMAL) -> Stain:
    grey = to_grey(frame)
    inside = silhouette(grey)
    density = cv2.GaussianBlur(-np.log((grey + 8.0) / 263), (3, 3), 0.7)
    low, high = np.quantile(density[inside], [0.15, 0.995]) if inside.any() else (0, 0)
    factor = {Threshold.LOW: 0.6, Threshold.NORMAL: 1, Threshold.HIGH: 1.4}[threshold]
    if low > 0.5 and high - low < 0.3:
        return Stain(inside * np.uint8(255), np.stack([inside] * 3), Expression.UBIQUITOUS)
    if high - low < 0.1 * factor:
        return Stain(np.zeros_like(grey), np.zeros((3, *grey.shape), bool), Expression.NONE)
    graded = ((density - low) / (high - low)).clip(0, 1) * inside
    masks = graded > factor * np.array([0.2, 0.4, 0.6])[:, None, None]
    return Stain((graded * 255).astype(np.uint8), masks, Expression.PATTERNED)
