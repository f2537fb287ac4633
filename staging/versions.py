"""Which pool is in use: training a version, activating it, and going back."""

import io
import shutil
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from flyexpress.catalog import storage
from flyexpress.catalog.models import Image, Job
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.reports import Progress, Report
from flyexpress.errors import InputError
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE
from flyexpress.runtime.home import private_folder
from staging.models import ModelVersion
from staging.stager import SHIPPED, Stager

if TYPE_CHECKING:
    from staging.training import Example

CURATORS_DATA = "The curated stages of this site's images"


def active_version() -> ModelVersion | None:
    return ModelVersion.objects.exclude(activated=None).order_by("-activated").first()


def active_stager() -> Stager:
    version = active_version()
    return load_stager(version.file.name if version else None)


@lru_cache(maxsize=2)
def load_stager(stored: str | None = None) -> Stager:
    """The pool in a stored file, or the shipped one, which needs no database."""
    if stored is None:
        return Stager.load(SHIPPED)
    try:
        return Stager.load(io.BytesIO(storage.read(stored)))
    except FileNotFoundError as error:
        raise InputError(f"the model's file, {stored}, is missing from the data folder") from error


def labelled_images() -> ImageQuerySet:
    return Image.objects.exclude(curated_stage=None).filter(problem="", fluorescent=False, simulated=False)


def train_pool(
    examples: Sequence["Example"],
    *,
    full_size: bool,
    partitions: int,
    data: str,
    credit: str,
    progress: Progress,
) -> Stager:
    """An interrupted run continues from its checkpoints when it is started again on the same data."""
    from staging.training import train

    checkpoints = private_folder(private_folder(settings.FLYEXPRESS_HOME) / "checkpoints")
    with_key = checkpoints / storage.sha256(repr((data, len(examples), full_size, partitions)).encode())[:16]
    stager = train(
        examples,
        size=FRAME_SIZE if full_size else SMALL_SIZE,
        partitions=partitions,
        data=data,
        credit=credit,
        checkpoints=private_folder(with_key),
        progress=progress,
    )
    shutil.rmtree(with_key, ignore_errors=True)
    return stager


def add_version(stager: Stager) -> ModelVersion:
    packed = io.BytesIO()
    stager.save(packed)
    defaults = {"file": storage.store("models", packed.getvalue()), "card": stager.card}
    return ModelVersion.objects.update_or_create(version=stager.version, defaults=defaults)[0]


def train_from_curators(job: Job, progress: Progress) -> Report:
    from staging.examples import curated_examples

    examples, credit = curated_examples()
    stager = train_pool(examples, data=CURATORS_DATA, credit=credit, progress=progress, **job.parameters)
    report = Report()
    report.counts["images learned from"] = len(examples)
    report.note(
        f"Version {add_version(stager)}", "trained. Compare its card under Model versions, then activate it"
    )
    return report


@transaction.atomic
def activate(version: ModelVersion | None) -> None:
    """Put a version, or the shipped pool, in use. The images that another staged are then outdated."""
    if version is None:
        ModelVersion.objects.update(activated=None)
    else:
        ModelVersion.objects.filter(pk=version.pk).update(activated=timezone.now())
    _prove_active()


@transaction.atomic
def undo_activation() -> None:
    """Go back to the version that was in use before the present one."""
    version = active_version()
    if version is None:
        raise InputError("the shipped model is in use, so there is nothing to undo")
    ModelVersion.objects.filter(pk=version.pk).update(activated=None)
    _prove_active()


def _prove_active() -> None:
    """Read the file afresh, so that a damaged one rolls the activation back."""
    load_stager.cache_clear()
    active_stager()
