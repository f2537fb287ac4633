"""Making maps from the stored patterns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from django.db.models import BinaryField, Exists, Func, OuterRef, Q, QuerySet
from django.db.models.functions import Substr
from numpy.typing import NDArray

from flyexpress.catalog.models import Annotation, Image, Term
from flyexpress.catalog.moments import Span
from flyexpress.catalog.vocabulary import NO_STAINING
from search.maps import packing, tally
from search.maps.models import Map
from search.maps.periods import EIGHTHS, Level, Period
from search.maps.selections import MAP_VERSION, Selection, Strength
from search.maps.tally import MASK_BYTES, Integers, Packed

_SENT_LENGTH = 4  # Postgres sends a bit vector's length before its bits


def mask_bytes(stain: Strength) -> Func:
    """One of an image's three masks as bytes, an eighth of its size as text. Null without a pattern."""
    sent = Func("pattern__masks", function="varbit_send", output_field=BinaryField())
    start = _SENT_LENGTH + list(Strength).index(stain) * MASK_BYTES
    return Substr(sent, start + 1, MASK_BYTES, output_field=BinaryField())


def stack_masks(masks: Sequence[bytes | None]) -> Packed:
    empty = bytes(MASK_BYTES)
    return np.frombuffer(b"".join(mask or empty for mask in masks), np.uint8).reshape(-1, MASK_BYTES)


def unstained_annotations() -> QuerySet[Annotation]:
    """Those that say `no staining`, where their collection says nothing else of the gene in that range."""
    live = Annotation.objects.live()
    # Given the terms' ids, Postgres sees how common `no staining` is, and compares the rows in one pass.
    silent = dict(Term.objects.filter(Q(key=NO_STAINING) | Q(kind=Term.Kind.FLAG)).values_list("key", "pk"))
    others = live.exclude(term__in=silent.values())
    same = others.filter(**{name: OuterRef(name) for name in ("label", "stage_range", "collection")})
    return live.filter(~Exists(same), term=silent.get(NO_STAINING, 0))


@dataclass(frozen=True)
class _Rows:
    """A row for each image and each of its genes, in order of image. Without a gene, the gene is 0."""

    images: Integers
    genes: Integers
    staged: NDArray[np.bool_]
    scores: NDArray[np.float64]  # NaN where there is none
    first: Integers
    last: Integers
    simulated: NDArray[np.bool_]
    masks: Packed

    def of(self, period: Period) -> NDArray[np.bool_]:
        inside = (self.first >= period.span.first) & (self.last <= period.span.last)
        if period.level is not Level.RANGE:
            inside &= self.staged
        if period.level is Level.EIGHTH:
            inside &= ~np.isnan(self.scores) & (self.genes > 0)
            _, firsts, image_of_row = np.unique(self.images[inside], return_index=True, return_inverse=True)
            parts = tally.equal_parts(self.scores[inside][firsts], EIGHTHS)
            inside[inside] = parts[image_of_row] + 1 == period.eighth
        return inside


def build_maps(selection: Selection, wanted: Sequence[Period]) -> Iterator[Map]:
    """Unsaved maps of some periods of one range, from one reading of their images."""
    span = reduce(Span.join, (period.span for period in wanted))
    rows = _read(selection, span)
    for period in wanted:
        inside = rows.of(period)
        named = np.flatnonzero(inside & (rows.genes > 0))
        # Two labels of one image may stand for the same gene.
        members, firsts = _distinct_pairs(rows.genes[named], rows.images[named])
        genes, gene_masks = tally.consensus(rows.masks[named[firsts]], members[:, 0])
        counts = tally.count(gene_masks)
        images = np.unique(members[:, 1])
        yield Map(
            selection=selection.digest,
            version=MAP_VERSION,
            collections=selection.collection_ids,
            view=selection.view,
            genotype=selection.genotype,
            assay=selection.assay,
            stain=selection.stain,
            level=period.level,
            period=period.id,
            first_moment=period.span.first,
            last_moment=period.span.last,
            images=len(images),
            simulated=len(np.unique(rows.images[named][rows.simulated[named]])),
            unnamed=len(np.setdiff1d(rows.images[inside], images)),
            genes=len(genes),
            peak=int(counts.max()),
            counts=packing.pack(counts, packing.COUNTS),
            members=packing.pack(members, packing.MEMBERS),
            gene_masks=packing.pack(gene_masks, packing.GENE_MASKS),
        )


def _distinct_pairs(genes: Integers, images: Integers) -> tuple[Integers, Integers]:
    order = np.lexsort((images, genes))
    pairs = np.column_stack([genes, images])[order]
    new = np.diff(pairs, axis=0, prepend=-1).any(axis=1)
    return pairs[new], order[new]


def _read(selection: Selection, span: Span) -> _Rows:
    unstained = set(
        unstained_annotations()
        .filter(stage_range=span.stage_range, collection__in=selection.collection_ids)
        .values_list("label", "collection")
    )
    images: QuerySet[Image] = selection.images().filter(
        first_moment__gte=span.first, last_moment__lte=span.last
    )
    found = images.annotate(mask=mask_bytes(selection.stain)).values_list(
        *("pk", "labels__gene", "stage", "stage_score", "first_moment", "last_moment", "simulated"),
        *("labels", "collection", "mask"),
    )
    rows = sorted(found, key=lambda row: row[0])
    pk, gene, stage, score, first, last, simulated = (
        np.array([row[:7] for row in rows], float).reshape(-1, 7).T
    )
    return _Rows(
        images=pk.astype(np.int64),
        genes=np.nan_to_num(gene).astype(np.int64),
        staged=~np.isnan(stage),
        scores=score,
        first=first.astype(np.int64),
        last=last.astype(np.int64),
        simulated=simulated > 0,
        masks=stack_masks([None if row[7:9] in unstained else row[9] for row in rows]),
    )
