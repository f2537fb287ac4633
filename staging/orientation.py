"""Which way up an embryo lies: one linear template for each stage, tried on each of the four mirrorings.

The templates are ridge regressions on all four mirrorings of every training image, with the three wrong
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
from staging.ridge import cross_fit
from staging.voting import Doubles, Integers

# (parts, flips): the sign that each part takes under each flip.
SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], np.float32)
BLASTODERM = np.less(STAGES, 6)  # before gastrulation, when dorsal and ventral look much alike
RIDGE = 1.0  # tuned on folds 1 to 4 of Yuan's images


def split_by_symmetry(features: Floats) -> Floats:
    """(images, 24, 16, 40) give (4, images, 3840). One quadrant of a part determines the others."""
    quadrants = np.stack([mirror(features, flip)[..., : GRID[0] // 2, : GRID[1] // 2] for flip in Flip])
    return (SIGNS / 4 @ quadrants.reshape(4, -1)).reshape(4, len(features), -1)


@dataclass(frozen=True)
class Templates:
    weights: Floats  # (parts, 3840, stages)
    intercepts: Floats  # (stages,)

    def match(self, parts: Floats) -> Floats:
        """(images, flips, stages): how like an upright embryo of each stage each mirroring looks."""
        return np.einsum("pf,pis->ifs", SIGNS, parts @ self.weights) + self.intercepts


def fit_templates(parts: Floats, stages: Integers, folds: NDArray[np.intp]) -> list[Templates]:
    """From upright images: templates without each fold in turn, and lastly from them all."""
    targets = np.equal.outer(stages, STAGES).astype(np.float32) / 4
    centre, shares = parts[0].mean(axis=0), targets.mean(axis=0)
    even = cross_fit(parts[0] - centre, targets - shares, folds, RIDGE)
    odd = [cross_fit(part, targets, folds, RIDGE) for part in parts[1:]]  # their mean over flips is zero
    return [Templates(each, shares - centre @ each[0]) for each in np.stack([even, *odd], axis=1)]


def match_held_out(templates: list[Templates], parts: Floats, folds: NDArray[np.intp]) -> Floats:
    """Each image's matches to the templates of `fit_templates` that never saw its fold."""
    return np.stack([each.match(parts) for each in templates])[folds, np.arange(len(folds))]


@dataclass(frozen=True)
class FlipOdds:
    """Turns the matches of the templates into calibrated probabilities."""

    coefficients: Doubles

    @classmethod
    def fit(cls, matches: Floats, stages: Integers) -> "FlipOdds":
        """From upright images that the templates never saw."""
        return cls(fit_choice(_evidence(matches), stages - STAGES[0], shrinkage=0.002))

    def joint(self, matches: Floats) -> Doubles:
        """(images, flips, stages), summing to one for each image."""
        return softmax(_evidence(matches) @ self.coefficients).reshape(matches.shape)


def _evidence(matches: Floats) -> Floats:
    """What a mirroring and a stage have in their favour. Any late stage's template shows which side is up."""
    even = matches.mean(axis=1, keepdims=True)
    odd = matches - even
    padded = np.pad(matches, ((0, 0), (0, 0), (1, 1)), mode="edge")
    terms = np.broadcast_arrays(
        even,
        odd,
        padded[..., :-2] + padded[..., 2:],
        odd[..., ~BLASTODERM].sum(axis=2, keepdims=True) * ~BLASTODERM,
        odd[..., BLASTODERM].sum(axis=2, keepdims=True) * BLASTODERM,
        odd * BLASTODERM,
        BLASTODERM,
    )
    return np.stack(terms, axis=3).reshape(len(matches), -1, len(terms))
