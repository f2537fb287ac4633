"""Seven algorithms on every partition, in parallel and with checkpoints. Yuan et al. 2014, section 2.2.4."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from flyexpress.catalog.stages import STAGES
from flyexpress.imaging.loggabor import FILTERS, GRID
from staging import solver
from staging.features import BLOCKS, FEATURES, Floats
from staging.solver import Loss, Objective

# Tuned on folds 1 to 4 of Yuan's images, for TUNED_IMAGES rows of unit mean square length.
TUNED_IMAGES = 1780
ALGORITHMS = {
    "SVM": Objective(Loss.HINGE, ridge=0.5),
    "lasso, squared": Objective(Loss.SQUARED, lasso=0.08),
    "group lasso, squared": Objective(Loss.SQUARED, group=0.25),
    "sparse group lasso, squared": Objective(Loss.SQUARED, lasso=0.03, group=0.15),
    "lasso, logistic": Objective(Loss.LOGISTIC, lasso=0.02),
    "group lasso, logistic": Objective(Loss.LOGISTIC, group=0.06),
    "sparse group lasso, logistic": Objective(Loss.LOGISTIC, lasso=0.007, group=0.04),
}
STEPS = 15
ALTERED_SHARE = 0.2  # of a partition's images, which it sees as if photographed again
SPREAD_FLOOR = 0.1  # of the features' mean standard deviation, so that still corners are not amplified
MOST_WORKERS = 4  # each holds about 0.5 GB


@dataclass(frozen=True)
class DensePool:
    """Every weight of every model. Models run by partition, then by algorithm."""

    centre: Floats  # (features,)
    scale: Floats  # (features,): the weights apply to (features - centre) / scale
    weights: NDArray[np.float16]  # (partitions, algorithms, stages, features)
    intercepts: Floats  # (partitions, algorithms, stages)

    def standardize(self, features: Floats) -> Floats:
        return (features.reshape(len(features), -1) - self.centre) / self.scale

    def decide(self, features: Floats, wanted: NDArray[np.bool_] | None = None) -> Floats:
        """Decision values, (images, models, stages); zero where `wanted`, (partitions, images), is false."""
        rows = self.standardize(features)
        decisions = np.zeros((len(rows), *self.intercepts.shape), np.float32)
        for partition, intercepts in enumerate(self.intercepts):
            chosen = slice(None) if wanted is None else wanted[partition]
            values = rows[chosen] @ self.partition_weights(partition).T
            decisions[chosen, partition] = values.reshape(-1, *intercepts.shape) + intercepts
        return decisions.reshape(len(rows), -1, len(STAGES))

    def partition_weights(self, partition: int) -> Floats:
        """(algorithms × stages, features)"""
        return self.weights[partition].reshape(-1, FEATURES).astype(np.float32)

    def balance(self, matrices: Floats, offsets: Floats) -> None:
        """From now on give decisions @ matrices + offsets, with a matrix and offsets for each algorithm."""
        for weights, intercepts in zip(self.weights, self.intercepts, strict=True):
            weights[:] = matrices.mT @ weights.astype(np.float32)
            intercepts[:] = (intercepts[:, None] @ matrices)[:, 0] + offsets

    def region_weights(self) -> Floats:
        """(stages, 16, 40): the mean length of each block's weights in the group-lasso models."""
        grouped = [index for index, each in enumerate(ALGORITHMS.values()) if each.group and not each.lasso]
        lengths = [
            np.linalg.norm(
                weights[grouped].astype(np.float32).reshape(-1, len(STAGES), FILTERS, *GRID), axis=2
            )
            for weights in self.weights
        ]
        return np.mean(lengths, axis=(0, 1))


def objectives_for(images: int) -> list[Objective]:
    """The algorithms, with sparse penalties that grow as the noise in a gradient does."""
    growth = (images / TUNED_IMAGES) ** 0.5
    return [
        replace(each, lasso=each.lasso * growth, group=each.group * growth) for each in ALGORITHMS.values()
    ]


def one_against_rest(stages: NDArray[np.integer]) -> Floats:
    """(stages, images) of 1 and -1."""
    return np.where(np.equal.outer(STAGES, stages), 1, -1).astype(np.float32)


def fit_pool(
    features: Floats,
    altered: Floats,
    stages: NDArray[np.integer],
    left_out: NDArray[np.bool_],
    checkpoints: Path | None = None,
    on_partition: Callable[[], None] = lambda: None,
) -> DensePool:
    """Fit every algorithm on every partition of `left_out`, (partitions, images), one to a core.

    `altered` are the features of the same embryos under other conditions.
    """
    shape = (len(left_out), len(ALGORITHMS), len(STAGES))
    spread = features.std(axis=0).ravel()
    scale = spread + SPREAD_FLOOR * spread.mean()
    pool = DensePool(
        centre=features.mean(axis=0).ravel(),
        scale=scale * np.linalg.norm(spread / scale),
        weights=np.empty((*shape, FEATURES), np.float16),
        intercepts=np.empty(shape, np.float32),
    )
    labels = one_against_rest(stages)
    settings = (
        ALGORITHMS,
        TUNED_IMAGES,
        STEPS,
        ALTERED_SHARE,
        solver.DAMPING,
        solver.RELAXATION,
        solver.STRIDES,
    )
    problem = hashlib.sha256(repr(settings).encode())
    for array in (labels, features, altered, pool.scale):
        problem.update(np.ascontiguousarray(array).data)

    def fit(partition: int) -> None:
        kept = np.flatnonzero(~left_out[partition])
        swapped = np.random.default_rng(partition).random(len(kept)) < ALTERED_SHARE
        key = hashlib.sha256(problem.digest() + kept.tobytes() + swapped.tobytes()).hexdigest()[:32]
        checkpoint = checkpoints / f"partition-{key}.npz" if checkpoints else None
        fitted = _read_checkpoint(checkpoint) if checkpoint else None
        if fitted is None:
            rows = features[kept]
            rows[swapped] = altered[kept[swapped]]
            rows = pool.standardize(rows).reshape(-1, FILTERS, BLOCKS)
            weights, intercepts = solver.solve(rows, labels[:, kept], objectives_for(len(kept)), STEPS)
            fitted = weights.reshape(pool.weights.shape[1:]).astype(np.float16), intercepts
            if checkpoint:
                _write_checkpoint(checkpoint, *fitted)
        pool.weights[partition], pool.intercepts[partition] = fitted

    with threadpool_limits(1), ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_WORKERS)) as workers:
        for _ in workers.map(fit, range(len(left_out))):  # an exception here cancels those not begun
            on_partition()
    return pool


def _read_checkpoint(path: Path) -> tuple[NDArray, NDArray] | None:
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return saved["weights"], saved["intercepts"]
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return None  # missing, or cut short when a run was killed


def _write_checkpoint(path: Path, weights: NDArray, intercepts: NDArray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, weights=weights, intercepts=intercepts)
