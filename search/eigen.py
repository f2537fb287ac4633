"""Eigen-profiles (Peng et al. 2007): an image or a pattern as weights on principal components.

Each stage range has an orthonormal basis. Its first vector points along the mean, and the rest are the
principal components of what that direction leaves. So a profile stands for a reconstruction, whose cosine
with a query is one inner product, and cosines from the bases of different ranges can be ranked together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flyexpress.catalog.stages import StageRange
from flyexpress.errors import InputError
from flyexpress.imaging.frames import SMALL_SIZE, Frame, to_grey
from flyexpress.imaging.stain import Stain
from flyexpress.imaging.wavelets import approximation
from search.wavelet_profiles import unit_length
from staging.modelfile import ModelFile, TrainedModel

SHIPPED = Path(__file__).parent / "trained" / "eigen.npz"
EIGEN_SIZE = 64
ALL_RANGES = ""
KEYS = (*(stage_range.value for stage_range in StageRange), ALL_RANGES)

PIXELS = SMALL_SIZE[0] * SMALL_SIZE[1] // 4  # bases span the level-1 Haar approximation, 40×16
LEAST_IMAGES = 2 * EIGEN_SIZE  # a basis fitted on fewer would come close to containing them
# A range's covariance takes in that of all ranges, at the weight of this many images, so that a small
# range does not learn its images one by one. Tuned on folds 1 and 2 of staged.csv, by their reconstruction.
POOLED_IMAGES = 400
BLOCK = 256  # images that are added to the sums in one matrix product

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Parameters:
    """Each is (keys, EIGEN_SIZE, PIXELS), in the order of KEYS."""

    image_bases: NDArray[np.float16]
    pattern_bases: NDArray[np.float16]


def _has_our_shape(parameters: Parameters) -> bool:
    return {np.shape(bases) for bases in vars(parameters).values()} == {(len(KEYS), EIGEN_SIZE, PIXELS)}


class EigenBases(TrainedModel[Parameters]):
    file = ModelFile("eigen", 1, Parameters, fits=_has_our_shape)

    def __init__(self, parameters: Parameters, card: dict[str, Any]) -> None:
        super().__init__(parameters, card)
        self._images = parameters.image_bases.astype(np.float32)
        self._patterns = parameters.pattern_bases.astype(np.float32)

    def pattern_profiles(self, stains: Sequence[Stain], keys: Sequence[str]) -> Floats:
        """(n, EIGEN_SIZE) at unit length, each on the basis of its key. Zeros where there is no pattern."""
        return _profiles(self._patterns, [_pattern_vector(stain) for stain in stains], keys)

    def image_profiles(self, frames: Sequence[Frame], keys: Sequence[str]) -> Floats:
        """The same for upright frames, grey or RGB, of any size."""
        return _profiles(self._images, [_image_vector(frame) for frame in frames], keys)

    def query_vectors(self, stain: Stain) -> dict[str, Floats]:
        """For each key, the vector to multiply its stored pattern profiles by.

        The product is the cosine between this stain and the stored pattern's reconstruction.
        """
        return dict(zip(KEYS, self._patterns @ _pattern_vector(stain), strict=True))

    def stored_query_vectors(self, profile: ArrayLike, key: str) -> dict[str, Floats]:
        """The same for a stored pattern, whose reconstruction stands in for it. No file has to be read."""
        rebuilt = np.asarray(profile, np.float32) @ self._patterns[KEYS.index(key)]
        return dict(zip(KEYS, self._patterns @ rebuilt, strict=True))


def _vector(pixels: NDArray[np.uint8]) -> Floats:
    """Scaled before it is reduced, so that inner products stay cosines with the 80×32 pixels."""
    return np.asarray(approximation(unit_length(pixels.ravel()).reshape(pixels.shape), 1), np.float32).ravel()


def _pattern_vector(stain: Stain) -> Floats:
    return _vector(stain.graded)


def _image_vector(frame: Frame) -> Floats:
    return _vector(255 - to_grey(frame))


def _profiles(bases: Floats, vectors: Sequence[Floats], keys: Sequence[str]) -> Floats:
    weights = [bases[KEYS.index(key)] @ vector for vector, key in zip(vectors, keys, strict=True)]
    return unit_length(np.reshape(weights, (-1, EIGEN_SIZE)))


class _Sums:
    """The count, sum and summed outer products of a stream of vectors."""

    def __init__(self) -> None:
        self.count = 0
        self.first = np.zeros(PIXELS)
        self.second = np.zeros((PIXELS, PIXELS))
        self._waiting: list[Floats] = []

    def add(self, vector: Floats) -> None:
        if vector.any():
            self._waiting.append(vector)
        if len(self._waiting) == BLOCK:
            self.flush()

    def flush(self) -> None:
        block = np.array(self._waiting, np.float64).reshape(-1, PIXELS)
        self._waiting.clear()
        self.count += len(block)
        self.first += block.sum(axis=0)
        self.second += block.T @ block


def fit(samples: Iterable[tuple[Frame, Stain, StageRange | None]], *, data: str, credit: str) -> EigenBases:
    """Fit every basis in one pass over upright frames, in memory that does not grow with their number.

    A range with too few images gets the basis of all ranges. `data` and `credit` go on the card.
    """
    images, patterns = ({key: _Sums() for key in KEYS} for _ in range(2))
    for frame, stain, stage_range in samples:
        images[stage_range or ALL_RANGES].add(_image_vector(frame))
        patterns[stage_range or ALL_RANGES].add(_pattern_vector(stain))
    image_bases, image_share = _fit_bases(images, "images")
    pattern_bases, pattern_share = _fit_bases(patterns, "stained images")
    card = {
        "data": data,
        "credit": credit,
        "images": sum(sums.count for sums in images.values()),
        "size": list(SMALL_SIZE),
        "trained": datetime.now(UTC).date().isoformat(),
        "figures": {
            "Variance of the training images kept": f"{image_share:.1%}",
            "Variance of the training patterns kept": f"{pattern_share:.1%}",
        },
    }
    return EigenBases(Parameters(image_bases, pattern_bases), card)


def _fit_bases(by_key: dict[str, _Sums], what: str) -> tuple[NDArray[np.float16], float]:
    """A basis for each key, and the share of the variance within ranges that they keep.

    The sums under ALL_RANGES are those of the images with no range.
    """
    for sums in by_key.values():
        sums.flush()
    count = sum(sums.count for sums in by_key.values())
    first = np.sum([sums.first for sums in by_key.values()], axis=0)
    second = np.sum([sums.second for sums in by_key.values()], axis=0)
    if (distinct := _distinct(second)) < LEAST_IMAGES:
        raise InputError(
            f"Eigen-profiles need at least {LEAST_IMAGES} different {what}, and there are {distinct}. "
            "Add more images, or keep the shipped bases"
        )
    shared, borrowed = _basis(first, second), POOLED_IMAGES / count
    bases, lost, variance = [], 0.0, 0.0
    for key, sums in by_key.items():
        basis = shared
        if key != ALL_RANGES and _distinct(sums.second) >= LEAST_IMAGES:
            basis = _basis(sums.first, sums.second + borrowed * second)
        bases.append(basis)
        lost += np.trace(sums.second) - np.vdot(basis @ sums.second, basis)
        variance += np.trace(sums.second) - sums.first @ sums.first / max(sums.count, 1)
    return np.array(bases, np.float16), 1 - lost / variance


def _distinct(second: NDArray[np.float64]) -> int:
    """How many independent images were summed, up to PIXELS. Copies of one image count once."""
    return int(np.linalg.matrix_rank(second, hermitian=True))


def _basis(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    mean = first / np.linalg.norm(first)
    # With the mean's direction taken out the vectors sum to zero, so this is their covariance.
    across = np.eye(PIXELS) - np.outer(mean, mean)
    components = np.linalg.eigh(across @ second @ across).eigenvectors.T[:-EIGEN_SIZE:-1]
    # LAPACK builds differ in the signs that they give.
    peaks = np.take_along_axis(components, np.abs(components).argmax(axis=1, keepdims=True), axis=1)
    return np.vstack([mean, components * np.sign(peaks)])
