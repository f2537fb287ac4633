"""Arrays as the bytes of a column. Zstandard is many times quicker than Postgres's own compression."""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from search.maps.tally import MASK_BYTES, WIDTH

# Each of a map's arrays: its type, and the length of a row.
COUNTS = ("<u4", WIDTH)
MEMBERS = ("<i8", 2)
GENE_MASKS = ("u1", MASK_BYTES)


def pack(array: NDArray[Any], layout: tuple[str, int]) -> bytes:
    return bytes(imagecodecs.zstd_encode(array.astype(layout[0]).tobytes(), level=1))


def unpack(data: bytes | memoryview, layout: tuple[str, int]) -> NDArray[Any]:
    kind, width = layout
    return np.frombuffer(imagecodecs.zstd_decode(bytes(data)), kind).reshape(-1, width)
