"""A second opinion on the stage: what the experts called the training embryos that look most alike.

Two ridge regressions, on the log-Gabor features and on `patches`, together give an embryo a place with
one coordinate for each stage. A training embryo's place comes from regressions that never saw its group,
so it is as far off as a new embryo's would be.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import STAGES
from staging.calibration import fit_choice, softmax
from staging.features import Floats, Greys
from staging.partitions import draw_folds
from staging.patches import count_shapes, learn_shapes
from staging.pool import SPREAD_FLOOR
from staging.ridge import cross_fit, predict_held_out
from staging.voting import Doubles, Integers

# Tuned on folds 1 to 4 of Yuan's images.
GABOR_RIDGE, SHAPE_RIDGE = 0.3, 0.1
REACH = 0.15  # of the places' mean square length: the square distance at which a neighbour's say is 1/e
SHARE_FLOOR = 0.02  # added to each stage's share, so that the neighbours alone rule nothing out

_CHUNK = 512  # places at a time, to bound the table of distances


@dataclass(frozen=True)
class Projection:
    """A ridge regression from features to the stages."""

    centre: Floats  # (features,)
    weights: Floats  # (features, stages)

    @classmethod
    def fit(
        cls, features: Floats, stages: Integers, folds: NDArray[np.intp], ridge: float
    ) -> tuple["Projection", Floats]:
        """Also each image's place by the regression that left out its fold."""
        rows = features.reshape(len(features), -1)
        centre, spread = rows.mean(axis=0), rows.std(axis=0)
        scale = spread + SPREAD_FLOOR * spread.mean() + np.float32(1e-6)
        rows = (rows - centre) / scale
        targets = np.equal.outer(stages, STAGES).astype(np.float32)
        weights = cross_fit(rows, targets - targets.mean(axis=0), folds, ridge)
        return cls(centre, weights[-1] / scale[:, None]), predict_held_out(weights, rows, folds)

    def place(self, features: Floats) -> Floats:
        return (features.reshape(len(features), -1) - self.centre) @ self.weights


@dataclass(frozen=True)
class Neighbours:
    shapes: Floats  # (pixels of a patch, shapes)
    by_gabor: Projection
    by_shapes: Projection
    places: Floats  # (training images, stages)
    stages: NDArray[np.uint8]  # (training images,)
    trust: Doubles  # (2,): the weights of the pool's and the neighbours' log-probabilities

    @classmethod
    def fit(
        cls, greys: Greys, features: Floats, stages: Integers, groups: NDArray, decisions: Floats
    ) -> tuple["Neighbours", Doubles]:
        """Also the opinion of each image among other groups. `decisions` are the pool's, out of bag."""
        folds, shapes = draw_folds(groups), learn_shapes(greys)
        by_gabor, first = Projection.fit(features, stages, folds, GABOR_RIDGE)
        by_shapes, second = Projection.fit(count_shapes(greys, shapes), stages, folds, SHAPE_RIDGE)
        places = first + second
        members = np.unique(groups, return_inverse=True)[1]
        chunks = (slice(start, start + _CHUNK) for start in range(0, len(places), _CHUNK))
        opinions = np.vstack(
            [_poll(places[own], places, stages, members[own, None] != members) for own in chunks]
        )
        trust = fit_choice(np.stack([decisions, opinions], axis=2), stages - STAGES[0])
        return cls(shapes, by_gabor, by_shapes, places, stages.astype(np.uint8), trust), opinions

    def opinions(self, greys: Greys, features: Floats) -> Doubles:
        """(images, stages): the logarithm of each stage's share among the neighbours of upright embryos."""
        asked = self.by_gabor.place(features) + self.by_shapes.place(count_shapes(greys, self.shapes))
        return _poll(asked, self.places, self.stages)

    def combine(self, decisions: Floats, opinions: Doubles) -> Doubles:
        """Calibrated probabilities of the stages, from the pool's mean decisions and these opinions."""
        return softmax(self.trust[0] * decisions + self.trust[1] * opinions)


def _poll(asked: Floats, places: Floats, stages: Integers, heard: NDArray[np.bool_] | bool = True) -> Doubles:
    lengths = (places**2).sum(axis=1)
    nearness = (2 * asked @ places.T - lengths) / (REACH * lengths.mean() + 1e-9)
    says = softmax(np.where(heard, nearness, -np.inf))
    return np.log(says @ np.equal.outer(stages, STAGES).astype(np.float64) + SHARE_FLOOR)
