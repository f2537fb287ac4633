"""REST search for 50 hits, over HTTP, beside a NumPy scan of packed full-size masks.

    FLYEXPRESS_HOME=<a folder from benchmarks.large_collection> python -m benchmarks.search_speed

The scan is classic FlyExpress at its quickest: the masks of the query's stage range lie in one block of
memory, and only the Jaccard index and the best 50 are timed, with no request, genes or reply.
"""

import numpy as np

from benchmarks.product import milliseconds, setup, show, site

setup()

from flyexpress.catalog.models import Image
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import StageRange
from search.bits import to_masks
from search.maps.store import refresh_maps
from search.models import STAINED, Pattern
from search.options import Method

QUERIES = 150
HITS = 50
MOST_IN_MEMORY = 500_000  # a full-size mask takes 5 kB


def full_size(bits: str) -> np.ndarray:
    return np.packbits(to_masks(bits)[1].repeat(4, axis=0).repeat(4, axis=1)).view(np.uint64)


def numpy_scan(queries: list[Image]) -> tuple[float, float]:
    blocks = {}
    for stage_range in StageRange:
        patterns = Pattern.objects.filter(
            STAINED, view="lateral", first_moment__range=Span.of_range(stage_range)
        )
        masks = np.array([full_size(bits) for bits in patterns.values_list("masks", flat=True).iterator()])
        blocks[stage_range] = masks, np.bitwise_count(masks).sum(axis=1)

    def scan(query: tuple[np.ndarray, StageRange]) -> np.ndarray:
        mask, (masks, areas) = query[0], blocks[query[1]]
        shared = np.bitwise_count(masks & mask).sum(axis=1)
        return np.argpartition(-shared / (areas + np.bitwise_count(mask).sum() - shared), HITS)[:HITS]

    return milliseconds(
        scan, [(full_size(image.pattern.masks), StageRange.of(image.stage)) for image in queries]
    )


def main() -> None:
    staged = Image.objects.filter(view="lateral", stage__isnull=False, pattern__masks__isnull=False)
    ids = np.random.default_rng(1).choice(sorted(staged.values_list("pk", flat=True)), QUERIES, replace=False)
    queries = list(Image.objects.filter(pk__in=ids.tolist()).select_related("pattern"))
    print(f"{Image.objects.count():,} images")
    refresh_maps()  # or the worker would be making them meanwhile
    with site(footprint=True) as (visitor, _):
        for stage, some in (("auto", queries), ("any", queries[::3])):
            for method in Method:
                given = {"stage": stage, "method": method.value, "limit": HITS}

                def search(image: Image, given: dict[str, object] = given) -> None:
                    visitor.get(f"/api/v1/images/{image.pk}/similar/", params=given).raise_for_status()

                show(f"REST, stage {stage}, {method}", milliseconds(search, some))
    if Image.objects.count() <= MOST_IN_MEMORY:
        show("NumPy scan of the stage range", numpy_scan(queries))


if __name__ == "__main__":
    main()
