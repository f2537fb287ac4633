"""The pipeline's staging step: each image's flip, view and stage."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Q

from flyexpress.catalog.models import Doubt, Image
from flyexpress.catalog.moments import Span
from flyexpress.catalog.pipeline import Sample
from flyexpress.catalog.stages import StageRange, View
from flyexpress.imaging.frames import Flip
from staging.cycle14.model import AgeModel
from staging.cycle14.models import Channel
from staging.cycle14.steps import age_channels
from staging.cycle14.versions import AGE
from staging.models import Prediction
from staging.obstacles import assess_embryos, obstacle
from staging.stager import Assessment, Hint, Stager
from staging.versions import STAGING

REVIEW_FLIP_BELOW = 0.8  # probability; a choice of workload, not a tuned value
CONFOCAL = "A confocal embryo's stage follows from its cleavage cycle and its age."


class Judges(NamedTuple):
    """The pool stages photographs, and the age model confocal embryos."""

    stager: Stager
    own_age: AgeModel | None  # the shipped one is read only when it is needed

    @classmethod
    def active(cls) -> "Judges":
        return cls(STAGING.active(), AGE.active() if AGE.active_version() else None)

    @property
    def age(self) -> AgeModel:
        return self.own_age or AGE.shipped


FAMILY = Judges


def current(judges: Judges) -> Q:
    return (Q(measurements="") & Q(prediction__version=judges.stager.version)) | Q(
        channel__version=judges.age.version
    )


def derive(judges: Judges, samples: Sequence[Sample]) -> list[Prediction | Channel]:
    confocal = [sample.image for sample in samples if sample.image.measurements]
    version = judges.stager.version
    return [
        *_stage_photographs(judges.stager, [sample for sample in samples if not sample.image.measurements]),
        *(Prediction(image=image, version=version, votes=[], reason=CONFOCAL) for image in confocal),
        *(age_channels(judges.age, confocal) if confocal else ()),
    ]


def _stage_photographs(stager: Stager, samples: Sequence[Sample]) -> list[Prediction]:
    images, frames = [sample.image for sample in samples], [sample.frame for sample in samples]
    obstacles = [obstacle(image.problem, image.fluorescent) for image in images]
    assessments = assess_embryos(stager, frames, [_hint(image) for image in images], obstacles)
    return [_record(image, found, stager.version) for image, found in zip(images, assessments, strict=True)]


def _hint(image: Image) -> Hint:
    return Hint(
        flip=Flip(image.curated_flip) if image.curated_flip else Flip.NONE if image.framed else None,
        stage=image.curated_stage,
        stage_range=StageRange(image.stage_range) if image.stage_range else None,
        view=View(image.curated_view) if image.curated_view else None,
        framed=image.framed,
    )


def _record(image: Image, found: Assessment, version: str) -> Prediction:
    judged = found.predicted_stage is not None
    unturned = obstacle(image.problem, image.fluorescent) and not image.framed
    image.flip = image.curated_flip or ("" if unturned else found.flip)
    image.view = image.curated_view or (View.LATERAL if judged or image.fluorescent else "")
    image.stage, image.stage_score = found.stage, found.score
    if found.stage is not None:
        image.span = Span.of(found.stage, found.late, found.third)
    else:
        image.span = Span.of_range(StageRange(image.stage_range)) if image.stage_range else None

    flip_confidence = found.flip_probabilities[list(Flip).index(found.flip)] if judged else None
    if flip_confidence is not None and not image.curated_flip:
        # A standardized frame is likely upright, so it is flagged only if the model prefers another flip.
        doubtful = found.suggested_flip != found.flip if image.framed else flip_confidence < REVIEW_FLIP_BELOW
        if doubtful:
            image.doubt(Doubt.FLIP, 1 - flip_confidence)
    if image.curated_stage is None:
        if found.doubtful_view:
            image.doubt(Doubt.VIEW, 1 - found.lateral_probability)
        if found.range_conflict:
            image.doubt(Doubt.RANGE, 1)
        if found.runner_up is not None and found.confidence is not None:
            image.doubt(Doubt.STAGE, 1 - found.confidence)
        elif image.span is None and not image.problem and image.view in ("", View.LATERAL):
            image.doubt(Doubt.STAGE, 0.5)
    return Prediction(
        image=image,
        version=version,
        predicted_stage=found.predicted_stage,
        runner_up=found.runner_up,
        confidence=found.confidence,
        votes=[round(share, 4) for share in found.votes],
        suggested_flip=found.suggested_flip if judged else "",
        flip_confidence=flip_confidence,
        range_conflict=found.range_conflict,
        doubtful_view=found.doubtful_view,
        reason=found.reason,
    )
