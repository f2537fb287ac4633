"""The nearest patterns to a query: an exact scan in Postgres, for pages, REST and the command."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.db.models import Count, QuerySet

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.moments import Span
from search.blobs import SHORTLIST
from search.filters import in_stage_and_view, narrowed
from search.methods import Measure, measure, rerank_by_blobs
from search.models import Pattern
from search.options import ANY, Level, Method, Options
from search.queries import Query

SPARE = 3  # rows fetched for each hit wanted, as a gene's other images are dropped


class Ranked(NamedTuple):
    image_id: int
    similarity: float
    gene_id: int | None  # the gene that the image stands for, when it shows several


@dataclass(frozen=True)
class Hit:
    image: Image
    similarity: float
    gene: Gene | None


@dataclass(frozen=True)
class Results:
    spans: tuple[Span, ...]
    view: str
    method: Method
    message: str = ""
    searched: int | None = None  # how many images were compared; None if there was nothing to search with
    hits: list[Hit] = field(default_factory=list)

    @property
    def stage_filter(self) -> str:
        return " or ".join(map(str, self.spans)) or ANY

    @property
    def view_filter(self) -> str:
        return self.view or ANY


def similar_images(*, query: Query, options: Options, viewer: Viewer) -> Results:
    method = options.method if query.source else Method.OVERLAP
    results = Results(options.spans_for(query), options.view_for(query), method)
    unstaged = options.own_stage and not results.spans
    if query.problem and unstaged:
        return replace(results, message=f"{query.problem} Choose a stage to search with it all the same.")
    if not query.masks.any():
        return replace(results, message=query.nothing)
    if method is Method.OVERLAP and options.mask is Level.STRONG and not query.masks[-1].any():
        return replace(results, message="No stain here reaches the strong threshold. Compare a fainter mask.")

    patterns, remark = narrowed(options, viewer)
    candidates = in_stage_and_view(patterns, results.spans, results.view).exclude(pk=query.image_id)
    remarks = [remark, "The query has no stage, so all stages were searched." * unstaged]
    chosen = measure(query, method, options.mask)
    total, searched = _count(candidates, chosen)
    if searched < total and method in (Method.BEST, Method.EIGEN):
        remarks.append(
            "The images are being brought up to date for a new model, so their masks were compared."
        )
        method, chosen = Method.OVERLAP, measure(query, Method.OVERLAP, Level.ALL)
        total, searched = _count(candidates, chosen)
    if searched < total:
        remarks.append(f"{total - searched:,} images are being brought up to date, and were left out.")
    hits = load_hits(rank(query, candidates, chosen, replace(options, method=method)))
    return replace(
        results, method=method, message=" ".join(filter(None, remarks)), searched=searched, hits=hits
    )


def _count(candidates: QuerySet[Pattern], chosen: Measure) -> tuple[int, int]:
    counts = candidates.aggregate(total=Count("pk"), usable=Count("pk", filter=chosen.versions))
    return counts["total"], counts["usable"]


def rank(query: Query, candidates: QuerySet[Pattern], chosen: Measure, options: Options) -> list[Ranked]:
    """The same rows, in the same order, as a full scan gives. Ties go to the older image."""
    scan = (
        candidates.filter(chosen.versions)
        .annotate(similarity=chosen.similarity)
        .order_by("-similarity", "pk")
    )
    fetch = options.limit if options.all_images else options.limit * SPARE
    if options.method is Method.BLOBS:
        fetch = max(fetch, SHORTLIST)
    while True:
        rows = list(scan.values_list("pk", "similarity")[:fetch])
        exhausted = len(rows) < fetch
        if options.method is Method.BLOBS:
            rows = rerank_by_blobs(query, [pk for pk, _ in rows])
        ranked = _with_genes(rows, one_each=not options.all_images)
        if len(ranked) >= options.limit or exhausted:
            return ranked[: options.limit]
        fetch *= 8


def _with_genes(rows: list[tuple[int, float]], *, one_each: bool) -> list[Ranked]:
    """With `one_each`, keep the images that show a gene not seen higher up. One with no gene stands for itself."""
    links = Image.labels.through.objects.filter(image__in=any_of((pk for pk, _ in rows), "bigint"))
    genes = defaultdict(list)
    for pk, gene in links.order_by("genelabel").values_list("image", "genelabel__gene"):
        genes[pk] += [gene] if gene else []
    seen: set[int] = set()
    ranked = []
    for pk, similarity in rows:
        unseen = [gene for gene in genes[pk] if gene not in seen]
        if unseen or not genes[pk]:
            ranked.append(Ranked(pk, min(max(similarity, 0.0), 1.0), unseen[0] if unseen else None))
        if one_each:
            seen.update(unseen)
    return ranked


def load_hits(ranked: Iterable[Ranked]) -> list[Hit]:
    ranked = list(ranked)
    ids = any_of((row.image_id for row in ranked), "bigint")
    images = {
        image.pk: image
        for image in Image.objects.filter(pk__in=ids).select_related("collection").defer("metadata")
    }
    wanted = any_of((row.gene_id for row in ranked if row.gene_id), "bigint")
    genes: dict[int | None, Gene] = {gene.pk: gene for gene in Gene.objects.filter(pk__in=wanted).order_by()}
    return [
        Hit(images[row.image_id], row.similarity, genes.get(row.gene_id))
        for row in ranked
        if row.image_id in images
    ]
