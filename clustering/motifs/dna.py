"""Many sequences as one array of bases."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

UNKNOWN = 4  # N, any other letter, and the break after each sequence
GAPS = b"-. \t\r\n"
_CODES = bytes(
    {"A": 0, "C": 1, "G": 2, "T": 3, "U": 3}.get(chr(byte).upper(), UNKNOWN) for byte in range(256)
)


class Dna:
    """Sequences end to end, with A, C, G and T as 0 to 3. Case is ignored and gaps are taken out."""

    def __init__(self, sequences: Iterable[str]) -> None:
        parts = [text.encode("ascii", "replace").translate(_CODES, GAPS) for text in sequences]
        self.lengths = np.array([len(part) for part in parts], dtype=np.int64)
        self.offsets = np.concatenate([[0], np.cumsum(self.lengths + 1)])
        self.bases = np.frombuffer(bytes([UNKNOWN]).join([*parts, b""]), dtype=np.uint8)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def base_counts(self) -> NDArray[np.int64]:
        """(sequences, 4)"""
        counts = [np.add.reduceat(self.bases == base, self.offsets[:-1], dtype=np.int64) for base in range(4)]
        return np.stack(counts, axis=1)

    @property
    def composition(self) -> NDArray[np.float64]:
        """(4,) frequencies over both strands, none of them zero."""
        counts = self.base_counts.sum(axis=0) + 1
        return (counts + counts[::-1]) / (2 * counts.sum())
