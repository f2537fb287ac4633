"""Time the pages and routes of maps, comparison and browsing, at the server, for a visitor.

    FLYEXPRESS_HOME=/a/large/collection python -m benchmarks.maps

`benchmarks.large_collection` builds such a folder. Its stored maps are deleted and made again.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

from benchmarks.product import setup

setup()

from django.contrib.auth.models import AnonymousUser
from django.db.models import Count, F, Func, IntegerField, Sum
from django.test import Client

from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.moments import Span
from flyexpress.catalog.pipeline import images_changed
from flyexpress.site.anatomy_tree import AnatomyTree
from search.maps.models import Map
from search.maps.store import refresh_maps

REPEATS = 15
client = Client(SERVER_NAME="localhost")


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def fetch(address: str) -> None:
    if (status := client.get(address).status_code) != 200:
        raise SystemExit(f"{address} gave status {status}")


def show(what: str, address: str, repeats: int = REPEATS) -> None:
    fetch(address)
    times = [milliseconds(lambda: fetch(address)) for _ in range(repeats)]
    print(f"{what:<52}{statistics.median(times):7.0f}{max(times):9.0f}", flush=True)


def show_once(what: str, work: Callable[[], object]) -> None:
    print(f"{what:<52}{milliseconds(work):7.0f}", flush=True)


def time_making() -> None:
    fetch("/maps/")  # loads the routes and the templates
    Map.objects.only("pk").delete()
    show_once("make all the default maps", refresh_maps)
    show_once("the background check, when nothing has changed", refresh_maps)
    for level in ("stage", "range"):
        images_changed.send(Image, spans={Span.of(14)})
        show_once(
            f"first page of {level}s after a change at stage 14", partial(fetch, f"/maps/?level={level}")
        )
    refresh_maps()


def time_maps() -> None:
    for level in ("range", "stage", "substage", "eighth"):
        show(f"maps: page, by {level}", f"/maps/?level={level}")
    show("maps: one picture", "/api/v1/maps/14/picture/")
    show("maps: REST, one map's counts", "/api/v1/maps/14/")
    show("maps: genes at a spot, stage 14", "/maps/spot/?stage=14&x=60&y=50")
    show("maps: genes at a spot, range 13-16", "/maps/spot/?stage=13-16&x=60&y=50")
    show("maps: page with a spot, range 13-16", "/maps/?stage=13-16&x=60&y=50")
    show("download: figure", "/api/v1/maps/14/figure/")
    show("download: arrays of the eighths", "/api/v1/maps/arrays/?level=eighth", 3)
    show("download: sheet of the stages", "/api/v1/maps/sheet/", 3)
    show("download: animation of the eighths", "/api/v1/maps/film/?level=eighth", 3)
    show("download: each gene's array, stage 14", "/api/v1/maps/14/masks/", 3)
    show("download: CSV of a spot, stage 14", "/api/v1/maps/14/csv/?x=60&y=50", 3)


def time_comparison() -> None:
    genes = Gene.objects.annotate(images=Count("labels__images")).order_by("-images")[:6]
    ids = [f"gene={gene.pk}" for gene in genes]
    show("compare: the two genes with the most images", f"/compare/?{'&'.join(ids[:2])}")
    show("compare: the six with the most", f"/compare/?{'&'.join(ids)}")
    rows = client.get(f"/api/v1/compare/?{'&'.join(ids)}").json()["results"]
    show("compare: one overlay", rows[0]["overlay"])


def time_browsing() -> None:
    show("browse: all stages", "/browse/")
    show("browse: stage 14", "/browse/?stage=14")
    show("browse: range 13-16, page 1,000", "/browse/?stage=13-16&page=1000")
    show("browse: the anatomy tree", "/browse/anatomy/")
    tree = AnatomyTree(AnonymousUser())
    for what, branch in (
        ("the root", tree.top()[0]),
        ("the largest organ system", tree.landmarks()[0][1][0]),
    ):
        show(f"browse: branches of {what}", f"/browse/anatomy/{branch.term.pk}/branches/")
        show(f"browse: genes of {what}", f"/browse/anatomy/{branch.term.pk}/genes/")


def main() -> None:
    print(f"{f'{Image.objects.count():,} images; milliseconds':<52} median  slowest")
    time_making()
    time_maps()
    time_comparison()
    time_browsing()
    size = Sum(Func(F("gene_masks"), function="octet_length", output_field=IntegerField()))
    megabytes = Map.objects.aggregate(size=size)["size"] / 1e6
    print(f"{Map.objects.count()} stored maps hold {megabytes:.0f} MB of masks")


if __name__ == "__main__":
    main()
