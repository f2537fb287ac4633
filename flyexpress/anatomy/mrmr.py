"""Minimum-redundancy maximum-relevance feature selection, as in Peng et al. 2007, for many terms at once.

Features are cut into three levels, and compared by mutual information. Every count comes from a matrix
product, and a feature's redundancy with all others is worked out once, whichever terms choose it.
"""

import numpy as np
from numpy.typing import NDArray

from staging.features import Floats

CUT = 0.5  # standard deviations on either side of the mean


def three_levels(features: np.ndarray) -> NDArray[np.int8]:
    """Each column as -1, 0 or 1: below, near or above its mean."""
    centred, cut = features - features.mean(axis=0), CUT * features.std(axis=0)
    return (centred > cut).astype(np.int8) - (centred < -cut)


def select(features: np.ndarray, tagged: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    """(images, features) and (images, terms) give each term's first `count` features, in order.

    The next one is that whose information on the term most exceeds its mean information on those chosen.
    """
    terms, count = tagged.shape[1], min(count, features.shape[1])
    levels = three_levels(features)
    table = _Information(levels)
    relevance = table.on(tagged.astype(np.int8))
    # A constant feature repeats nothing, and would otherwise win over every useful one that repeats a little.
    relevance[:, np.ptp(levels, axis=0) == 0] = -1e6
    chosen, redundancy = np.empty((terms, count), np.intp), np.zeros_like(relevance)
    known: dict[int, Floats] = {}
    for step in range(count if terms else 0):
        chosen[:, step] = picks = (relevance - redundancy / max(step, 1)).argmax(axis=1)
        relevance[np.arange(terms), picks] = -np.inf
        if step + 1 < count:
            new = sorted(set(picks.tolist()) - known.keys())
            known.update(zip(new, table.on(levels[:, new]), strict=True))
            redundancy += [known[pick] for pick in picks.tolist()]
    return chosen


class _Information:
    """Mutual information, in nats, between some fixed columns of levels and any others."""

    def __init__(self, levels: NDArray[np.int8]) -> None:
        self._marks = _outer_levels(levels)
        self._totals = self._marks.sum(axis=0).reshape(2, -1)
        counts = np.arange(len(levels) + 1)
        self._spread = (counts * np.log(counts.clip(1))).astype(np.float32)  # n log n
        self._own = self._sum([*self._totals, len(levels) - self._totals.sum(axis=0)])

    def on(self, levels: NDArray[np.int8]) -> Floats:
        """(images, others) gives (others, fixed columns). The middle level's counts are the remainders."""
        images, marks = len(levels), _outer_levels(levels)
        totals = marks.sum(axis=0).reshape(2, -1, 1)
        low, high = (marks.T @ self._marks).reshape(2, levels.shape[1], *self._totals.shape)
        rows = zip(
            (low, high, self._totals - low - high), (*totals, images - totals.sum(axis=0)), strict=True
        )
        joint, theirs = np.zeros((levels.shape[1], len(self._own)), np.float32), np.zeros_like(totals[0])
        for cells, total in rows:
            joint += self._sum([cells[:, 0], cells[:, 1], total - cells[:, 0] - cells[:, 1]])
            theirs += self._sum([total])
        return (joint - theirs - self._own + self._spread[images]) / images

    def _sum(self, counts: list[Floats]) -> Floats:
        return np.add.reduce([self._spread.take(each.astype(np.int32)) for each in counts])


def _outer_levels(levels: NDArray[np.int8]) -> Floats:
    return np.hstack([levels < 0, levels > 0]).astype(np.float32)
