"""A trained anatomy model: frames in; term probabilities, their evidence and a search vector out."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn, idctn

from flyexpress.anatomy.labels import RANGES
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from flyexpress.imaging.stain import Expression, Stain
from staging import modelfile
from staging.calibration import softmax
from staging.features import Floats

SHIPPED = Path(__file__).parent / "trained" / "anatomy.npz"
VECTOR_SIZE = 128
WAVES = (8, 16)


@dataclass(frozen=True)
class Description:
    probabilities: Floats  # (terms,)
    vector: Floats  # (VECTOR_SIZE,), of unit length and from the pixels alone


@dataclass(frozen=True)
class Parameters:
    terms: NDArray[np.str_]
    weights: Floats  # (ranges, features + 1, terms)
    exists: NDArray[np.bool_]  # (ranges, terms)
    range_weights: Floats  # (features + 1, ranges)


def waves(stains: Sequence[Stain]) -> Floats:
    """The lowest spatial frequencies of each stain, and a constant."""
    graded = np.stack([stain.graded for stain in stains]) / np.float32(255)
    low = dctn(graded, axes=(1, 2), norm="ortho")[:, : WAVES[0], : WAVES[1]].reshape(len(stains), -1)
    return np.pad(low, ((0, 0), (0, 1)), constant_values=100)


class Annotator:
    """Read-only once made, so threads may share one."""

    def __init__(self, parameters: Parameters, card: dict[str, Any]) -> None:
        self.parameters = parameters
        self.card = card
        self.terms: tuple[str, ...] = tuple(parameters.terms.tolist())

    @classmethod
    def load(cls, source: Path | BinaryIO) -> "Annotator":
        try:
            with np.load(source) as file:
                arrays = dict(file)
            card = json.loads(str(arrays.pop("card")))
            return cls(Parameters(**arrays), card)
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError("the file is damaged, or is not an anatomy model") from error

    def save(self, target: Path | BinaryIO) -> None:
        arrays: dict[str, Any] = modelfile.flatten(self.parameters)
        np.savez_compressed(target, card=json.dumps(self.card), **arrays)

    @cached_property
    def version(self) -> str:
        return modelfile.checksum(self.parameters)

    def describe(
        self, frames: Sequence[Frame], stains: Sequence[Stain], stages: Sequence[tuple[int, ...]]
    ) -> list[Description]:
        found = []
        for _, stain, own in zip(frames, stains, stages, strict=True):
            features = waves([stain])[0]
            by_range = (features @ self.parameters.weights).clip(0.001, 0.999) * self.parameters.exists
            probabilities = self._shares(features, own) @ by_range * (stain.expression is not Expression.NONE)
            vector = features[:-1] + np.float32(1e-6)
            found.append(Description(probabilities, vector / np.linalg.norm(vector)))
        return found

    def evidence(self, frame: Frame, stain: Stain, stages: tuple[int, ...], terms: Sequence[str]) -> Floats:
        """(terms, 32, 80) from 0 to 1: where in this embryo each term's evidence lies."""
        weights = np.tensordot(self._shares(waves([stain])[0], stages), self.parameters.weights, 1)
        chosen = weights[:-1, [self.terms.index(term) for term in terms]].T.reshape(-1, *WAVES)
        maps = idctn(chosen, s=stain.graded.shape, axes=(1, 2)).clip(0) * stain.graded
        return maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), np.float32(1e-9))

    def _shares(self, features: Floats, stages: tuple[int, ...]) -> Floats:
        allowed = [not stages or any(stage in each.stages for stage in stages) for each in RANGES]
        return softmax(np.where(allowed, 8 * features @ self.parameters.range_weights, -np.inf)).astype("f4")
