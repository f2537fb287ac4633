"""Probabilities of the stages that mean what they say, and a curated range as a prior on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flyexpress.catalog.stages import STAGES, StageRange
from staging.features import Floats
from staging.voting import Doubles, Integers

RANGES = list(StageRange)
SHRINKAGE = 0.5  # a ridge on the fitted coefficients, which matters only with few labels
STAGE_LATITUDE = 0.05  # how far a stage's weights may stray from the shared; tuned on Yuan's folds 1 to 4
PSEUDO_IMAGES = 10  # of each stage, spread over the ranges by OUTSIDE_ODDS
OUTSIDE_ODDS = 0.1  # before any counts: a stage's odds of lying one stage further outside a range
CARELESS_ODDS = 0.05  # and of getting any range at all by a slip


def softmax(scores: np.ndarray) -> Doubles:
    """Along the last axis."""
    raised = np.exp(scores.astype(np.float64) - scores.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def fit_choice(evidence: np.ndarray, chosen: Integers, shrinkage: float = SHRINKAGE) -> Doubles:
    """The coefficients c under which softmax(evidence @ c) makes the chosen options likeliest.

    `evidence` is (cases, options, terms). A conditional logit, by Newton's method with step halving.
    """
    evidence = evidence.astype(np.float64)
    cases, _, terms = evidence.shape

    def cost(coefficients: Doubles) -> float:
        likelihoods = softmax(evidence @ coefficients)[np.arange(cases), chosen]
        return float(shrinkage / 2 * coefficients @ coefficients - np.log(likelihoods + 1e-300).sum())

    coefficients = np.zeros(terms)
    for _ in range(100):
        probabilities = softmax(evidence @ coefficients)[..., None]
        centred = evidence - (probabilities * evidence).sum(axis=1, keepdims=True)
        slope = centred[np.arange(cases), chosen].sum(axis=0) - shrinkage * coefficients
        curvature = (probabilities * centred).reshape(-1, terms).T @ centred.reshape(-1, terms)
        step = np.linalg.solve(curvature + shrinkage * np.eye(terms), slope)
        if slope @ step < 1e-8:
            break
        while cost(coefficients + step) > cost(coefficients):
            step /= 2
        coefficients += step
    return coefficients


def fit_balance(decisions: Floats, stages: Integers) -> tuple[Doubles, Doubles]:
    """The matrix and the offsets that turn decision values, (images, stages), into log-probabilities.

    One against the rest favours stages 1-3 and 17, which have a neighbour on one side only. So each stage
    gets an offset, and weights on its own value and on its neighbours'. Fit it on left-out images.
    """
    same = np.eye(len(STAGES))
    shifts = [same[np.clip(np.arange(len(STAGES)) + shift, 0, len(STAGES) - 1)].T for shift in range(-2, 3)]
    shared = [same, shifts[1] + shifts[3], shifts[0] + shifts[4]]
    own = [STAGE_LATITUDE * shift * stage for shift in shifts[1:4] for stage in same]
    matrices = (same - same.mean()) @ np.array(shared + own)  # only differences between stages count
    evidence = np.concatenate(
        [decisions @ matrices, np.broadcast_to(same[:, None], (len(same), *decisions.shape))]
    )
    coefficients = fit_choice(np.moveaxis(evidence, 0, 2), stages - STAGES[0])
    return np.tensordot(coefficients[: len(matrices)], matrices, 1), coefficients[len(matrices) :]


@dataclass(frozen=True)
class RangePrior:
    likelihoods: Doubles  # (ranges, stages): how often curators give each range to each stage

    @classmethod
    def fit(cls, stages: Integers, ranges: Sequence[StageRange | None]) -> "RangePrior":
        outside = np.array([np.abs(np.subtract.outer(STAGES, each.stages)).min(axis=1) for each in RANGES])
        counts = OUTSIDE_ODDS**outside + CARELESS_ODDS
        counts *= PSEUDO_IMAGES / counts.sum(axis=0)
        for stage, stage_range in zip(stages, ranges, strict=True):
            if stage_range:
                counts[RANGES.index(stage_range), stage - STAGES[0]] += 1
        return cls(counts / counts.sum(axis=0))

    def update(self, probabilities: Doubles, stage_range: StageRange) -> Doubles:
        """Bayes' rule, for one image."""
        joint = probabilities * self.likelihoods[RANGES.index(stage_range)]
        return joint / joint.sum()


def calibration_error(confidences: Doubles, right: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in equal-width bins."""
    gaps = np.bincount(np.minimum(confidences * bins, bins - 1).astype(int), confidences - right)
    return float(np.abs(gaps).sum() / len(confidences))
