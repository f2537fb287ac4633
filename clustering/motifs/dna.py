"""Many sequences as one array of bases."""

from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

UNKNOWN = 4  # N, any other letter, and the break after each sequence
COMPLEMENT = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)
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

    def with_bases(self, bases: NDArray[np.uint8]) -> Self:
        """Sequences of the same lengths, spelled otherwise."""
        other = copy(self)
        other.bases = bases
        vars(other).pop("gc_counts", None)
        return other

    def sequence_at(self, positions: NDArray[np.integer]) -> NDArray[np.int64]:
        return self.offsets.searchsorted(positions, side="right") - 1

    def sites(self, starts: NDArray[np.integer], reverse: NDArray[np.bool_], width: int) -> NDArray[np.uint8]:
        """(sites, width) bases, each as read on its own strand."""
        sites = self.bases.take(starts[:, None] + np.arange(width), mode="clip")
        sites[reverse] = COMPLEMENT[sites[reverse, ::-1]]
        return sites

    @cached_property
    def gc_counts(self) -> NDArray[np.int64]:
        """(sequences, 2): how many bases are G or C, and how many are known at all."""
        flags = self.bases - np.uint8(1) < 2, self.bases < UNKNOWN
        spans = list(zip(self.offsets[:-1].tolist(), self.offsets[1:].tolist(), strict=True))
        return np.array([[np.count_nonzero(flag[a:b]) for a, b in spans] for flag in flags], np.int64).T

    @property
    def composition(self) -> NDArray[np.float64]:
        """(4,) frequencies over both strands, none of them zero."""
        gc, known = self.gc_counts.sum(axis=0)
        share = (gc + 2) / (known + 4)
        return np.array([1 - share, share, share, 1 - share]) / 2


def word_codes(bases: NDArray[np.uint8], width: int) -> NDArray[np.unsignedinteger]:
    """The word of up to 32 bases that starts at each position, as a number in base 4.

    N counts as A, as does everything past the end: `known_words` tells which words are real.
    """
    codes: NDArray[np.unsignedinteger] = np.concatenate([bases & 3, np.zeros(width, np.uint8)])
    have = 1
    while have < width:
        more = min(have, width - have)
        longer = codes[:-more].astype(np.min_scalar_type(4 ** (have + more) - 1))
        longer *= 4**more
        longer |= codes[more:]  # where the two overlap, they agree
        codes, have = longer, have + more
    return codes[: len(bases)]


def known_words(bases: NDArray[np.uint8], width: int) -> NDArray[np.bool_]:
    """Whether the word at each position lies within one sequence and has no N."""
    return ~spread(bases[::-1] == UNKNOWN, width)[::-1]


def spread(starts: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
    """The positions covered by words of this width, from where they start."""
    covered, have = starts.copy(), 1
    while have < width:
        more = min(have, width - have)
        covered[more:] |= covered[:-more].copy()
        have += more
    return covered


def separate(starts: NDArray[np.integer], width: int) -> NDArray[np.bool_]:
    """Which of these ordered sites begin a run of overlapping ones: a palindrome or a repeat counts once."""
    return np.diff(starts, prepend=-width) >= width
