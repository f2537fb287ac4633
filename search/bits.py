"""Masks and blobs as Postgres stores them, and a mask as an address carries it."""

import base64
import re

import numpy as np
from numpy.typing import NDArray

from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE
from search.blobs import BLOB_FIELDS


def to_masks(bits: str | None) -> NDArray[np.bool_]:
    shape = (3, SMALL_SIZE[1], SMALL_SIZE[0])
    if bits is None:
        return np.zeros(shape, bool)
    return np.frombuffer(bits.encode(), np.uint8).reshape(shape) == ord("1")


def bit_text(masks: NDArray[np.bool_]) -> str:
    return (masks.astype(np.uint8) + ord("0")).tobytes().decode()


def weave(masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """One mask in place of three: along every row and column, the pixels take the thresholds in turn."""
    rows, columns = np.arange(masks.shape[1])[:, None], np.arange(masks.shape[2])
    return masks[(rows + columns) % 3, rows, columns]


def pack_mask(mask: NDArray[np.bool_]) -> str:
    """One 32×80 mask as text for an address: its bits, row by row, in URL-safe base64."""
    return base64.urlsafe_b64encode(np.packbits(mask).tobytes()).decode().rstrip("=")


def unpack_mask(name: str, text: str) -> NDArray[np.bool_]:
    """Empty text is an empty mask."""
    width, height = SMALL_SIZE
    if not text:
        return np.zeros((height, width), bool)
    if not re.fullmatch(rf"[\w-]{{{-(-width * height // 6)}}}", text, re.ASCII):
        raise InputError(f"the drawing in {name} is damaged, as when a link is cut short. Draw it again")
    packed = np.frombuffer(base64.urlsafe_b64decode(text + "=="), np.uint8)
    return np.unpackbits(packed).reshape(height, width).astype(bool)


def pack_blobs(blobs: NDArray[np.float32]) -> bytes:
    return blobs.astype("<f4").tobytes()


def unpack_blobs(data: bytes | memoryview) -> NDArray[np.float32]:
    return np.frombuffer(data, "<f4").reshape(-1, len(BLOB_FIELDS))
