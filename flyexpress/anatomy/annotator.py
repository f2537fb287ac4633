"""A trained anatomy model: frames in; term probabilities, their evidence and a search vector out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from flyexpress.anatomy.embedding import VECTOR_SIZE
from flyexpress.anatomy.evidence import locate
from flyexpress.anatomy.features import with_constant
from flyexpress.anatomy.labels import RANGES
from flyexpress.anatomy.modelfile import FILE, Parameters
from flyexpress.catalog.stages import STAGES
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from flyexpress.imaging.stain import Expression, Stain
from staging.calibration import softmax
from staging.features import Floats
from staging.modelfile import TrainedModel

__all__ = ["SHIPPED", "VECTOR_SIZE", "Annotator", "Description"]

SHIPPED = Path(__file__).parent / "trained" / "anatomy.npz"
BATCH = 256  # frames


@dataclass(frozen=True)
class Description:
    probabilities: Floats  # (terms,); 0 for a term that does not exist at the stages, and with no stain
    vector: Floats  # (VECTOR_SIZE,), of unit length and from the pixels alone


class Annotator(TrainedModel[Parameters]):
    file = FILE

    def __init__(self, parameters: Parameters, card: dict[str, Any]) -> None:
        super().__init__(parameters, card)
        self.terms: tuple[str, ...] = tuple(parameters.terms.tolist())

    def describe(
        self, frames: Sequence[Frame], stains: Sequence[Stain], stages: Sequence[tuple[int, ...]]
    ) -> list[Description]:
        """Describe upright frames, grey or RGB, of any size.

        `stages` holds, for each, the stages that the embryo may be at, or none if that is unknown. Where
        they span several ranges, each range counts by how much the frame looks like it.
        """
        if not len(frames) == len(stains) == len(stages):
            raise ValueError(f"{len(stains)} stains and {len(stages)} stages for {len(frames)} frames")
        batches = (slice(start, start + BATCH) for start in range(0, len(frames), BATCH))
        return [each for part in batches for each in self._describe(frames[part], stains[part], stages[part])]

    def evidence(self, frame: Frame, stain: Stain, stages: tuple[int, ...], terms: Sequence[str]) -> Floats:
        """(terms, 32, 80): where in this embryo each term's evidence lies, scaled to a peak of 1.

        A map is all 0 if its term does not exist at the stages, or if no stain lies in its territory.
        """
        if unknown := [term for term in terms if term not in self.terms]:
            raise InputError(f'the anatomy model does not know the term "{unknown[0]}"')
        if not terms:
            return np.zeros((0, *stain.graded.shape), np.float32)
        learned, columns = self.parameters, [self.terms.index(term) for term in terms]
        features = with_constant(learned.encoder.encode([frame]))
        shares = self._range_shares(features, [stages]).T * learned.exists[:, columns]
        shares /= np.maximum(shares.sum(axis=0), np.finfo(np.float32).tiny)
        weights = np.einsum("rt,rft->ft", shares, learned.term_weights[:, :-1, columns])
        territories = np.einsum("rt,rtyx->tyx", shares, learned.territories[:, columns])
        return locate(frame, stain, territories, learned.encoder.contributions(frame, weights))

    def _describe(
        self, frames: Sequence[Frame], stains: Sequence[Stain], stages: Sequence[tuple[int, ...]]
    ) -> list[Description]:
        learned = self.parameters
        features = with_constant(learned.encoder.encode(frames))
        by_range = expit(features @ learned.term_weights) * learned.exists[:, None]
        probabilities = np.einsum("ir,rit->it", self._range_shares(features, stages), by_range).clip(0, 1)
        probabilities[[stain.expression is Expression.NONE for stain in stains]] = 0
        vectors = learned.embedding.vectors(features, self._range_shares(features, [()]), stains)
        return [Description(*each) for each in zip(probabilities, vectors, strict=True)]

    def _range_shares(self, features: Floats, stages: Sequence[tuple[int, ...]]) -> Floats:
        """(frames, ranges): the probability of each range, among those that hold one of the stages."""
        if unknown := [stage for own in stages for stage in own if stage not in STAGES]:
            raise ValueError(f"stage {unknown[0]} is not between {STAGES[0]} and {STAGES[-1]}")
        possible = [
            [not own or any(stage in each.stages for stage in own) for each in RANGES] for own in stages
        ]
        scores = np.where(possible, features @ self.parameters.range_weights, -np.inf)
        return softmax(scores).astype(np.float32)
