"""The frame, one embryo stretched to touch all four sides on white, and its flips."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from PIL import Image

FRAME_SIZE = (320, 128)  # width, height
SMALL_SIZE = (80, 32)  # the size of the public training images, and of patterns

# (height, width) grey or (height, width, 3) RGB. It is FRAME_SIZE, unless it arrived already
# standardized and smaller: enlarging that one would only blur what the models see.
Frame = NDArray[np.uint8]


class Flip(StrEnum):
    """What turns a levelled embryo upright: anterior left, dorsal up."""

    NONE = "none"
    AP = "ap"
    DV = "dv"
    AP_DV = "ap_dv"

    def then(self, other: "Flip") -> "Flip":
        """The one flip that does the work of this one followed by `other`."""
        flips = list(Flip)
        return flips[flips.index(self) ^ flips.index(other)]


def turn(frame: Frame, flip: Flip) -> Frame:
    """Mirror a frame left to right (`ap`), top to bottom (`dv`), or both."""
    rows = -1 if flip in (Flip.DV, Flip.AP_DV) else 1
    columns = -1 if flip in (Flip.AP, Flip.AP_DV) else 1
    return np.ascontiguousarray(frame[::rows, ::columns])


def to_grey(frame: Frame, size: tuple[int, int] = SMALL_SIZE) -> Frame:
    """A frame as the public training images were made: Pillow's grey, then a bicubic resize."""
    return np.asarray(Image.fromarray(frame).convert("L").resize(size, Image.Resampling.BICUBIC))
