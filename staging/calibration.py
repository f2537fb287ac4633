"""Probabilities of the stages that mean what they say, and a curated range as a prior on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flyexpress.catalog.stages import STAGES, StageRange
from staging.features import Floats
from staging.voting import Doubles, Integers

RANGES = list(StageRange)
SHRINKAGE = 0.5  # a ridge on the fitted coefficients, which matters only with few labels
PSEUDO_IMAGES = 10  # of each stage, spread over the ranges by OUTSIDE_ODDS
OUTSIDE_ODDS = 0.1  # before any counts: a stage's odds of lying one stage further outside a range
CARELESS_ODDS = 0.02  # and of getting any range at all by a slip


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


@dataclass(frozen=True)
class Calibration:
    coefficients: Doubles  # of the terms of `_evidence`
    range_likelihoods: Doubles  # (ranges, stages): how often curators give each range to each stage

    @classmethod
    def fit(cls, decisions: Floats, stages: Integers, ranges: Sequence[StageRange | None]) -> "Calibration":
        """From the mean decision values of images that the deciding models never saw."""
        outside = np.array([np.abs(np.subtract.outer(STAGES, each.stages)).min(axis=1) for each in RANGES])
        counts = OUTSIDE_ODDS**outside + CARELESS_ODDS
        counts *= PSEUDO_IMAGES / counts.sum(axis=0)
        for stage, stage_range in zip(stages, ranges, strict=True):
            if stage_range:
                counts[RANGES.index(stage_range), stage - STAGES[0]] += 1
        return cls(fit_choice(_evidence(decisions), stages - STAGES[0]), counts / counts.sum(axis=0))

    def probabilities(self, decisions: Floats) -> Doubles:
        """(images, stages) of mean decision values give (images, stages)."""
        return softmax(_evidence(decisions) @ self.coefficients)

    def given_range(self, probabilities: Doubles, stage_range: StageRange) -> Doubles:
        """Bayes' rule, for one image."""
        joint = probabilities * self.range_likelihoods[RANGES.index(stage_range)]
        return joint / joint.sum()


def _evidence(decisions: Floats) -> np.ndarray:
    """For each stage: its own decision value, and the sum of its two neighbours'."""
    centred = decisions - decisions.mean(axis=1, keepdims=True)
    padded = np.pad(centred, ((0, 0), (1, 1)), mode="edge")
    return np.stack([centred, padded[:, :-2] + padded[:, 2:]], axis=2)


def follow_votes(probabilities: Doubles, histograms: Doubles) -> Doubles:
    """Give the highest probability to the winner of the vote. The two differ only in near ties."""
    images, likeliest, winner = np.arange(len(histograms)), probabilities.argmax(1), histograms.argmax(1)
    swapped = probabilities.copy()
    swapped[images, winner], swapped[images, likeliest] = probabilities.max(1), probabilities[images, winner]
    return swapped


def calibration_error(confidences: Doubles, right: np.ndarray, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in equal-width bins."""
    gaps = np.bincount(np.minimum(confidences * bins, bins - 1).astype(int), confidences - right)
    return float(np.abs(gaps).sum() / len(confidences))
