"""From images' masks to genes' masks and their counts. Masks are packed: (rows, 320) bytes for 32×80 bits."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from flyexpress.imaging.frames import SMALL_SIZE

Packed = NDArray[np.uint8]
Integers = NDArray[np.int64]

WIDTH, HEIGHT = SMALL_SIZE
MASK_BYTES = WIDTH * HEIGHT // 8
CHUNK_BYTES = 1 << 20  # unpacked at a time, where 50,000 whole masks would take 130 MB
SPOT_RADIUS = 5  # pixels, about the width of a gap gene's band


def equal_parts(scores: NDArray[np.float64], parts: int) -> Integers:
    """Each score's part, from 0 for the lowest. Sizes differ by one at most, and ties keep their order."""
    ranks = np.argsort(np.argsort(scores, kind="stable"))
    return (2 * ranks + 1) * parts // (2 * max(len(scores), 1))


def consensus(masks: Packed, genes: Integers) -> tuple[Integers, Packed]:
    """The distinct genes in order, and for each the pixels that at least half of its stained masks cover.

    An empty mask has no vote, so a gene with only those is expressed nowhere.
    """
    distinct, rows = np.unique(genes, return_inverse=True)
    (voters,) = np.nonzero(masks.any(axis=1))
    votes_cast = np.bincount(rows[voters], minlength=len(distinct))
    kind = np.min_scalar_type(votes_cast.max(initial=0))
    ballots = csr_array((np.ones(len(voters), kind), (rows[voters], voters)), (len(distinct), len(masks)))
    needed = np.maximum((votes_cast + 1) // 2, 1).astype(kind)[:, None]
    agreed = [np.packbits(ballots @ bits >= needed, axis=1) for bits in _unpacked_chunks(masks)]
    return distinct, np.hstack(agreed)


def count(masks: Packed) -> NDArray[np.uint32]:
    """(32, 80): how many of the masks cover each pixel."""
    sums = [bits.sum(axis=0, dtype=np.uint32) for bits in _unpacked_chunks(masks)]
    return np.concatenate(sums).reshape(HEIGHT, WIDTH)


def _unpacked_chunks(masks: Packed) -> Iterator[NDArray[np.uint8]]:
    width = max(CHUNK_BYTES // max(len(masks), 1), 16)
    for start in range(0, MASK_BYTES, width):
        yield np.unpackbits(masks[:, start : start + width], axis=1)


def unpack(masks: Packed) -> NDArray[np.bool_]:
    return np.unpackbits(masks, axis=1).view(bool).reshape(-1, HEIGHT, WIDTH)


def covers(masks: Packed, row: int, column: int) -> NDArray[np.bool_]:
    byte, bit = divmod(row * WIDTH + column, 8)
    return (masks[:, byte] & (0x80 >> bit)) > 0


def areas(masks: Packed) -> Integers:
    return np.bitwise_count(np.ascontiguousarray(masks).view(np.uint64)).sum(axis=1, dtype=np.int64)


def jaccard(masks: Packed, other: Packed) -> NDArray[np.float64]:
    return areas(masks & other) / np.maximum(areas(masks | other), 1)


def focus(masks: Packed, row: int, column: int) -> NDArray[np.float64]:
    """How nearly each mask is a disc about the pixel: their cosine, low for a speck or a whole embryo."""
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    disc = np.hypot(rows - row, columns - column) <= SPOT_RADIUS
    return areas(masks & np.packbits(disc)) / np.sqrt(np.maximum(areas(masks), 1) * disc.sum())
