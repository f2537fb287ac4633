"""Each method's similarity to a query, from 0 to 1, as an expression that Postgres scans."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import StageRange
from flyexpress.imaging.stain import STAIN_VERSION
from search.bits import bit_text, unpack_blobs, weave
from search.blobs import BLOB_VERSION, SEARCH_WEIGHTED, blob_similarity, fit_blobs
from search.eigen import ALL_RANGES
from search.models import MASK_BITS, Profile
from search.options import Level, Method
from search.queries import Mask, Query
from search.sql import Sql, joined, sql


@dataclass(frozen=True)
class Measure:
    similarity: Sql  # of a row of Pattern
    models: dict[str, str] = field(default_factory=dict)  # the versions that its vectors come from, by column

    @property
    def versions(self) -> dict[str, int | str]:
        """What a row must hold for the measure to apply to it."""
        return {"version": STAIN_VERSION, **self.models}

    @property
    def applies(self) -> Sql:
        return joined("AND", (sql(f"{name} = {{}}", version) for name, version in self.versions.items()))


def measure(query: Query, method: Method, level: Level) -> Measure:
    """For `blobs`, this is the measure that draws up its shortlist."""
    source = query.source
    if method is Method.OVERLAP or source is None:
        return Measure(_overlap(query, level))
    if method is Method.BEST:
        version, vector = source.description()
        return Measure(
            sql("inner_product(description, {})", _vector(vector)), {"description_version": version}
        )
    if method is Method.EIGEN:
        version, vectors = source.eigen()
        return Measure(sql("inner_product(eigen, {})", _by_basis(vectors)), {"eigen_version": version})
    return Measure(sql("inner_product(wavelet, {})", _vector(source.wavelet())))


def _by_basis(vectors: dict[str, Any]) -> Sql:
    """A row's basis is that of the range in which its span begins. Numbers compare faster than its key."""
    cases = (
        sql("WHEN first_moment >= {} THEN {}", Span.of_range(name).first, _vector(vectors[name]))
        for name in reversed(StageRange)
    )
    return sql("CASE {} ELSE {} END", joined("", cases), _vector(vectors[ALL_RANGES]))


def _vector(values: ArrayLike) -> Sql:
    numbers = np.asarray(values, np.float16).tolist()
    return sql(
        "{}::halfvec", "[" + ",".join([f"{number:.5g}" for number in numbers]) + "]"
    )  # all that is kept


def _overlap(query: Query, level: Level) -> Sql:
    """The Jaccard index inside the region, less the share of the place to avoid that the hit stains."""
    index = list(Level).index(level) - 1
    woven = level is Level.ALL and query.region is None  # a region may be small, and so needs every pixel

    def laid_out(mask: Mask) -> Mask:
        masks = np.broadcast_to(mask, query.masks.shape)
        return weave(masks) if woven else masks if level is Level.ALL else masks[index]

    def constant(mask: Mask) -> Sql:
        return sql("{}::varbit", bit_text(laid_out(mask)))

    stored = Sql("woven" if woven else "masks")
    if level is not Level.ALL:
        stored = Sql(f"substring(masks, {index * MASK_BITS + 1}, {MASK_BITS})")
    compared = stored if query.region is None else sql("{} & {}", stored, constant(query.region))
    jaccard = sql("(1 - jaccard_distance({}, {}))", compared, constant(query.masks))
    if query.avoid is None:
        return jaccard
    avoided = int(laid_out(query.avoid).sum())
    return sql("{} * (1 - bit_count({} & {}) / {}::float8)", jaccard, stored, constant(query.avoid), avoided)


def rerank_by_blobs(query: Query, ids: list[int]) -> list[tuple[int, float]]:
    """Blob matching is no distance between vectors, so it reorders a shortlist."""
    assert query.source is not None
    (blobs,) = fit_blobs([query.source.stain()], weighted=SEARCH_WEIGHTED)
    profiles = Profile.objects.filter(pk__in=ids, blob_version=BLOB_VERSION)
    stored = dict(profiles.values_list("pk", "weighted_blobs" if SEARCH_WEIGHTED else "blobs"))
    ids = [pk for pk in ids if pk in stored]
    scores = blob_similarity(blobs, [unpack_blobs(stored[pk]) for pk in ids]).tolist()
    return sorted(zip(ids, scores, strict=True), key=lambda pair: -pair[1])  # ties keep the shortlist's order
