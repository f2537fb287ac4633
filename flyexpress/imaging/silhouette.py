"""Where the embryo lies in a frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import Frame

WHITE = 250  # from this grey level up a pixel is the frame's white, allowing for resampling and JPEG


def silhouette(frame: Frame) -> NDArray[np.bool_]:
    """The embryo's pixels, at the frame's own size.

    Overexposed tissue is as white as the surround, so a pixel counts if it has tissue both above and
    below it.
    """
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
    tissue = grey < WHITE
    below_top = np.logical_or.accumulate(tissue, axis=0)
    above_bottom = np.logical_or.accumulate(tissue[::-1], axis=0)[::-1]
    return below_top & above_bottom
