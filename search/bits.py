"""Stain masks as the text of a Postgres bit vector."""

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import SMALL_SIZE
from flyexpress.imaging.stain import Expression, Stain


def to_bits(stain: Stain) -> str | None:
    """None where there is no pattern: an empty mask has no Jaccard index."""
    if stain.expression is Expression.NONE:
        return None
    return (stain.masks.astype(np.uint8) + ord("0")).tobytes().decode()


def to_masks(bits: str | None) -> NDArray[np.bool_]:
    shape = (3, SMALL_SIZE[1], SMALL_SIZE[0])
    if bits is None:
        return np.zeros(shape, bool)
    return np.frombuffer(bits.encode(), np.uint8).reshape(shape) == ord("1")
