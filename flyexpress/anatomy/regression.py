"""Ridge regressions, one for each stage range, that share what they learn about each lineage.

A target is split into the part that the lineages explain and the rest. The rest is learned in its own
range. A lineage is learned in all ranges at once, under a prior that makes its weights drift slowly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from staging.features import Floats

# Tuned for the AUC within ranges on folds 0 to 2 of staged.csv.
KINSHIP = 0.5  # the prior correlation of a lineage's weights in neighbouring ranges
REST_RIDGE = 2.0  # times the ridge of the lineages, since the rest is mostly noise
LINEAGE_RIDGE = 3.0  # genes; shrinks the part of a target that is put down to a rare lineage


@dataclass(frozen=True)
class Task:
    """The labelled images of one stage range."""

    features: Floats  # (images, features)
    targets: Floats  # (images, targets)
    lineages: NDArray[np.bool_]  # (images, lineages)
    weights: Floats  # (images,)

    def only(self, images: NDArray[np.bool_]) -> "Task":
        return Task(self.features[images], self.targets[images], self.lineages[images], self.weights[images])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ values / max(float(self.weights.sum()), 1e-9)


class SharedRidge:
    """The sums that the regressions need. They are taken once, and then serve any ridge."""

    def __init__(self, tasks: Sequence[Task], kinship: float = KINSHIP) -> None:
        self._grams, self._lineages, self._rests, self._loadings = [], [], [], []
        for task in tasks:
            features, targets, lineages = (
                (values - task.mean(values)) * np.sqrt(task.weights)[:, None]
                for values in (task.features, task.targets, task.lineages)
            )
            loadings = ridge(lineages.T @ lineages, lineages.T @ targets, LINEAGE_RIDGE)
            self._grams.append(features.T @ features)
            self._lineages.append(features.T @ lineages)
            self._rests.append(features.T @ targets - self._lineages[-1] @ loadings)
            self._loadings.append(loadings)
        steps = np.arange(len(tasks))
        self._precision = np.linalg.inv(kinship ** np.abs(steps[:, None] - steps))

    def solve(self, strength: float) -> list[Floats]:
        """For each task, the (features, targets) weights of its centred features."""
        prior = np.kron(strength * self._precision, np.eye(len(self._grams[0]))).astype(np.float32)
        shared = ridge(linalg.block_diag(*self._grams) + prior, np.vstack(self._lineages), 0)
        return [
            ridge(gram, rest, REST_RIDGE * strength) + own @ loadings
            for gram, rest, loadings, own in zip(
                self._grams, self._rests, self._loadings, np.split(shared, len(self._grams)), strict=True
            )
        ]


def ridge(gram: np.ndarray, products: np.ndarray, strength: float) -> Floats:
    """The weights w that minimize |Xw - y|² + strength |w|², from XᵀX and Xᵀy."""
    system = gram.astype(np.float32)
    system[np.diag_indices_from(system)] += strength
    return linalg.cho_solve(linalg.cho_factor(system, overwrite_a=True), products.astype(np.float32))
