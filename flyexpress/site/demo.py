"""The demo's collection of simulated embryos, and a cluster run of it."""

from functools import partial

from django.db import transaction

from clustering.models import Run
from clustering.runs import new_run, run_now
from flyexpress.catalog.importers.destinations import collection_named
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.images import import_entries
from flyexpress.catalog.reports import Progress, Report, no_progress
from flyexpress.catalog.stages import StageRange
from flyexpress.catalog.storage import encode_frame
from staging.simulation import simulate
from staging.versions import STAGING

COLLECTION = "Simulated embryos"
SIZE = 300


def build_demo(count: int = SIZE, progress: Progress = no_progress) -> None:
    _add_embryos(count, progress)
    if not Run.objects.filter(collections__name=COLLECTION).exists():
        with transaction.atomic():
            run_now(new_run({"name": COLLECTION, "collections": [COLLECTION]}, user=None))


def _add_embryos(count: int, progress: Progress) -> None:
    collection = collection_named(COLLECTION, public=True)
    if collection.pk and collection.images.count() >= count:
        return
    entries = [
        Entry(
            where=f"simulated embryo {number}",
            name=f"simulated-{number:03}.png",
            read=partial(encode_frame, embryo.frame),
            genes=((embryo.gene, ""),),
            terms=embryo.terms,
            values={
                "curated_stage": embryo.stage,
                "stage_range": StageRange.of(embryo.stage),
                "curated_view": "lateral",
                "simulated": True,
                "credit": "Simulated stain, painted on averages of BDGP's embryos",
            },
        )
        for number, embryo in enumerate(simulate(STAGING.shipped, count), 1)
    ]
    import_entries(entries, collection=collection, report=Report(), progress=progress)
