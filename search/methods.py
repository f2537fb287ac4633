"""Each method's similarity to a query, from 0 to 1, as an expression that Postgres scans."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db.models import Case, F, FloatField, Func, Value, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Substr
from numpy.typing import ArrayLike
from pgvector import HalfVector
from pgvector.django import BitField

from flyexpress.imaging.stain import STAIN_VERSION
from search.bits import bit_text, unpack_blobs
from search.blobs import BLOB_VERSION, SEARCH_WEIGHTED, blob_similarity, fit_blobs
from search.models import MASK_BITS, Profile
from search.options import Level, Method
from search.queries import Mask, Query
from search.versions import EIGEN
from search.wavelet_profiles import wavelet_profile


@dataclass(frozen=True)
class Measure:
    similarity: Any  # a database expression on Pattern
    models: dict[str, str] = field(default_factory=dict)  # the versions that its vectors come from, by column

    @property
    def versions(self) -> dict[str, int | str]:
        """What a row must hold for the measure to apply to it."""
        return {"version": STAIN_VERSION, **self.models}


def measure(query: Query, method: Method, level: Level) -> Measure:
    """For `blobs`, this is the measure that draws up its shortlist."""
    source = query.source
    if method is Method.OVERLAP or source is None:
        return Measure(_overlap(query, level))
    if method is Method.BEST:
        version, vector = source.description()
        return Measure(_product("description", vector), {"description_version": version})
    if method is Method.EIGEN:
        bases = EIGEN.active()
        vectors = bases.query_vectors(source.stain()).items()
        by_basis = Case(*(When(eigen_key=key, then=_product("eigen", vector)) for key, vector in vectors))
        return Measure(by_basis, {"eigen_version": bases.version})
    return Measure(_product("wavelet", wavelet_profile(source.stain())))


def _product(column: str, vector: ArrayLike) -> Func:
    wanted = RawSQL("%s::halfvec", [HalfVector(np.asarray(vector)).to_text()])
    return Func(F(column), wanted, function="inner_product", output_field=FloatField())


def _overlap(query: Query, level: Level) -> Any:
    """The Jaccard index inside the region, less the share of the place to avoid that the hit stains."""
    stored: Any = F("masks")
    masks = query.masks
    if level is not Level.ALL:
        index = list(Level).index(level) - 1
        masks = masks[index : index + 1]
        stored = Substr("masks", index * MASK_BITS + 1, MASK_BITS, output_field=BitField())

    def constant(mask: Mask) -> RawSQL:
        return RawSQL(f"%s::bit({masks.size})", [bit_text(np.broadcast_to(mask, masks.shape))])

    def inside(mask: Mask) -> Func:
        return Func(
            stored, constant(mask), template="(%(expressions)s)", arg_joiner=" & ", output_field=BitField()
        )

    compared = stored if query.region is None else inside(query.region)
    jaccard = Value(1.0) - Func(
        compared, constant(masks), function="jaccard_distance", output_field=FloatField()
    )
    if query.avoid is None:
        return jaccard
    stained = Func(inside(query.avoid), function="bit_count", output_field=FloatField())
    return jaccard * (Value(1.0) - stained / Value(float(query.avoid.sum() * len(masks))))


def rerank_by_blobs(query: Query, ids: list[int]) -> list[tuple[int, float]]:
    """Blob matching is no distance between vectors, so it reorders a shortlist."""
    assert query.source is not None
    (blobs,) = fit_blobs([query.source.stain()], weighted=SEARCH_WEIGHTED)
    profiles = Profile.objects.filter(pk__in=ids, blob_version=BLOB_VERSION)
    stored = dict(profiles.values_list("pk", "weighted_blobs" if SEARCH_WEIGHTED else "blobs"))
    ids = [pk for pk in ids if pk in stored]
    scores = blob_similarity(blobs, [unpack_blobs(stored[pk]) for pk in ids]).tolist()
    return sorted(zip(ids, scores, strict=True), key=lambda pair: -pair[1])  # ties keep the shortlist's order
