"""Pages, REST routes, admin and commands, over HTTP and as processes, on a collection of any size.

FLYEXPRESS_HOME=<a folder from benchmarks.large_collection> python -m benchmarks.interfaces DATA
"""

import os
import sys
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from PIL import Image as Pillow

from benchmarks.product import milliseconds, setup, show, site
from tests.sites import flyexpress

setup()

from flyexpress.catalog.models import Gene, Image, Term
from search.bits import pack_mask

REPEATS = 16


def addresses() -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Those of a visitor and those of a curator, each on different rows every time."""
    random = np.random.default_rng(2)

    def some(rows: object) -> list[int]:
        return random.choice(sorted(set(rows.values_list("pk", flat=True))), REPEATS).tolist()

    images = some(Image.objects.filter(view="lateral", pattern__masks__isnull=False))
    genes = some(Gene.objects.filter(labels__images__isnull=False))
    terms = some(Term.objects.filter(annotations__isnull=False, kind="anatomy"))
    symbols = list(Gene.objects.filter(pk__in=genes).values_list("symbol", flat=True))
    drawn = np.zeros((32, 80), bool)
    drawn[24:, 15:65] = True
    stripe, top = pack_mask(drawn), pack_mask(drawn[::-1])
    hits = [",".join(map(str, some(Image.objects.filter(stage=stage)))) for stage in range(4, 17)]
    visitor = {
        "Home": ["/"] * REPEATS,
        "Gene": [f"/genes/{pk}/" for pk in genes],
        "Image with its hits": [f"/images/{pk}/" for pk in images],
        "The same, in all stages": [f"/images/{pk}/?stage=any" for pk in images],
        "The same, filtered by a term": [f"/images/{pk}/?term=nervous+system" for pk in images],
        "The same, filtered by genotype": [f"/images/{pk}/?genotype=wild+type" for pk in images],
        "The same, its complement": [f"/images/{pk}/?complement=1" for pk in images],
        "Enriched terms": [f"/enrichment/?images={ids}" for ids in hits],
        "Painted search": [f"/paint/?paint={stripe}&avoid={top}&own_stage={stage}" for stage in range(3, 18)],
        "Gene across time": [f"/genes/{pk}/across-time/" for pk in genes],
        "Term": [f"/terms/{pk}/" for pk in terms],
        "Suggestions": [f"/suggest/?q={symbol[:2]}" for symbol in symbols],
        "A hit's picture": [f"/images/{pk}/frame" for pk in images],
        "A hit's overlay": [f"/images/{pk}/overlay?on={stripe}" for pk in images],
        "REST, 100 images": [f"/api/v1/images/?offset={100 * page}" for page in range(REPEATS)],
        "REST, one image": [f"/api/v1/images/{pk}/" for pk in images],
    }
    curator = {
        "Review queue": ["/review/"] * REPEATS,
        "Admin, images": [f"/admin/catalog/image/?p={page + 1}" for page in range(REPEATS)],
        "Admin, images filtered": [
            f"/admin/catalog/image/?stage__exact={stage}&view__exact=lateral" for stage in range(3, 18)
        ],
        "Admin, images searched": [f"/admin/catalog/image/?q={symbol}" for symbol in symbols],
        "Admin, one image": [f"/admin/catalog/image/{pk}/change/" for pk in images],
    }
    return visitor, curator


def send(client: httpx.Client, url: str, path: Path) -> None:
    fields = {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
    client.post(url, data=fields, files={"image": path.read_bytes()}).raise_for_status()


def main(data: Path) -> None:
    photographs = [
        path for path in sorted(data.glob("embryos/raw/*")) if Pillow.open(path).size == (1520, 1080)
    ]
    print(f"{Image.objects.count():,} images")
    with site() as clients:
        for client, named in zip(clients, addresses(), strict=True):
            for name, urls in named.items():
                show(name, milliseconds(lambda url, client=client: client.get(url).raise_for_status(), urls))
        show(
            "A 1520×1080 JPEG, from upload to the page of hits",
            milliseconds(partial(send, clients[0], "/uploads/"), photographs),
        )
        show("The same over REST", milliseconds(partial(send, clients[0], "/api/v1/search/"), photographs))
        for command in ("stage", "annotate", "search"):
            run = partial(flyexpress, os.environ["FLYEXPRESS_HOME"], command)
            show(f"flyexpress {command}, one photograph", milliseconds(run, photographs[:3], warm=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
