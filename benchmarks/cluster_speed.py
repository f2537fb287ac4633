"""MSTCUT's time for 8,000 genes beside scikit-learn's spectral clustering, and its memory for 80,000.

The genes are simulated: mixtures of the real profiles of range 13-16, with noise. Times are of the processor,
on one core. With FLYEXPRESS_HOME set to an empty folder, a whole run is timed too, from Postgres to Postgres.
"""

import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import SpectralClustering

from benchmarks.cluster_data import genes_by_range
from benchmarks.imaging_data import embryos_folder
from clustering.means import Floats
from clustering.partitions import partition
from clustering.spaces import pattern_points
from search.wavelet_profiles import unit_length

GENES, MANY_GENES, K = 8_000, 80_000, 20


def simulated(real: Floats, count: int) -> Floats:
    random = np.random.default_rng(0)
    first, second = real[random.integers(len(real), size=(2, count))]
    noise = random.normal(scale=real.std(axis=0) / 2, size=first.shape)
    return unit_length(first + random.random((count, 1)) * second + noise)


def seconds(call: Callable[[], object], tries: int) -> float:
    times = []
    for _ in range(tries):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def cluster_many(profiles: Floats) -> None:
    """Before anything else that is large, since a process knows only its highest peak."""
    took = seconds(lambda: partition(pattern_points(profiles), least=3), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(
        f"MSTCUT, {len(profiles):,} genes: {took:.0f} s, and the process peaks at {peak:.2f} GB", flush=True
    )


def whole_run(profiles: Floats) -> None:
    """Each gene gets a copy of one simulated image, with a profile of its own."""
    from benchmarks.product import milliseconds, setup, show

    setup()
    from django.db import transaction
    from django.test import Client

    from clustering.runs import new_run, run_now
    from flyexpress.catalog.bulk import analyze
    from flyexpress.catalog.models import File, Gene, GeneLabel, Image
    from search.models import Pattern, Profile
    from tests.embryos import add_images
    from tests.embryos import simulated as embryos

    def copies(row: Any, changes: list[dict[str, Any]]) -> list[Any]:
        model = type(row)
        fields = {
            field.attname: getattr(row, field.attname)
            for field in model._meta.fields
            if not field.primary_key
        }
        return model.objects.bulk_create([model(**fields | change) for change in changes], 1000)

    with transaction.atomic():
        (first,) = add_images(
            embryos()[40:41],
            collection="cluster speed",
            simulated=True,
            curated_stage=14,
            stage_range="13-16",
        )
        names = [f"sim-speed-{number}" for number in range(len(profiles))]
        genes = Gene.objects.bulk_create(Gene(symbol=name) for name in names)
        labels = GeneLabel.objects.bulk_create(GeneLabel(text=gene.symbol, gene=gene) for gene in genes)
        files = copies(first.file, [{"sha256": name} for name in names])
        images = copies(first, [{"file_id": file.pk} for file in files])
        links = Image.labels.through
        links.objects.bulk_create(
            links(image=image, genelabel=label) for image, label in zip(images, labels, strict=True)
        )
        copies(
            first.pattern,
            [{"image_id": image.pk, "eigen": own} for image, own in zip(images, profiles, strict=True)],
        )
        copies(first.profile, [{"image_id": image.pk} for image in images])
        analyze(File, Gene, GeneLabel, Image, links, Pattern, Profile)

        start = time.perf_counter()
        run = new_run({"collections": ["cluster speed"]}, user=None)
        report = run_now(run)
        took = time.perf_counter() - start
        print(f"A whole run, by the clock: {took:.2f} s, {report.counts['clusters']} clusters")
        client = Client(SERVER_NAME="127.0.0.1")

        def page(address: str) -> None:
            assert client.get(address).status_code == 200

        show("Its overview", milliseconds(page, [run.get_absolute_url()] * 10))
        show(
            "Its clusters' pages",
            milliseconds(page, [one.get_absolute_url() for one in run.clusters.all()[:20]]),
        )
        transaction.set_rollback(True)


def main() -> None:
    real = list(genes_by_range(embryos_folder(__doc__)))[-1].profiles
    cluster_many(simulated(real, MANY_GENES))
    profiles = simulated(real, GENES)
    points = pattern_points(profiles)
    ours = seconds(lambda: partition(points, k=K, least=3), 3)
    print(f"MSTCUT, {GENES:,} genes, K = {K}, and proposing K too: {ours:.2f} s", flush=True)
    for name, tries, options in (
        ("neighbours and LOBPCG", 3, {"affinity": "nearest_neighbors", "eigen_solver": "lobpcg"}),
        ("neighbours", 1, {"affinity": "nearest_neighbors"}),
        ("its defaults", 1, {}),
    ):
        spectral = SpectralClustering(K, random_state=0, **options)
        theirs = seconds(partial(spectral.fit, points), tries)
        print(f"Spectral with {name}: {theirs:.2f} s, {theirs / ours:.1f} times as long", flush=True)
    if os.environ.get("FLYEXPRESS_HOME"):
        whole_run(profiles)


if __name__ == "__main__":
    main()
