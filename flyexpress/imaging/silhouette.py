"""Where the embryo lies in a frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import Frame

WHITE = 250  # from this grey level up a pixel is the frame's white, allowing for resampling and JPEG


def silhouette(frame: Frame) -> NDArray[np.bool_]:
    """The embryo's pixels, at the frame's own size.

    Overexposed tissue is as white as the surround, so a pixel counts if it has tissue both above and
    below it, or close by on either side.
    """
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
    tissue = cv2.morphologyEx(
        (grey < WHITE).view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, grey.shape[1] // 40 * 2 + 1), np.uint8)
    )
    top, bottom = tissue.argmax(axis=0), len(tissue) - tissue[::-1].argmax(axis=0)
    rows = np.arange(len(tissue))[:, None]
    return (rows >= top) & (rows < bottom * tissue.any(axis=0))
