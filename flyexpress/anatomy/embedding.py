"""The vector of the default search: the tissues that an embryo seems to stain, and the stain itself.

Two embryos with the same tissues rank high although their pixels differ, and among those the stain decides.
The term part keeps its own length, so that where the model is unsure the stain counts for more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.fft import dctn

from flyexpress.anatomy.lineages import LINEAGES, lineage_matrix
from flyexpress.imaging.frames import SMALL_SIZE
from flyexpress.imaging.stain import Stain
from staging.dictionary import unit
from staging.features import Floats

VECTOR_SIZE = 128  # a database column depends on it

# Tuned for nDCG@10 on folds 0 to 2 of staged.csv.
TERM_AXES = 48
LINEAGE_WEIGHT = 0.6  # lets a tissue match itself under the name that it has in the next range
COMMON_DISCOUNT = 0.6  # the share of a range's average terms that is taken out, as they tell little
RANGE_SOFTENING = 0.7  # an exponent of the ranges' probabilities
STAIN_WEIGHT = 0.4  # the most that costs no nDCG; more would make the hits look more alike
DETAIL_GAIN = 0.5  # an exponent of spatial frequency, so that stripes count beside broad domains

WAVES = VECTOR_SIZE - TERM_AXES - 1  # the last axis is for embryos with no stain


@dataclass(frozen=True)
class Embedding:
    weights: Floats  # (ranges, features + 1, TERM_AXES)
    axes: Floats  # (terms + lineages, TERM_AXES), orthonormal: what each axis means
    usual_stain: Floats  # (WAVES,)

    @classmethod
    def fit(
        cls, weights: Floats, terms: Sequence[str], features: Sequence[Floats], stains: Sequence[Stain]
    ) -> "Embedding":
        """Keep the main axes of what `weights` predict for each range's `features`.

        `weights` is (ranges, features + 1, terms), and predicts an image's terms as a unit vector. The
        last feature is the constant 1.
        """
        spread = np.hstack([np.eye(len(terms)), LINEAGE_WEIGHT * lineage_matrix(terms)]).astype(np.float32)
        weights = weights @ spread
        moments = np.zeros((spread.shape[1],) * 2)
        for own, rows in zip(weights, features, strict=True):
            own[-1] -= COMMON_DISCOUNT * rows.sum(axis=0) @ own / max(len(rows), 1)
            moments += own.T @ (rows.T @ rows) @ own
        axes = np.linalg.eigh(moments).eigenvectors[:, : -TERM_AXES - 1 : -1].astype(np.float32)
        axes = np.pad(axes, ((0, 0), (0, TERM_AXES - axes.shape[1])))
        return cls(weights @ axes, axes, _waves(stains).mean(axis=0))

    def vectors(self, features: Floats, range_probabilities: Floats, stains: Sequence[Stain]) -> Floats:
        """(images, VECTOR_SIZE), of unit length."""
        shares = unit(range_probabilities**RANGE_SOFTENING)
        tissues = np.einsum("ir,ria->ia", shares, features @ self.weights)
        waves = _waves(stains)
        stained = np.asarray(waves.any(axis=1, keepdims=True))
        pattern = np.hstack([unit(waves - self.usual_stain) * stained, ~stained], dtype=np.float32)
        return unit(np.hstack([tissues, STAIN_WEIGHT * pattern]))

    def on_named_axes(self, vectors: Floats, own: Sequence[str], terms: Sequence[str]) -> Floats:
        """The same vectors, turned so that the first axes are `terms` and the lineages.

        `own` are this model's terms, all of which are in `terms`. Inner products do not change, and they
        come to mean the same between the vectors of two models.
        """
        axes = np.zeros((len(terms) + len(LINEAGES), TERM_AXES), np.float32)
        axes[[*map(terms.index, own), *range(len(terms), len(axes))]] = self.axes
        return np.hstack([vectors[:, :TERM_AXES] @ axes.T, vectors[:, TERM_AXES:]])


def _waves(stains: Sequence[Stain]) -> Floats:
    """(stains, WAVES): the longest cosine waves of each stain, at unit length. Zeros for no stain."""
    longest, gains = _longest_waves()
    spectra = dctn(np.array([stain.graded for stain in stains], np.float32), axes=(1, 2), norm="ortho")
    return unit(spectra.reshape(len(stains), -1)[:, longest] * gains)


@cache
def _longest_waves() -> tuple[np.ndarray, Floats]:
    width, height = SMALL_SIZE
    squares = ((np.arange(height) * width)[:, None] ** 2 + (np.arange(width) * height) ** 2).ravel()
    longest = np.argsort(squares, kind="stable")[:WAVES]
    return longest, ((1 + np.sqrt(squares[longest]) / width) ** DETAIL_GAIN).astype(np.float32)
