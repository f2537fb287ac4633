"""The eigen bases' versions, and fitting them to this site's images."""

from collections.abc import Iterable

from flyexpress.catalog import examples
from flyexpress.catalog.examples import Labels
from flyexpress.catalog.models import Job
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.stages import StageRange
from flyexpress.catalog.versions import Family
from flyexpress.imaging.frames import Frame
from flyexpress.imaging.stain import Stain, extract_stain
from search.eigen import SHIPPED, EigenBases, fit

EIGEN = Family("eigen", SHIPPED, EigenBases.load)


def _fit(
    frames: Iterable[tuple[Frame, StageRange | None]], count: int, data: str, credit: str, progress: Progress
) -> EigenBases:
    def samples() -> Iterable[tuple[Frame, Stain, StageRange | None]]:
        for done, (frame, stage_range) in enumerate(frames, 1):
            progress(done, count)
            yield frame, extract_stain(frame), stage_range

    return fit(samples(), data=data, credit=credit)


def fit_to_labels(labels: Labels, *, progress: Progress) -> EigenBases:
    frames = (
        (image.frame, StageRange.of(image.stage) if image.stage else image.stage_range)
        for image in labels.images
    )
    return _fit(frames, len(labels.images), labels.data, labels.credit, progress)


def fit_to_site(*, data: str = "", credit: str = "", progress: Progress) -> EigenBases:
    """Frames are read one at a time, so memory does not grow with the collection."""
    images = examples.learnable().order_by("pk")
    frames = (
        (examples.upright_frame(image), image.span and image.span.stage_range) for image in images.iterator()
    )
    return _fit(
        frames, images.count(), data or "This site's images", credit or examples.credit_for(images), progress
    )


def train_from_site(job: Job, progress: Progress) -> Report:
    return EIGEN.add_and_report(fit_to_site(progress=progress))
