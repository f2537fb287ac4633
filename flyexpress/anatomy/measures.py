"""How well predicted terms agree with the curators'."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flyexpress.anatomy.labels import RANGES

COMMONEST = 10
JUDGED_RANGES = range(1, len(RANGES))  # stages 1-3 have next to no anatomy

Marks = NDArray[np.bool_]


def auc(truth: Marks, scores: np.ndarray) -> float:
    """The chance that an image with the term outscores one without, a tie being half. NaN without both."""
    positives, negatives = scores[truth], np.sort(scores[~truth])
    if not (len(positives) and len(negatives)):
        return np.nan
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / 2 / len(negatives))


def f1(truth: Marks, called: Marks) -> float:
    marked = truth.sum() + called.sum()
    return float(2 * (truth & called).sum() / marked) if marked else np.nan


def commonest(tagged: Marks, count: int = COMMONEST) -> NDArray[np.intp]:
    """The columns of the terms that most images have. A tie goes to the earlier column."""
    return np.argsort(-tagged.sum(axis=0), kind="stable")[: min(count, tagged.any(axis=0).sum())]


def aucs_within_ranges(
    tagged: Marks, scores: np.ndarray, ranges: NDArray[np.intp], judged: Marks | bool = True
) -> dict[int, float]:
    """For each range from 4-6 on, the mean AUC of its ten commonest terms, on its `judged` images."""
    found = {}
    for index in JUDGED_RANGES:
        rows = (ranges == index) & judged
        found[index] = mean(auc(tagged[rows, t], scores[rows, t]) for t in commonest(tagged[ranges == index]))
    return found


def mean(values: Iterable[ArrayLike]) -> float:
    """Of those that are defined, and NaN if none is."""
    array = np.array(list(values), float)
    return float(np.nanmean(array)) if np.isfinite(array).any() else np.nan


def shown(value: float, form: str = ".3f") -> str:
    return "too few images" if np.isnan(value) else format(value, form)
