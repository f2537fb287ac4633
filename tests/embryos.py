"""Simulated embryos for tests, put in through the real importer."""

from functools import cache, partial

from flyexpress.catalog.importers.destinations import collection_named
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.images import import_entries
from flyexpress.catalog.models import Image
from flyexpress.catalog.reports import Report
from flyexpress.catalog.stages import StageRange
from staging.simulation import simulate
from staging.versions import STAGING
from tests.imaging.scenes import encoded


@cache
def simulated(count=50, seed=0):
    """Five patterns in turn, ten images to a gene: stripes, band, furrow, gut and cord."""
    return list(simulate(STAGING.shipped, count, seed))


def add_images(embryos, *, collection="lab", public=True, **values):
    """Import embryos with their gene, terms, stage, range and a lateral view. Returns the images, in order.

    `values` are curated fields for all of them, and None leaves one out.
    """
    start = Image.objects.count()
    entries = []
    for number, embryo in enumerate(embryos, start):
        given = {
            "curated_stage": embryo.stage,
            "stage_range": StageRange.of(embryo.stage),
            "curated_view": "lateral",
            **values,
        }
        entries.append(
            Entry(
                where=f"embryo {number}",
                name=f"embryo-{number}.png",
                read=partial(encoded, embryo.frame),
                genes=((embryo.gene, ""),) if embryo.gene else (),
                terms=embryo.terms,
                values={name: value for name, value in given.items() if value is not None},
            )
        )
    report = Report()
    import_entries(entries, collection=collection_named(collection, public=public), report=report)
    assert not report.problems
    return list(Image.objects.filter(pk__in=report.images).order_by("pk"))


def write_frames(folder, embryos):
    """Save the frames as 0.png, 1.png … and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.png" for number in range(len(embryos))]
    for path, embryo in zip(paths, embryos, strict=True):
        path.write_bytes(encoded(embryo.frame))
    return paths
