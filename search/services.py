"""The nearest patterns to a query: an exact scan in Postgres, for pages, REST and the command."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import F, FloatField, Func, Q, QuerySet, Value
from django.db.models.functions import Cast, Substr
from pgvector.django import BitField

from flyexpress.catalog.models import Collection, Gene, Image
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.moments import Span
from flyexpress.imaging.stain import STAIN_VERSION
from search.models import MASK_BITS, Pattern
from search.queries import ANY, AUTO, Method, Options, Query

NO_PATTERN = "This embryo shows no pattern, so there is nothing to compare."
SHORTLIST = 4  # rows fetched for each hit wanted, as a gene's other images are dropped


@dataclass(frozen=True)
class Hit:
    image: Image
    similarity: float
    gene: Gene | None  # the gene that it stands for, when it shows several


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    searched: int  # how many images were compared
    spans: tuple[Span, ...]
    view: str
    message: str = ""
    ran: bool = True  # False when there was nothing to search with

    @property
    def stage_filter(self) -> str:
        return " or ".join(map(str, self.spans)) or ANY

    @property
    def view_filter(self) -> str:
        return self.view or ANY


def similar_images(*, query: Query, options: Options, viewer: Viewer) -> Results:
    spans, view = options.spans_for(query), options.view_for(query)
    if query.problem and options.stage == AUTO and not spans:
        return Results(
            [], 0, spans, view, f"{query.problem} Choose a stage to search with it all the same.", ran=False
        )
    if query.bits is None:
        return Results([], 0, spans, view, NO_PATTERN, ran=False)
    candidates = _candidates(spans, view, viewer).exclude(pk=query.image_id)
    searched = candidates.count()
    ranked = candidates.annotate(distance=_distance(query.bits, options.method)).order_by("distance", "pk")
    fetch = options.limit if options.all_images else options.limit * SHORTLIST
    while True:
        rows = list(ranked.values_list("pk", "distance")[:fetch])
        chosen = (
            [(pk, distance, None) for pk, distance in rows] if options.all_images else _one_per_gene(rows)
        )
        if len(chosen) >= options.limit or len(rows) < fetch:
            break
        fetch *= 8
    chosen = chosen[: options.limit]
    images = Image.objects.with_genes().in_bulk([pk for pk, _, _ in chosen])
    hits = [
        Hit(
            images[pk],
            1 - distance,
            next((gene for gene in images[pk].genes if gene_id in (None, gene.pk)), None),
        )
        for pk, distance, gene_id in chosen
        if pk in images
    ]
    message = (
        "The query has no stage, so all stages were searched." if options.stage == AUTO and not spans else ""
    )
    return Results(hits, searched, spans, view, message)


def _candidates(spans: tuple[Span, ...], view: str, viewer: Viewer) -> QuerySet[Pattern]:
    patterns = Pattern.objects.filter(version=STAIN_VERSION).exclude(expression=Pattern.Expression.NONE)
    if spans:
        overlaps = (Q(first_moment__lte=span.last, last_moment__gte=span.first) for span in spans)
        patterns = patterns.filter(reduce(or_, overlaps))
    if view:
        patterns = patterns.filter(view=view)
    if not sees_everything(viewer):
        patterns = patterns.filter(
            collection__in=list(Collection.objects.visible_to(viewer).values_list("pk", flat=True))
        )
    return patterns


def _distance(bits: str, method: Method) -> Func:
    stored: F | Func = F("masks")
    if method is Method.OVERLAP:
        bits = bits[MASK_BITS : 2 * MASK_BITS]
        stored = Substr("masks", MASK_BITS + 1, MASK_BITS, output_field=BitField())
    wanted = Cast(Value(bits), BitField(length=len(bits)))
    return Func(stored, wanted, function="jaccard_distance", output_field=FloatField())


def _one_per_gene(rows: list[tuple[int, float]]) -> list[tuple[int, float, int | None]]:
    """Keep each image that shows a gene not seen higher up. One with no gene stands for itself."""
    links = Image.labels.through.objects.filter(image__in=[pk for pk, _ in rows]).exclude(
        genelabel__gene=None
    )
    genes = defaultdict(list)
    for pk, gene in links.order_by("genelabel").values_list("image", "genelabel__gene"):
        genes[pk].append(gene)
    seen: set[int] = set()
    kept = []
    for pk, distance in rows:
        unseen = [gene for gene in genes[pk] if gene not in seen]
        if unseen or not genes[pk]:
            kept.append((pk, distance, unseen[0] if unseen else None))
            seen.update(unseen)
    return kept
