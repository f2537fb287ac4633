"""Which way up an embryo lies: one linear score for each stage, tried on each of the four mirrorings.

The scores are ridge regressions on all four mirrorings of every training image, with the three wrong
ones as negatives. That problem splits exactly into four a quarter as wide: the parts of the features
that are even or odd under each of the two mirrors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import STAGES
from flyexpress.imaging.frames import Flip
from flyexpress.imaging.loggabor import GRID
from staging.calibration import fit_choice, softmax
from staging.features import Floats, mirror
from staging.voting import Doubles, Integers

# (parts, flips): the sign that each part takes under each flip.
SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], np.float32)
RIDGE = 1.0  # against rows of unit mean square length; tuned on folds 1 to 4 of Yuan's images


def split_by_symmetry(features: Floats) -> Floats:
    """(images, 24, 16, 40) give (4, images, 3840). One quadrant of a part determines the others."""
    quadrants = np.stack([mirror(features, flip)[..., : GRID[0] // 2, : GRID[1] // 2] for flip in Flip])
    return (SIGNS / 4 @ quadrants.reshape(4, -1)).reshape(4, len(features), -1)


@dataclass(frozen=True)
class Templates:
    weights: Floats  # (parts, 3840, stages)
    intercepts: Floats  # (stages,)

    def match(self, features: Floats) -> Floats:
        """(images, flips, stages): how like an upright embryo of each stage each mirroring looks."""
        return np.einsum("pf,pis->ifs", SIGNS, split_by_symmetry(features) @ self.weights) + self.intercepts


def fit_templates(features: Floats, stages: Integers, subsets: NDArray[np.bool_]) -> list[Templates]:
    """Templates from the upright images of each of the `subsets`, (subsets, images)."""
    from scipy.linalg import cho_factor, cho_solve  # only training pays for this import

    parts = split_by_symmetry(features)
    centre = parts[0].mean(axis=0)
    parts[0] -= centre  # the odd parts have a mean of zero over the four mirrorings
    targets = np.equal.outer(stages, STAGES).astype(np.float32) / 4
    weights = np.empty((len(subsets), 4, parts.shape[2], len(STAGES)), np.float32)
    for index, part in enumerate(parts):
        gram = part @ part.T
        gram[np.diag_indices_from(gram)] += RIDGE * gram.diagonal().mean() + 1e-6
        wanted = targets - targets.mean(axis=0) if index == 0 else targets
        for subset, kept in enumerate(subsets):
            factor = cho_factor(gram[kept][:, kept].T, overwrite_a=True, check_finite=False)
            weights[subset, index] = part[kept].T @ cho_solve(factor, wanted[kept])
    return [Templates(each, targets.mean(axis=0) - centre @ each[0]) for each in weights]


@dataclass(frozen=True)
class FlipOdds:
    """Turns the matches of the templates into calibrated probabilities."""

    coefficients: Doubles

    @classmethod
    def fit(cls, matches: Floats, stages: Integers) -> "FlipOdds":
        """From upright images that the templates never saw."""
        return cls(fit_choice(_evidence(matches), stages - STAGES[0], shrinkage=0.01))

    def joint(self, matches: Floats) -> Doubles:
        """(images, flips, stages), summing to one for each image."""
        return softmax(_evidence(matches) @ self.coefficients).reshape(matches.shape)


def _evidence(matches: Floats) -> np.ndarray:
    padded = np.pad(matches, ((0, 0), (0, 0), (1, 1)), mode="edge")
    terms = [
        matches,
        padded[..., :-2] + padded[..., 2:],
        np.broadcast_to(matches.mean(1, keepdims=True), matches.shape),
    ]
    return np.stack(terms, axis=3).reshape(len(matches), -1, len(terms))
