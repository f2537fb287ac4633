"""Staging embryos cut from photographs, some of which the pool must not judge."""

from collections.abc import Sequence
from dataclasses import replace

from flyexpress.imaging.frames import Flip, Frame
from staging.stager import Assessment, Hint, Stager

FLUORESCENT = "The stage of a fluorescent image must be given, as the model learned on brightfield."


def obstacle(problem: str, fluorescent: bool) -> str:
    """Why a frame cannot be staged, whatever it looks like, or ""."""
    return problem or (FLUORESCENT if fluorescent else "")


def assess_embryos(
    stager: Stager, frames: Sequence[Frame], hints: Sequence[Hint], obstacles: Sequence[str]
) -> list[Assessment]:
    return [
        _withhold(assessment, hint, reason) if reason else assessment
        for assessment, hint, reason in zip(stager.assess(frames, hints), hints, obstacles, strict=True)
    ]


def _withhold(assessment: Assessment, hint: Hint, reason: str) -> Assessment:
    """Keep what was known beforehand, and nothing of the model's opinion."""
    return replace(
        assessment,
        flip=hint.flip or Flip.NONE,
        stage=hint.stage,
        predicted_stage=None,
        score=None,
        late=None,
        third=None,
        confidence=None,
        runner_up=None,
        votes=(),
        range_conflict=False,
        lateral_probability=0.0,
        reason=reason,
    )
