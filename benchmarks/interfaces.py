"""Pages, REST routes and admin, over HTTP, on a collection that `benchmarks.commands` has run on.

FLYEXPRESS_HOME=<a folder from benchmarks.large_collection> python -m benchmarks.interfaces DATA
"""

import sys
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.product import milliseconds, photographs, setup, show, site

setup()

from django.contrib import admin
from django.urls import reverse

from clustering.models import Cluster, Run
from clustering.motifs.models import Motif, MotifSet
from flyexpress.catalog.models import Gene, Image, Term
from search.bits import pack_mask
from staging.cycle14.models import ConfocalEmbryo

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
    clusters, run = some(Cluster.objects.all()), Run.objects.latest("pk").pk
    checked, library = Motif.objects.earliest("pk").pk, MotifSet.objects.earliest("pk").pk
    embryos = some(ConfocalEmbryo.objects.all())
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
        "REST, predicted terms": [f"/api/v1/images/{pk}/predicted-terms/" for pk in images],
        "REST, a gene across time": [f"/api/v1/genes/{pk}/across-time/" for pk in genes],
        "REST, 100 genes": [f"/api/v1/genes/?offset={100 * page}" for page in range(REPEATS)],
        "REST, suggestions": [f"/api/v1/suggestions/?q={symbol[:2]}" for symbol in symbols],
        "Cluster runs": ["/clusters/"] * REPEATS,
        "A run": [f"/clusters/runs/{run}/"] * REPEATS,
        "A cluster": [f"/clusters/{pk}/" for pk in clusters],
        "Its terms": [f"/clusters/{pk}/terms/" for pk in clusters],
        "Its sequences": [f"/sequences/?cluster={pk}" for pk in clusters],
        "REST, a cluster": [f"/api/v1/clusters/{pk}/" for pk in clusters],
        "Motifs": ["/motifs/"] * REPEATS,
        "A library of motifs": [f"/motifs/sets/{library}/"] * REPEATS,
        "A motif": [f"/motifs/{checked}/"] * REPEATS,
        "Its scan and check": [f"/motifs/{checked}/scan/"] * REPEATS,
        "REST, 100 motifs": ["/api/v1/motifs/"] * REPEATS,
        "REST, a motif's genes": [f"/api/v1/motifs/{checked}/genes/"] * REPEATS,
        "Confocal embryos": ["/confocal/embryos/"] * REPEATS,
        "A confocal embryo": [f"/confocal/embryos/{pk}/" for pk in embryos],
        "The gene eve, with its profiles": ["/find/?q=eve"] * REPEATS,
        "REST, 100 confocal embryos": ["/api/v1/confocal/"] * REPEATS,
        "Models": ["/model/"] * REPEATS,
        "Health": ["/api/v1/health/"] * REPEATS,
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
    reverse("home")  # loads the admin's models
    for options in (model._meta for model in admin.site._registry if model is not Image):
        address = reverse(f"admin:{options.app_label}_{options.model_name}_changelist")
        curator[f"Admin, {options.verbose_name_plural}"] = [address] * 4
    return visitor, curator


def send(client: httpx.Client, url: str, path: Path, field: str = "image") -> None:
    headers = {"X-CSRFToken": client.cookies["csrftoken"]}
    client.post(url, headers=headers, files={field: path.read_bytes()}).raise_for_status()


def main(data: Path) -> None:
    raw = photographs(data)
    print(f"{Image.objects.count():,} images")
    with site(footprint=True) as clients:
        for client, named in zip(clients, addresses(), strict=True):
            for name, urls in named.items():
                show(name, milliseconds(lambda url, client=client: client.get(url).raise_for_status(), urls))
        show(
            "A 1520×1080 JPEG, from upload to the page of hits",
            milliseconds(partial(send, clients[0], "/uploads/"), raw),
        )
        show("The same over REST", milliseconds(partial(send, clients[0], "/api/v1/search/"), raw))
        table = [min(data.glob("confocal/flyex/*"))] * 8
        for name, url in (
            ("A FlyEx table, to its page", "/confocal/"),
            ("The same over REST", "/api/v1/age/"),
        ):
            show(name, milliseconds(partial(send, clients[0], url, field="file"), table))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
