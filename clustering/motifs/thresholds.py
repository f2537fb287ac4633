"""The distribution of a motif's scores over random DNA, and the score that a p-value stands for."""

import numpy as np
from numpy.typing import NDArray

from clustering.motifs.matrices import Motif
from flyexpress.errors import InputError

STEP = 1 / 256  # bits: each position's score is rounded to this for the distribution
LOOSEST = 1e-3  # the largest p-value of a site; one such is expected by chance every 500 bases
COMMONEST_WORD = 3e-3  # lets five fixed bases through, and not four


def check_p_value(p_value: float) -> None:
    if not 0 < p_value <= LOOSEST:
        raise InputError(f"the p-value of a site must be above 0 and at most {LOOSEST:g}")


class ScoreDistribution:
    """Every word's probability, summed by score one position at a time (Staden 1989)."""

    def __init__(self, motif: Motif, background: NDArray[np.float64]) -> None:
        self.log_odds = motif.log_odds(background)
        best = self.log_odds.max(axis=1, keepdims=True)
        self.best = float(best.sum())
        self.losses = np.rint((best - self.log_odds) / STEP).astype(np.int64)  # steps below the best base
        chances = np.ones(1)
        for losses in sorted(self.losses.tolist(), key=max):
            longer = np.zeros(len(chances) + max(losses))
            for loss, share in zip(losses, background, strict=True):
                longer[loss : loss + len(chances)] += share * chances
            chances = longer
        self.p_values = chances.cumsum()  # by a word's summed losses

    def threshold(self, p_value: float) -> float:
        """The least score in bits, midway between the last word taken and the first one left.

        A motif too short to reach the p-value keeps its best word, unless that is found everywhere.
        """
        check_p_value(p_value)
        if self.p_values[0] > COMMONEST_WORD:
            return self.best + 1
        first_left = int(self.p_values.searchsorted(max(p_value, self.p_values[0]), side="right"))
        last_taken = int(self.p_values.searchsorted(self.p_values[first_left - 1]))
        return self.best - STEP * (first_left + last_taken) / 2


def threshold(motif: Motif, background: NDArray[np.float64], p_value: float) -> float:
    """The score in bits from which `scanning.scan` reports a site."""
    return ScoreDistribution(motif, background).threshold(p_value)
