"""Kernel ridge regression that tunes itself by leaving out one embryo at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from staging.cycle14.embryos import Floats


@dataclass(frozen=True)
class Ridge:
    examples: NDArray[np.float16]  # (examples, features)
    weights: Floats
    reach: float  # the distance at which the kernel has fallen to 1/e
    offset: float

    def predict(self, features: Floats) -> float:
        distances = np.linalg.norm(self.examples.astype(np.float32) - features.astype(np.float32), axis=1)
        return float(np.exp(-distances / self.reach) @ self.weights + self.offset)


def squared_distances(first: Floats, second: Floats) -> Floats:
    return np.maximum((first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T, 0)


def fit_ridge(
    features: Floats,
    targets: Floats,
    groups: NDArray[np.intp],
    *,
    offset: float,
    reaches: Sequence[float],
    penalties: Sequence[float],
) -> tuple[Ridge, Floats]:
    """The fit with the least absolute error, and what it predicts for each example without that one's group.

    Far from all examples it predicts `offset`.
    """
    examples = features.astype(np.float16)
    distances = np.sqrt(squared_distances(examples.astype(np.float64), examples.astype(np.float64)))
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    fits = []
    for reach, penalty in product(reaches, penalties):
        inverse = np.linalg.inv(np.exp(-distances / reach) + penalty * np.eye(len(examples)))
        weights = inverse @ (targets - offset)
        left_out = targets.astype(np.float64)
        for rows in members:  # the block form of the leave-one-out identity
            left_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
        fits.append((Ridge(examples, weights, float(reach), float(offset)), left_out))
    return min(fits, key=lambda fit: np.abs(fit[1] - targets).mean())
