"""The training images, recognised by a hash, with what the models that left each out made of it.

Compression mixes the models, so these verdicts are taken from the uncompressed pool and stored.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flyexpress.imaging.frames import Flip, Frame, turn


def canonical(grey: Frame) -> tuple[Frame, Flip]:
    """The one of an image's four mirrorings that stands for them all, and the flip that gives it."""
    flip = min(Flip, key=lambda flip: turn(grey, flip).tobytes())
    return turn(grey, flip), flip


def fingerprint(grey: Frame) -> int:
    """Of a canonical mirroring."""
    return int.from_bytes(hashlib.blake2b(grey.tobytes(), digest_size=8).digest())


@dataclass(frozen=True)
class Memory:
    fingerprints: NDArray[np.uint64]  # (images,)
    votes: NDArray[np.float16]  # (images, stages)
    decisions: NDArray[np.float16]  # (images, stages)
    opinions: NDArray[np.float16]  # (images, stages), of neighbours from other groups
    matches: NDArray[np.float16]  # (images, flips, stages), with flips from the canonical mirroring

    def recall(self, greys: NDArray[np.uint8]) -> tuple[list[int], list[int]]:
        """Which of these canonical mirrorings are training images, and their rows here."""
        rows = [self._rows.get(fingerprint(grey)) for grey in greys]
        return [i for i, row in enumerate(rows) if row is not None], [row for row in rows if row is not None]

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.fingerprints.tolist())}
