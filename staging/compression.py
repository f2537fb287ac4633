"""The pool as two thin int8 factors, in place of its 242 million weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from staging.features import Floats

if TYPE_CHECKING:
    from staging.pool import DensePool

RANK = 320  # keeps the shipped file under 10 MB
OVERSAMPLING = 64


@dataclass(frozen=True)
class CompressedPool:
    """Decision values are ((features - centre) / scale @ directions.T * gains) @ loadings + intercepts."""

    centre: Floats  # (features,)
    scale: Floats  # (features,)
    directions: NDArray[np.int8]  # (rank, features)
    gains: Floats  # (rank,)
    loadings: NDArray[np.int8]  # (rank, models × stages)
    intercepts: Floats  # (models, stages)
    accuracies: Floats  # (models,), each on the images that it left out

    def decide(self, features: Floats) -> Floats:
        """Decision values, (images, models, stages)."""
        directions, loadings = self._factors
        scores = (features.reshape(len(features), -1) - self.centre) @ directions.T * self.gains
        return (scores @ loadings).reshape(len(features), *self.intercepts.shape) + self.intercepts

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        return self.directions / self.scale, self.loadings.astype(np.float32)


def compress(pool: "DensePool", accuracies: Floats, features: Floats, rank: int = RANK) -> CompressedPool:
    """Keep the main principal components of the decision values that the pool gives to `features`.

    A randomized SVD, which reads the weights one partition at a time.
    """
    rows = pool.standardize(features)
    partitions = range(len(pool.weights))

    def through(sketch: Floats) -> Floats:  # (k, outputs) to (k, features)
        parts = np.split(sketch, len(partitions), axis=1)
        return sum((parts[p] @ pool.partition_weights(p) for p in partitions), np.zeros((), np.float32))

    def back(sketch: Floats) -> Floats:  # (k, images) to (k, outputs), with orthonormal rows
        mixed = sketch @ rows
        return np.linalg.qr(np.vstack([pool.partition_weights(p) @ mixed.T for p in partitions]))[0].T

    width = min(rank + OVERSAMPLING, len(rows))
    span = back(np.random.default_rng(0).standard_normal((width, len(rows)), np.float32))
    span = back(np.linalg.qr(rows @ through(span).T)[0].T)
    spanned = through(span)
    leading = np.linalg.svd(spanned @ rows.T, full_matrices=False)[0][:, :rank].T
    directions, direction_steps = _quantize(leading @ spanned)
    loadings, loading_steps = _quantize(leading @ span)
    intercepts = pool.intercepts.reshape(len(accuracies), -1)
    return CompressedPool(
        pool.centre, pool.scale, directions, direction_steps * loading_steps, loadings, intercepts, accuracies
    )


def _quantize(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    steps = np.maximum(np.abs(matrix).max(axis=1), np.finfo(np.float32).eps) / np.float32(127)
    return np.rint(matrix / steps[:, None]).astype(np.int8), steps
