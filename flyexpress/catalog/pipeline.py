"""Deriving everything that follows from an image's frame and its curated values.

A step is a module named in `settings.FLYEXPRESS_STEPS`, with:

- `FAMILY`, the kind of trained model that it uses;
- `derive(model, samples)`, which sets the images' values in force and returns unsaved rows keyed by
  image. It runs in a thread, and so stays away from the database;
- `current(model)`, the condition that an image's rows come from this model and this release.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from importlib import import_module
from itertools import chain
from operator import and_
from types import ModuleType
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Model, QuerySet
from django.dispatch import Signal
from django.utils.functional import cached_property  # that of Python 3.11 lets one thread in at a time

from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Doubt, Image, Job
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.storage import read_frame
from flyexpress.catalog.threads import across_cores, batches
from flyexpress.imaging.frames import Flip, Frame, to_grey, turn
from flyexpress.imaging.stain import Stain, Threshold, extract_stain

# Sent in the transaction that adds, changes or deletes images, with the `spans` that they had and have.
images_changed = Signal()


@dataclass
class Sample:
    """An image on its way through the steps."""

    image: Image
    frame: Frame
    found: dict[str, Any] = field(default_factory=dict)  # what one step leaves for a later one

    @cached_property
    def upright(self) -> Frame:
        """For the steps after the one that chooses the flip."""
        return turn(self.frame, Flip(self.image.flip or Flip.NONE))

    @cached_property
    def grey(self) -> Frame:
        """Upright, as the small models see it."""
        return to_grey(self.upright)

    @cached_property
    def stain(self) -> Stain:
        return extract_stain(self.upright, Threshold(self.image.threshold))


def _steps() -> list[tuple[ModuleType, Any]]:
    """Each step, with the model that is in use."""
    return [(step, step.FAMILY.active()) for step in map(import_module, settings.FLYEXPRESS_STEPS)]


def derive_and_save(images: Sequence[Image], frames: Sequence[Frame] | None = None) -> None:
    """Save new or locked images together with all their derived rows. Call it in a transaction."""
    if not images:
        return
    if frames is None:
        frames = list(chain.from_iterable(across_cores(_read_frames, list(images))))
    for image in images:
        image.doubts, image.urgency = [], 0
        if image.problem:
            image.doubt(Doubt.SEGMENTATION, 1)
    spans = {image.span for image in images if image.pk}
    samples = [Sample(*pair) for pair in zip(images, frames, strict=True)]
    steps = _steps()

    def derive(some: list[Sample]) -> list[Model]:
        return [row for step, model in steps for row in step.derive(model, some)]

    tables: dict[type[Model], list[Model]] = {Image: list(images)}
    for row in chain.from_iterable(across_cores(derive, samples)):
        tables.setdefault(type(row), []).append(row)
    for rows in tables.values():
        _upsert(rows)
    images_changed.send(Image, spans=spans | {image.span for image in images})


def _read_frames(images: list[Image]) -> list[Frame]:
    return [read_frame(image.frame.name) for image in images]


def _upsert(rows: Sequence[Model]) -> None:
    model = type(rows[0])
    columns = [column.name for column in model._meta.concrete_fields if not column.primary_key]
    model._default_manager.bulk_create(
        rows, update_conflicts=True, unique_fields=["pk"], update_fields=columns
    )


def outdated() -> QuerySet[Image]:
    return Image.objects.exclude(reduce(and_, (step.current(model) for step, model in _steps())))


def start_refresh() -> Job | None:
    """Restage, in the background, the images that another model or an earlier release derived."""
    if not outdated().exists():
        return None
    waiting = Job.objects.filter(kind="restage", state=Job.State.WAITING).first()
    return waiting or start_job("restage", user=None)


def refresh_outdated(job: Job, progress: Progress) -> Report:
    """A job that is resumed counts on from where it stopped."""
    return refresh_now(lambda done, total: progress(job.done + done, job.done + total))


def refresh_now(progress: Progress) -> Report:
    """Each batch is one transaction, so search sees every image whole, old or new."""
    report = Report()
    done = 0
    while ids := list(outdated().order_by("pk").values_list("pk", flat=True)):
        total = done + len(ids)
        for batch in batches(ids):
            with transaction.atomic():
                derive_and_save(list(Image.objects.filter(pk__in=batch).order_by("pk").select_for_update()))
            done += len(batch)
            progress(done, total)
    report.counts["images restaged"] = done
    return report
