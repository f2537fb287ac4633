"""Naming a motif after the known ones that it resembles, in the manner of Gupta et al. 2007.

Positions are compared by the distance between their probabilities. A match's p-value is that of doing as
well with a motif whose positions are drawn at random from the known ones.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.matrices import Motif

SIGNIFICANT = 0.05  # E-value
STEPS = 40  # in the greatest distance between two positions
MOST_WIDTH = 40  # of a wider query, the most informative stretch is compared
GENERIC = 300  # positions added to the known ones, which may be too few to stand for chance


class Match(NamedTuple):
    index: int  # type: ignore[assignment]
    known: Motif
    similarity: float  # 0 to 1, over the positions that overlap
    p_value: float  # of so good a match with this known motif, at any offset and on either strand
    e_value: float  # the p-value times the number of known motifs
    offset: int  # of the query's first position within the known motif, once that is turned
    reverse: bool  # whether the known motif is turned to its reverse complement

    @property
    def significant(self) -> bool:
        return self.e_value <= SIGNIFICANT


def nearest_known(motif: Motif, known: Sequence[Motif], *, limit: int = 3) -> list[Match]:
    """The best matches first, significant or not. `index` is the place in `known`."""
    if not known:
        return []
    width = min(motif.width, MOST_WIDTH)
    skipped = int(np.convolve(motif.information, np.ones(width), "valid").argmax())
    query = motif.probabilities[skipped : skipped + width]
    turned = [rows for each in known for rows in (each.probabilities, each.probabilities[::-1, ::-1])]
    scores = _scores(query, np.vstack([*turned, _generic()]))
    null = _Null(scores)
    bounds = np.cumsum([0, *map(len, turned)])
    matches = []
    for index, each in enumerate(known):
        totals = np.array(
            [null.totals(scores[:, bounds[k] : bounds[k + 1]]) for k in (2 * index, 2 * index + 1)]
        )
        reverse, place = divmod(int(totals.argmax()), totals.shape[1])
        p_value, offset = null.p_value(int(totals.max()), each.width), place - width + 1
        overlap = np.diagonal(scores[:, bounds[2 * index + reverse] :][:, : each.width], offset)
        similarity = float(overlap.mean() / STEPS)
        matches.append(
            Match(index, each, similarity, p_value, p_value * len(known), offset - skipped, bool(reverse))
        )
    return sorted(matches, key=lambda match: (match.p_value, -match.similarity))[:limit]


def _scores(query: NDArray[np.float64], positions: NDArray[np.float64]) -> NDArray[np.int64]:
    """(width, positions), from 0 for two different fixed bases to STEPS for the same probabilities."""
    squares = (query**2).sum(axis=1)[:, None] + (positions**2).sum(axis=1) - 2 * query @ positions.T
    return np.rint(STEPS * (1 - np.sqrt(squares.clip(0, 2) / 2))).astype(np.int64)


@cache
def _generic() -> NDArray[np.float64]:
    return np.random.default_rng(0).dirichlet(np.full(4, 0.25), GENERIC)


class _Null:
    """A query position that overhangs the known motif scores what it would on average."""

    def __init__(self, scores: NDArray[np.int64]) -> None:
        self.width = len(scores)
        self.usual = np.rint(scores.mean(axis=1)).astype(np.int64)
        shares = [np.bincount(row, minlength=STEPS + 1) / len(row) for row in scores]
        self.tails = {}  # by the stretch of the query that overlaps: the chance of each total or more
        for start in range(self.width):
            chances = np.ones(1)
            for end in range(start + 1, self.width + 1):
                chances = np.convolve(chances, shares[end - 1])
                overhang = self.usual.sum() - self.usual[start:end].sum()
                padded = np.pad(chances, (overhang, STEPS * self.width + 1 - overhang - len(chances)))
                self.tails[start, end] = padded[::-1].cumsum()[::-1]

    def totals(self, scores: NDArray[np.int64]) -> NDArray[np.int64]:
        """The query's total at each offset, from 1 - width, against one known motif's (width, positions)."""
        totals = np.full(self.width + scores.shape[1] - 1, self.usual.sum())
        for position, gains in enumerate(scores - self.usual[:, None]):
            totals[self.width - 1 - position :][: len(gains)] += gains
        return totals

    def p_value(self, total: int, width: int) -> float:
        offsets = range(1 - self.width, width)
        tails = [self.tails[max(-at, 0), min(width - at, self.width)][total] for at in offsets]
        return float(-np.expm1(2 * np.log1p(-np.minimum(tails, 1 - 1e-12)).sum()))
