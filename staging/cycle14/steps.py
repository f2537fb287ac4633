"""The staging step's work on confocal images: their flip, stage and temporal class."""

from collections.abc import Sequence

from flyexpress.catalog.models import Doubt, Image
from flyexpress.catalog.models.images import CYCLE_14A
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import StageRange, View
from flyexpress.imaging.frames import Flip
from staging.cycle14.embryos import CLASSES, Analysis
from staging.cycle14.intervals import temporal_class
from staging.cycle14.model import AgeModel
from staging.cycle14.models import Channel
from staging.cycle14.services import analyse_stored


def age_channels(model: AgeModel, images: Sequence[Image]) -> list[Channel]:
    analyses: dict[tuple[object, ...], Analysis] = {}
    rows = []
    for image in images:
        embryo = (image.collection_id, image.file_id, image.embryo)
        if embryo not in analyses:
            analyses[embryo] = analyse_stored(image, model)
        _put_in_force(image, analyses[embryo], model)
        rows.append(_row(image, analyses[embryo], model))
    return rows


def _put_in_force(image: Image, analysis: Analysis, model: AgeModel) -> None:
    image.flip = image.curated_flip or (Flip.AP if analysis.reversed else Flip.NONE)
    image.view = image.curated_view or View.LATERAL
    minutes = analysis.age.minutes if analysis.age and not image.has_curated_age else image.curated_minutes
    by_minutes = None if minutes is None else temporal_class(minutes, model.cycle_minutes)
    image.temporal_class = image.curated_class or by_minutes
    image.stage, image.stage_score = CYCLE_14A if image.temporal_class else image.curated_stage, None
    if image.temporal_class:
        middle = (image.temporal_class - 0.5) / CLASSES
        elapsed = middle if image.curated_class or minutes is None else minutes / model.cycle_minutes
        image.stage_score = CYCLE_14A - 0.5 + min(max(elapsed, 0), 0.99)
        image.span = Span.of(CYCLE_14A, late=middle > 0.5)
    elif image.stage:
        image.span = Span.of(image.stage)
    else:
        image.span = Span.of_range(StageRange(image.stage_range)) if image.stage_range else None
    if image.span is None:
        image.doubt(Doubt.STAGE, 0.5)


def _row(image: Image, analysis: Analysis, model: AgeModel) -> Channel:
    return Channel(
        image=image,
        version=model.version,
        embryo_name=analysis.embryo.name,
        nuclei=None if analysis.corrected is None else len(analysis.corrected),
        profile=Channel.pack(analysis.corrected_profiles.intensities[:, image.plane - 1]),
        eve_plane=None if analysis.eve is None else analysis.eve + 1,
        reason=analysis.reason,
        **(vars(analysis.age) if analysis.age else {}),
    )
