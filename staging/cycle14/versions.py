"""The age model's versions, and training one on this site."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import F

from flyexpress.catalog.examples import credit_for
from flyexpress.catalog.models import Image, Job
from flyexpress.catalog.models.images import WILD_TYPE, ImageQuerySet
from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.versions import Family
from flyexpress.errors import InputError
from staging.cycle14.embryos import CLASSES, Embryo
from staging.cycle14.model import SHIPPED, AgeModel
from staging.cycle14.services import curated_embryo

AGE = Family("age", SHIPPED, AgeModel.load)
OLDEST = 5  # embryos whose class shows whether a training set reaches the end of the cycle


def timed_images() -> ImageQuerySet:
    """The eve channels of the real wild-type embryos whose minutes are curated."""
    images = Image.objects.filter(plane=F("channel__eve_plane"), simulated=False, genotype__iregex=WILD_TYPE)
    return images.exclude(curated_minutes=None)


def curated_embryos() -> list[Embryo]:
    """An embryo that is in several collections counts once, as it was most corrected."""
    embryos = []
    for image in timed_images().order_by("file", "embryo", "-revision").distinct("file", "embryo"):
        embryo = curated_embryo(image)
        numbers = range(1, len(embryo.channels) + 1)
        names = tuple("eve" if number == image.plane else f"channel {number}" for number in numbers)
        embryos.append(replace(embryo, channels=names))
    return embryos


def check_reaches_the_end(embryos: Sequence[Embryo], eve: str = "") -> None:
    """The oldest embryo gives the cycle its length, and so every stored embryo its temporal class."""
    from staging.cycle14.analysis import analyse  # slow to import

    oldest = sorted(embryos, key=lambda embryo: embryo.minutes or 0)[-OLDEST:]
    ages = [age.temporal_class for embryo in oldest if (age := analyse(embryo, AGE.shipped, eve=eve).age)]
    if ages and max(ages) < CLASSES - 1:
        raise InputError(
            f"the oldest of these embryos look like 14A-T{max(ages)}, so they do not show how long the cycle "
            "lasts. Give the cycle's length (--cycle-minutes)"
        )


def train_from_curators(job: Job, progress: Progress) -> Report:
    from staging.cycle14.training import train  # slow to import

    data, credit = "This site's embryos of known age", credit_for(timed_images())
    embryos = curated_embryos()
    if job.parameters.get("cycle_minutes") is None:
        check_reaches_the_end(embryos)
    model = train(embryos, data=data, credit=credit, progress=progress, **job.parameters)
    return AGE.add_and_report(model)
