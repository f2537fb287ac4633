"""How far a predicted age may be off, learned from predictions for embryos that were left out."""

import math
from dataclasses import dataclass

import numpy as np

from staging.cycle14.embryos import CLASSES, Age, Floats

COVERAGE = 0.95
WIDENINGS = np.linspace(0, 2, 41)  # the logarithm of how much wider the youngest interval is than the oldest


@dataclass(frozen=True)
class Spread:
    """Half the interval is `at_start` minutes when the cycle begins, and shrinks exponentially."""

    at_start: float
    per_minute: float

    def age(self, predicted: float, cycle_minutes: float) -> Age:
        minutes = min(max(predicted, 0.0), cycle_minutes)
        half = self.at_start * math.exp(-self.per_minute * minutes)
        low, high = max(minutes - half, 0.0), min(minutes + half, cycle_minutes)
        return Age(minutes, low, high, temporal_class(minutes, cycle_minutes))


def temporal_class(minutes: float, cycle_minutes: float) -> int:
    return min(int(minutes / cycle_minutes * CLASSES), CLASSES - 1) + 1


def fit_spread(predicted: Floats, minutes: Floats) -> Spread:
    """The likeliest rate of shrinking under Laplace errors, then the conformal quantile for the width."""
    errors = np.abs(predicted - minutes) + 1e-6
    rates = WIDENINGS / np.ptp(minutes)
    scaled = errors * np.exp(rates[:, None] * predicted)
    best = int(np.argmin(np.log(scaled.mean(axis=1)) - rates * predicted.mean()))
    rank = min(math.ceil((len(errors) + 1) * COVERAGE), len(errors))
    return Spread(float(np.sort(scaled[best])[rank - 1]), float(rates[best]))
