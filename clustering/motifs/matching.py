"""Where a weight matrix reaches a score.

Scores are looked up eight bases at a time. The most telling eight positions are tried first, and a place
is dropped as soon as the best possible rest could not save it. Nothing is missed.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.dna import word_codes

WORD = 8
BLOCK = 2**18  # positions handled at once, so that the work stays in the processor's cache
SLACK = 1e-3  # more than the rounding of the single-precision tables


class Matcher:
    """An index costs about as much as five searches without one, and makes each far quicker."""

    def __init__(self, bases: NDArray[np.uint8], *, indexed: bool) -> None:
        self.bases = bases
        self.codes = word_codes(bases, WORD)
        self.index = _index(self.codes) if indexed else None

    def find(
        self, weights: NDArray[np.float64], least: float
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.float64]]:
        """Starts in order, whether each is on the minus strand, and scores, for (width, 4) weights."""
        plus, plus_scores = self._forward(weights, least)
        minus, minus_scores = self._forward(weights[::-1, ::-1], least)
        order = np.concatenate([plus * 2, minus * 2 + 1]).argsort()
        starts, scores = np.concatenate([plus, minus]), np.concatenate([plus_scores, minus_scores])
        return starts[order], order >= len(plus), scores[order]

    def _forward(
        self, weights: NDArray[np.float64], least: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        losses = weights.max(axis=1, keepdims=True) - weights
        allowed = weights.max(axis=1).sum() - least + SLACK
        (first, first_table), *rest = _tables(losses)
        found = [np.empty(0, np.int64)]
        for places, lost in self._places(first_table, allowed):
            starts = places - first
            for offset, table in rest:
                lost += table.take(self.codes.take(starts + offset, mode="clip"))
                alive = np.flatnonzero(lost <= allowed)
                starts, lost = starts[alive], lost[alive]
            found.append(starts)
        starts = np.concatenate(found)
        starts = starts[(starts >= 0) & (starts + len(weights) <= len(self.bases))]
        scores = np.zeros(len(starts))
        for offset, row in enumerate(np.column_stack([weights, np.full(len(weights), -np.inf)])):
            scores += row.take(self.bases[offset:].take(starts))
        return starts[scores >= least], scores[scores >= least]

    def _places(
        self, table: NDArray[np.float32], allowed: float
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.float32]]]:
        """In blocks, the positions of the words that lose no more than is allowed, and what they lose."""
        passes = table <= allowed
        if self.index is None:
            for start in range(0, len(self.codes), BLOCK):
                codes = self.codes[start : start + BLOCK]
                places = np.flatnonzero(passes.take(codes))
                yield places + start, table.take(codes[places])
            return
        positions, firsts, counts = self.index
        words = np.flatnonzero(passes)
        blocks = counts[words].cumsum() // BLOCK
        for some in np.split(words, np.flatnonzero(np.diff(blocks)) + 1):
            rows = _ranges(firsts[some], counts[some])
            yield positions.take(rows).astype(np.int64), table[some].repeat(counts[some])


def _index(
    codes: NDArray[np.unsignedinteger],
) -> tuple[NDArray[np.unsignedinteger], NDArray[np.int64], NDArray[np.int64]]:
    """Positions ordered by word, with each word's first row and number of rows. Sorted in pieces."""
    pieces = [(start, codes[start : start + 4 * BLOCK]) for start in range(0, len(codes), 4 * BLOCK)]
    tallies = [np.bincount(piece, minlength=4**WORD) for _, piece in pieces]
    counts = sum(tallies, np.zeros(4**WORD, np.int64))
    firsts = counts.cumsum() - counts
    positions = np.empty(len(codes), np.min_scalar_type(len(codes)))
    filled = firsts.copy()
    for (start, piece), tally in zip(pieces, tallies, strict=True):
        positions[_ranges(filled, tally)] = piece.argsort(kind="stable") + start
        filled += tally
    return positions, firsts, counts


def _ranges(firsts: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return (firsts - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())


def _tables(losses: NDArray[np.float64]) -> list[tuple[int, NDArray[np.float32]]]:
    """Offsets with the loss of every word there, the most telling first. Each position counts once."""
    left = np.vstack([losses, np.zeros((max(WORD - len(losses), 0), 4))]).astype(np.float32)
    tables: list[tuple[int, NDArray[np.float32]]] = []
    while not tables or left.any():
        telling = np.sqrt(left).sum(axis=1)
        offset = int(np.convolve(telling, np.ones(WORD), "valid").argmax())
        window = left[offset : offset + WORD]
        halves = (reduce(np.add.outer, half).ravel() for half in (window[:4], window[4:]))
        tables.append((offset, np.add.outer(*halves).ravel()))
        window[:] = 0
    return tables
