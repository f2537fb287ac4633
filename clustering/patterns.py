"""Reading the genes' patterns in one range or refined stage. Like the paper, it takes lateral views."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import BinaryField, Exists, Func, OuterRef, Q
from numpy.typing import NDArray

from clustering.means import Floats, Grouping, Integers
from flyexpress.catalog.models import Annotation, Collection, Term
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import StageRange
from flyexpress.imaging.stain import STAIN_VERSION, Expression
from search.maps.building import unstained_annotations
from search.maps.selections import Selection
from search.wavelet_profiles import WAVELET_SIZE

_EVEN = Q(term__kind=Term.Kind.PATTERN) & (Q(term__key__endswith="ubiquitous") | Q(term__key="maternal"))
_SENT_HEADER = 4  # bytes that Postgres sends before a vector's numbers


@dataclass(frozen=True)
class GenePatterns:
    genes: Integers  # ids, ascending
    vectors: Floats  # (genes, 160), at unit length: the inner product of two is their cosine
    images: Integers  # the id of each gene's most typical image
    unstained: Integers  # the ids of the genes that were set aside
    ubiquitous: Integers


def gene_patterns(stage_range: StageRange | str, collections: Iterable[Collection]) -> GenePatterns:
    """One mean pattern for each patterned gene in a range, from the collections' wild-type RNA in situs.

    A vector is the mean of the gene's wavelet profiles: its stain at 20×8, row by row. No trained model
    lies behind it, so any two can be compared. Whether a viewer may see the collections is not checked.
    """
    selection, span = Selection(tuple(collections)), Span.of_range(StageRange(stage_range))
    rows = read_rows(selection, span, images_within(selection, span), wavelet=sent("pattern__wavelet"))
    vectors, grouping = stack_vectors(rows.columns["wavelet"], WAVELET_SIZE), rows.grouping
    return GenePatterns(
        genes=grouping.genes,
        vectors=grouping.means(vectors),
        images=rows.images[grouping.typical_rows(vectors)],
        unstained=grouping.unstained,
        ubiquitous=grouping.ubiquitous,
    )


@dataclass(frozen=True)
class Rows:
    """A row for each image and each of its genes."""

    images: Integers
    simulated: NDArray[np.bool_]
    grouping: Grouping
    columns: dict[str, Sequence[Any]]


def images_within(selection: Selection, span: Span) -> ImageQuerySet:
    """An image that has only a range belongs to that range, and to none of its stages."""
    images = selection.images().filter(first_moment__gte=span.first, last_moment__lte=span.last)
    return images if span == Span.of_range(span.stage_range) else images.exclude(stage=None)


def read_rows(selection: Selection, span: Span, images: ImageQuerySet, /, **columns: Any) -> Rows:
    """What a collection's curators say of a gene in the range wins over what its images seem to show."""
    curated = _curated_expressions(selection, span.stage_range)
    fields = ("labels__gene", "pk", "simulated", "labels", "collection", "pattern__expression")
    found = images.filter(pattern__version=STAIN_VERSION).values_list(*fields, *columns.values())
    # Two labels of one image may stand for the same gene.
    distinct = {row[:2]: row for row in sorted(found, key=lambda row: (row[1], row[3] or 0)) if row[0]}
    rows = list(distinct.values())
    genes, ids, simulated = np.array([row[:3] for row in rows], np.int64).reshape(-1, 3).T
    expressions = np.array([curated.get(row[3:5], row[5]) for row in rows], str)
    values = {name: [row[place] for row in rows] for place, name in enumerate(columns, len(fields))}
    return Rows(ids, simulated > 0, Grouping.of(genes, expressions), dict(values))


def _curated_expressions(selection: Selection, stage_range: StageRange) -> dict[tuple[int, int], str]:
    """By label and collection: where the terms say `no staining`, or nothing but ubiquitous and maternal."""
    live = Annotation.objects.live()
    others = live.exclude(_EVEN).exclude(term__kind=Term.Kind.FLAG)
    same = others.filter(**{name: OuterRef(name) for name in ("label", "stage_range", "collection")})
    said = {
        Expression.UBIQUITOUS: live.filter(_EVEN, ~Exists(same)),
        Expression.NONE: unstained_annotations(),
    }
    return {
        key: expression.value
        for expression, annotations in said.items()
        for key in annotations.filter(
            stage_range=stage_range, collection__in=selection.collection_ids
        ).values_list("label", "collection")
    }


def sent(column: str) -> Func:
    """A vector as bytes, which are read many times faster than its text."""
    return Func(column, function="halfvec_send", output_field=BinaryField())


def stack_vectors(values: Sequence[bytes | None], size: int) -> Floats:
    """(values, size), with zeros for an image that has no vector."""
    joined = b"".join(value[_SENT_HEADER:] if value else bytes(2 * size) for value in values)
    return np.frombuffer(joined, ">f2").reshape(-1, size).astype(np.float32)
