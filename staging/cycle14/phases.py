"""Age the paper's way: the phases of the low Fourier coefficients, PCA, and support vector regression."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from staging.cycle14.embryos import Floats
from staging.cycle14.intervals import Spread, fit_spread
from staging.cycle14.kernels import squared_distances

HARMONICS = (8, 16, 24)
COMPONENTS = (4, 8, 16)
COSTS = (20, 100)
INNER_FOLDS = 4
TUBE = 1  # minutes of error that cost the regression nothing


@dataclass(frozen=True)
class PhaseRegression:
    starts: Floats  # (harmonics,): each phase is taken in the range from its start to 2π above
    mean: Floats
    components: Floats  # (components, harmonics)
    support: Floats  # (vectors, components)
    weights: Floats
    gamma: float
    offset: float

    def predict(self, patterns: Floats) -> Floats:
        scores = (in_range(phases(patterns, len(self.starts)), self.starts) - self.mean) @ self.components.T
        return np.exp(-self.gamma * squared_distances(scores, self.support)) @ self.weights + self.offset


def phases(patterns: Floats, harmonics: int) -> Floats:
    return np.angle(np.fft.rfft(patterns)[:, 1 : harmonics + 1])


def range_starts(angles: Floats) -> Floats:
    """A cut through the widest empty arc leaves the least largest difference between two embryos."""
    ordered = np.sort(angles, axis=0)
    gaps = np.diff(ordered, axis=0, append=ordered[:1] + 2 * np.pi)
    return np.take_along_axis(ordered + gaps / 2, gaps.argmax(axis=0)[None], axis=0)[0]


def in_range(angles: Floats, starts: Floats) -> Floats:
    return starts + (angles - starts) % (2 * np.pi)


def fit_phases(patterns: Floats, minutes: Floats) -> tuple[PhaseRegression, Spread]:
    """Its sizes and cost are chosen by cross-validation among these embryos."""
    folds = np.argsort(np.argsort(minutes)) % INNER_FOLDS
    trials = {}
    for settings in product(HARMONICS, COMPONENTS, COSTS):
        trials[settings] = np.empty(len(minutes))
        for fold in range(INNER_FOLDS):
            fitted = _fit(patterns[folds != fold], minutes[folds != fold], *settings)
            trials[settings][folds == fold] = fitted.predict(patterns[folds == fold])
    best = min(trials, key=lambda settings: np.abs(trials[settings] - minutes).mean())
    return _fit(patterns, minutes, *best), fit_spread(trials[best], minutes)


def _fit(patterns: Floats, minutes: Floats, harmonics: int, components: int, cost: int) -> PhaseRegression:
    from sklearn.svm import SVR

    angles = phases(patterns, harmonics)
    starts = range_starts(angles)
    ranged = in_range(angles, starts)
    mean = ranged.mean(axis=0)
    axes = np.linalg.svd(ranged - mean, full_matrices=False)[2][:components]
    scores = (ranged - mean) @ axes.T
    gamma = 0.5 / max(float(scores.var(axis=0).sum()), 1e-9)
    svr = SVR(C=cost, epsilon=TUBE, gamma=gamma).fit(scores, minutes)
    weights, offset = svr.dual_coef_[0], float(svr.intercept_[0])
    return PhaseRegression(starts, mean, axes, svr.support_vectors_, weights, gamma, offset)
