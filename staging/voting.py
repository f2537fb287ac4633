"""From the pool's decisions to votes, stage scores and fine stages. Yuan et al. 2014, section 2.3."""

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import REFINED_STAGES, STAGES
from staging.features import Floats

Doubles = NDArray[np.float64]
Integers = NDArray[np.integer]

TIE_BREAK = 0.02  # the share of the histogram that comes from the decision values
SPREAD = 0.1  # how much of that a stage lends to the next, so that distant stages lean the right way
KNEE = 0.49  # a neighbour's share above this is squeezed into the rest of the half stage


def tally(decisions: Floats, accuracies: Floats) -> tuple[Floats, Floats]:
    """The shares of the accuracy-weighted votes, and the weighted mean of the decision values.

    (images, models, stages) gives two of (images, stages). `accuracies` is (models,), or
    (images, models) with zero for a model that has no say on an image.
    """
    images, models, stages = decisions.shape
    says = np.broadcast_to(accuracies / accuracies.sum(axis=-1, keepdims=True), (images, models))
    cells = decisions.argmax(axis=2) + stages * np.arange(images)[:, None]
    votes = np.bincount(cells.ravel(), says.ravel(), images * stages).reshape(images, stages)
    return votes.astype(np.float32), (says[:, None] @ decisions)[:, 0]


def histogram(votes: Floats, probabilities: Doubles) -> Doubles:
    """The votes plus a small term from the decision values' probabilities, so that no stage has zero."""
    return votes + TIE_BREAK * probabilities @ SPREAD ** np.abs(np.subtract.outer(STAGES, STAGES))


def stage_scores(histograms: Doubles, stages: Integers) -> Doubles:
    """Move each stage towards its stronger neighbour, by that neighbour's share of the two.

    A curated stage may have fewer votes than its neighbour. Squeezing, where clipping would tie
    such images, keeps their order and leaves every score strictly within half a stage.
    """
    padded = np.pad(histograms, ((0, 0), (1, 1)))
    before, own, after = (padded[np.arange(len(stages)), stages - STAGES[0] + shift] for shift in range(3))
    neighbour = np.maximum(before, after)
    share = np.interp(neighbour / (neighbour + own), (0, KNEE, 1), (0, KNEE, 0.4999))
    return np.where(after > before, share, -share) + stages


def fit_thirds(stages: Integers, scores: Doubles) -> Doubles:
    """(13, 2, 2): the scores that cut each refined stage's early and late half into equal thirds."""
    cuts = np.empty((len(REFINED_STAGES), 2, 2))
    for index, stage in enumerate(REFINED_STAGES):
        for late in (0, 1):
            own = scores[(stages == stage) & ((scores > stage) == late)]
            ends = stage + np.array([late - 1, late]) / 2
            cuts[index, late] = np.quantile(own if len(own) >= 3 else ends, (1 / 3, 2 / 3))
    return cuts


def refine(stage: int, score: float, cuts: Doubles) -> tuple[bool, int] | tuple[None, None]:
    """Whether the embryo is late in its stage, and its third of that sub-stage, from 0 to 2."""
    if stage not in REFINED_STAGES:
        return None, None
    late = score > stage
    return late, int(np.searchsorted(cuts[REFINED_STAGES.index(stage), int(late)], score))
