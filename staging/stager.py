"""A trained staging model: frames in; flip, stage, sub-stage and confidence out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import STAGES, StageRange, View
from flyexpress.imaging.frames import Flip, Frame, to_grey, turn
from staging import voting
from staging.calibration import RangePrior, softmax
from staging.compression import CompressedPool
from staging.features import Floats, describe, mirror
from staging.memory import Memory, canonical
from staging.modelfile import ModelFile, TrainedModel
from staging.neighbours import Neighbours
from staging.orientation import FlipOdds, Templates, split_by_symmetry
from staging.scope import NOT_LATERAL, Scope, Sighting
from staging.voting import Doubles

SHIPPED = Path(__file__).parent / "trained" / "staging.npz"

FLIPS = list(Flip)
BATCH = 128  # frames; about 60 MB of working arrays
UNCERTAIN_BELOW = 0.7  # the confidence under which the runner-up is named too
CONFLICT_BELOW = 0.05  # the probability of the curated range, from the image alone, that alerts curators


@dataclass(frozen=True)
class Hint:
    """What is known about a frame beforehand."""

    flip: Flip | None = None  # wins when given
    stage: int | None = None  # wins, and is refined even if the frame looks out of scope
    stage_range: StageRange | None = None  # a prior, not a wall
    view: View | None = None  # overrides the view detector
    framed: bool = False  # it arrived standardized, so it is left unturned if it is out of scope


@dataclass(frozen=True)
class Assessment:
    flip: Flip  # the one applied
    suggested_flip: Flip  # the model's own choice
    flip_probabilities: tuple[float, ...]  # in the order of `Flip`, for the frame as it was passed
    votes: tuple[float, ...]  # shares of the accuracy-weighted votes, for stages 3 to 17
    lateral_probability: float
    reason: str = ""  # why no stage was predicted
    stage: int | None = None  # curated, or else predicted
    predicted_stage: int | None = None
    score: float | None = None  # within half a stage of `stage`
    late: bool | None = None  # for stages 4 to 16
    third: int | None = None  # of the sub-stage, from 0 to 2
    confidence: float | None = None  # the probability that `predicted_stage` is right
    runner_up: int | None = None  # only when the prediction is uncertain
    range_conflict: bool = False  # the image confidently disagrees with its curated range

    @property
    def doubtful_view(self) -> bool:
        """It was staged, since real lateral frames must not be turned away, but is probably not lateral."""
        return self.predicted_stage is not None and self.lateral_probability < 0.5


@dataclass(frozen=True)
class Parameters:
    """Everything that training learns."""

    width: int
    height: int
    pool: CompressedPool
    neighbours: Neighbours
    range_prior: RangePrior
    thirds: Doubles
    templates: Templates
    flip_odds: FlipOdds
    scope: Scope
    memory: Memory
    references: NDArray[np.uint8]
    region_weights: Floats


class Stager(TrainedModel[Parameters]):
    file = ModelFile("staging", 1, Parameters)

    def __init__(self, parameters: Parameters, card: dict[str, Any]) -> None:
        super().__init__(parameters, card)
        self.size = (parameters.width, parameters.height)
        self.references = parameters.references  # (15, 128, 320): the average embryo of each stage
        self.region_weights = parameters.region_weights  # (15, 16, 40): group-lasso block norms

    def assess(self, frames: Sequence[Frame], hints: Sequence[Hint] | None = None) -> list[Assessment]:
        """Orient and stage frames that are levelled but not yet flipped, grey or RGB, of any size."""
        hints = [Hint()] * len(frames) if hints is None else hints
        if len(hints) != len(frames):
            raise ValueError(f"{len(hints)} hints for {len(frames)} frames")
        batches = (slice(start, start + BATCH) for start in range(0, len(frames), BATCH))
        return [each for batch in batches for each in self._assess(frames[batch], hints[batch])]

    def _assess(self, frames: Sequence[Frame], hints: Sequence[Hint]) -> list[Assessment]:
        # Judging the canonical mirroring makes all four end the same way up, even in an exact tie.
        learned = self.parameters
        mirrorings, offsets = zip(*(canonical(to_grey(frame, self.size)) for frame in frames), strict=True)
        greys = np.stack(mirrorings)
        features = describe(greys)
        known, rows = learned.memory.recall(greys)

        parts = split_by_symmetry(features)
        matches = learned.templates.match(parts)
        matches[known] = learned.memory.matches[rows]
        joint = learned.flip_odds.joint(matches)
        reasons, laterals = learned.scope.judge(Sighting(greys, parts[0], matches, joint))
        oriented = [
            _orient(*each) for each in zip(joint.sum(axis=2), offsets, reasons, laterals, hints, strict=True)
        ]

        flips = [offset.then(each.flip) for offset, each in zip(offsets, oriented, strict=True)]
        upright = np.stack([mirror(*each) for each in zip(features, flips, strict=True)])
        turned = np.stack([turn(*each) for each in zip(greys, flips, strict=True)])
        votes, decisions = voting.tally(learned.pool.decide(upright), learned.pool.accuracies)
        votes[known], decisions[known] = learned.memory.votes[rows], learned.memory.decisions[rows]
        opinions = learned.neighbours.opinions(turned, upright)
        opinions[known] = learned.memory.opinions[rows]
        histograms = voting.histogram(votes, softmax(decisions))
        probabilities = learned.neighbours.combine(decisions, opinions)
        return [
            self._stage(*each) for each in zip(oriented, votes, histograms, probabilities, hints, strict=True)
        ]

    def _stage(
        self, oriented: Assessment, votes: Floats, histogram: Doubles, probabilities: Doubles, hint: Hint
    ) -> Assessment:
        found = replace(oriented, votes=tuple((votes / votes.sum()).tolist()))
        if not found.reason:
            conflict = False
            if hint.stage_range:
                conflict = bool(
                    probabilities[np.isin(STAGES, hint.stage_range.stages)].sum() < CONFLICT_BELOW
                )
                probabilities = self.parameters.range_prior.update(probabilities, hint.stage_range)
            first, second = np.argsort(-probabilities)[:2]
            found = replace(
                found,
                predicted_stage=STAGES[first],
                confidence=float(probabilities[first]),
                runner_up=STAGES[second] if probabilities[first] < UNCERTAIN_BELOW else None,
                range_conflict=conflict,
            )
        stage = hint.stage or found.predicted_stage
        if stage is None:
            return found
        score = float(voting.stage_scores(histogram[None], np.array([stage]))[0])
        late, third = voting.refine(stage, score, self.parameters.thirds)
        return replace(found, stage=stage, score=score, late=late, third=third)


def _orient(odds: Doubles, offset: Flip, reason: str, lateral: float, hint: Hint) -> Assessment:
    """Settle the flip and the scope. `odds` are for the canonical mirroring, which `offset` gives."""
    suggested = offset.then(FLIPS[odds.argmax()])
    if hint.view in (View.DORSAL, View.VENTRAL):
        reason, lateral = f"This is a {hint.view} view, and only lateral views can be staged.", 0.0
    elif hint.view == View.LATERAL:
        reason, lateral = "" if reason == NOT_LATERAL else reason, 1.0
    return Assessment(
        flip=hint.flip or (Flip.NONE if reason and hint.framed else suggested),
        suggested_flip=suggested,
        flip_probabilities=tuple(float(odds[FLIPS.index(offset.then(flip))]) for flip in FLIPS),
        votes=(),
        lateral_probability=lateral,
        reason=reason,
    )
