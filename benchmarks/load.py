"""100 REST searches a second from 20 clients, alone and then beside an import and a restaging.

    FLYEXPRESS_HOME=<a folder from benchmarks.large_collection> python -m benchmarks.load DATA

Requests fall due at random moments, whether or not earlier ones have been answered, and each is timed
from its due moment, so a server that falls behind cannot hide it. The clients run on the same cores.
"""

import http.client
import itertools
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.importing import repeated
from benchmarks.product import setup
from tests.sites import served, start

setup()

from flyexpress.catalog.models import Collection, Image
from flyexpress.catalog.pipeline import outdated, start_refresh
from flyexpress.catalog.removal import delete_images
from search.maps.store import refresh_maps
from staging.models import Prediction

CLIENTS, RATE, SECONDS = 20, 100, 20
RESTAGED = 3000
COLLECTION = "imported under load"


def hold(name: str, url: str, ids: list[int], seconds: int = SECONDS) -> None:
    random = np.random.default_rng(3)
    begin = time.perf_counter() + 0.1
    due = begin + np.sort(random.uniform(0, seconds, RATE * seconds))
    queries = random.choice(ids, len(due))
    turns = itertools.count()

    def client(_: int) -> list[float]:
        connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
        times = []
        while (turn := next(turns)) < len(due):
            time.sleep(max(due[turn] - time.perf_counter(), 0))
            try:
                connection.request("GET", f"/api/v1/images/{queries[turn]}/similar/?limit=50")
                reply = connection.getresponse()
                good = b'"results"' in reply.read() and reply.status == 200
            except (OSError, http.client.HTTPException):
                connection.close()
                good = False
            times.append(time.perf_counter() - due[turn] if good else np.nan)
        return times

    with ThreadPoolExecutor(CLIENTS) as pool:
        times = 1000 * np.concatenate(list(pool.map(client, range(CLIENTS))))
    rate = len(times) / (time.perf_counter() - begin)
    median, slow = np.nanpercentile(times, [50, 95])
    errors = np.isnan(times).sum()
    print(f"{name:<24}{rate:5.0f} a second   median {median:6.1f} ms   95% {slow:6.1f} ms   {errors} errors")


def main(data: Path) -> None:
    home = Path(os.environ["FLYEXPRESS_HOME"])
    staged = Image.objects.filter(view="lateral", stage__isnull=False, pattern__masks__isnull=False)
    ids = sorted(staged.values_list("pk", flat=True))
    print(f"{Image.objects.count():,} images")
    refresh_maps()
    with served(home) as site, tempfile.TemporaryDirectory() as scratch:
        hold("Warming up", site.url, ids, 5)
        hold("Alone", site.url, ids)

        frames = repeated(data / "embryos/colour", Path(scratch) / "colour", 16)
        importer = start(home, "import", "images", frames, "--collection", COLLECTION, "--public")
        hold("Beside an import", site.url, ids)
        imported = Image.objects.filter(collection__name=COLLECTION)
        print(f"  {imported.count():,} images were imported meanwhile")
        importer.communicate()
        delete_images(imported)
        Collection.objects.filter(name=COLLECTION).delete()

        Prediction.objects.filter(pk__in=ids[-RESTAGED:]).update(version="earlier")
        start_refresh()
        hold("Beside a restaging", site.url, ids)
        print(f"  {RESTAGED - outdated().count():,} images were restaged meanwhile")
        while outdated().exists():
            time.sleep(2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
