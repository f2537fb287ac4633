"""From regression scores to probabilities that mean what they say."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from staging.features import Floats

# Slopes are in log odds for a standard deviation of the score. A term with six examples cannot fix its
# own, so each is drawn towards the median of its range.
SLOPE_SPREAD = 0.3
LEAST_SLOPE = 0.1  # more evidence never makes a term less likely
PSEUDO_IMAGES = 0.5  # with and without the term, so that a term on every image still has finite odds


def fit_logits(scores: Floats, tagged: NDArray[np.bool_], weights: Floats) -> tuple[Floats, Floats]:
    """Each term's slope and intercept: its probability is expit(slope × score + intercept).

    `scores` and `tagged` are (images, terms), and the scores come from models that never saw the image.
    """
    if not scores.size:
        return np.zeros(scores.shape[1], np.float32), np.zeros(scores.shape[1], np.float32)
    scales = np.sqrt(np.average(np.square(scores, dtype=np.float64), axis=0, weights=weights)) + 1e-6
    slopes, _ = _newton(scores / scales, tagged, weights, 1.0, 3 * SLOPE_SPREAD)
    slopes, intercepts = _newton(scores / scales, tagged, weights, float(np.median(slopes)), SLOPE_SPREAD)
    return (slopes / scales).astype(np.float32), intercepts.astype(np.float32)


def _newton(
    scores: np.ndarray, tagged: NDArray[np.bool_], weights: Floats, prior: float, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    """Logistic regressions of all terms at once, in steps short enough not to overshoot."""
    slopes, intercepts = np.full(scores.shape[1], prior), np.zeros(scores.shape[1])
    for _ in range(100):
        chances, usual = expit(scores * slopes + intercepts), expit(intercepts)
        errors, curvatures = tagged - chances, chances * (1 - chances)
        pull = weights @ errors + PSEUDO_IMAGES * (1 - 2 * usual)
        slope_pull = weights @ (errors * scores) - (slopes - prior) / spread**2
        level = weights @ curvatures + 2 * PSEUDO_IMAGES * usual * (1 - usual)
        mixed, steep = weights @ (curvatures * scores), weights @ (curvatures * scores**2) + spread**-2
        turn = ((slope_pull - mixed * pull / level) / (steep - mixed**2 / level)).clip(-0.5, 0.5)
        turn = np.maximum(turn, LEAST_SLOPE - slopes)
        shift = ((pull - mixed * turn) / level).clip(-1, 1)
        slopes, intercepts = slopes + turn, intercepts + shift
        if max(np.abs(turn).max(), np.abs(shift).max()) < 1e-5:
            break
    return slopes, intercepts
