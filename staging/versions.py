"""The staging pool's versions, and training one on this site."""

import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.conf import settings

from flyexpress.catalog import examples, storage
from flyexpress.catalog.examples import Labelled, Labels
from flyexpress.catalog.models import Job
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.versions import Family
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE
from flyexpress.runtime.home import private_folder
from staging.stager import SHIPPED, Stager

if TYPE_CHECKING:  # training is slow to import
    from staging.training import Example

STAGING = Family("staging", SHIPPED, Stager.load)


def staged_images() -> ImageQuerySet:
    return examples.learnable().exclude(curated_stage=None)


def curated_labels() -> Labels:
    return examples.labels_of(staged_images())


def to_examples(images: Sequence[Labelled]) -> list["Example"]:
    from staging.training import Example

    return [
        Example(image.frame, image.stage, image.group, image.fold, image.stage_range, image.view)
        for image in images
        if image.stage is not None
    ]


def train_pool(labels: Labels, *, full_size: bool, partitions: int, progress: Progress) -> Stager:
    """An interrupted run continues from its checkpoints when it is started again on the same data."""
    from staging.training import train

    run = storage.sha256(repr((labels.data, len(labels.images), full_size, partitions)).encode())[:16]
    checkpoints = private_folder(settings.FLYEXPRESS_HOME / "checkpoints" / run)
    stager = train(
        to_examples(labels.images),
        size=FRAME_SIZE if full_size else SMALL_SIZE,
        partitions=partitions,
        data=labels.data,
        credit=labels.credit,
        checkpoints=checkpoints,
        progress=progress,
    )
    shutil.rmtree(checkpoints, ignore_errors=True)
    return stager


def train_from_curators(job: Job, progress: Progress) -> Report:
    return STAGING.add_and_report(train_pool(curated_labels(), progress=progress, **job.parameters))
