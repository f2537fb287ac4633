"""The nearest patterns to a query: an exact scan in Postgres, for pages, REST and the command."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.moments import Span, spans_name
from search.blobs import SHORTLIST
from search.filters import in_stage_and_view, narrowed
from search.methods import Measure, measure, rerank_by_blobs
from search.models import Pattern
from search.options import ANY, Level, Method, Options
from search.queries import Query

SPARE = 2  # rows fetched for each hit wanted, as a gene's other images are dropped

# Plain SQL, since the ORM takes longer to write these two than Postgres takes to answer them.
GENES = """
    SELECT link.image_id, gene.id, gene.symbol, gene.fbgn
    FROM catalog_image_labels link
    JOIN catalog_genelabel label ON label.id = link.genelabel_id
    JOIN catalog_gene gene ON gene.id = label.gene_id
    WHERE link.image_id = ANY(%s) ORDER BY label.id
"""
SHOWN = """
    SELECT image.id, image.name, embryo, curated_stage, stage_range, simulated, revision, flip, view,
           stage, stage_score, first_moment, last_moment, genotype, assay, collection.public
    FROM catalog_image image JOIN catalog_collection collection ON collection.id = image.collection_id
    WHERE image.id = ANY(%s)
"""

GeneName = tuple[int, str, str]  # its id, symbol and FBgn


class Ranked(NamedTuple):
    image_id: int
    similarity: float
    gene: GeneName | None  # the one that the image stands for, when it shows several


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
        return spans_name(self.spans) or ANY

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
    candidates = in_stage_and_view(patterns, results.spans, results.view)
    remarks = [
        query.problem,
        remark,
        "The query has no reliable stage, so all stages were searched." * unstaged,
    ]
    chosen = measure(query, method, options.mask)
    searched = candidates.count() - (candidates.filter(pk=query.image_id).exists() if query.image_id else 0)
    stale = _count_stale(candidates, chosen)
    if stale and chosen.models:
        remarks.append(
            "The images are being brought up to date for a new model, so their masks were compared."
        )
        method, chosen = Method.OVERLAP, measure(query, Method.OVERLAP, Level.ALL)
        stale = _count_stale(candidates, chosen)
    if stale:
        remarks.append(f"{stale:,} of the images are being brought up to date, and were left out.")
    searched -= stale
    hits = load_hits(rank(query, candidates, chosen, replace(options, method=method)))
    return replace(
        results, method=method, message=" ".join(filter(None, remarks)), searched=searched, hits=hits
    )


def _count_stale(candidates: QuerySet[Pattern], chosen: Measure) -> int:
    """The candidates of other versions. Nearly always there are none at all, which the indexes' ends show."""
    ends = ", ".join(f"min({column}), max({column})" for column in chosen.versions)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {ends} FROM {Pattern._meta.db_table} WHERE expression <> 'none'")
        if list(cursor.fetchone()) == [version for version in chosen.versions.values() for _ in range(2)]:
            return 0
    return candidates.exclude(**chosen.versions).count()


def rank(query: Query, candidates: QuerySet[Pattern], chosen: Measure, options: Options) -> list[Ranked]:
    """The same rows, in the same order, as a full scan gives. Ties go to the older image."""
    scan = (
        candidates.filter(**chosen.versions)
        .annotate(similarity=chosen.similarity)
        .order_by("-similarity", "pk")
    )
    fetch = options.limit * (1 if options.all_images else SPARE) + 1
    if options.method is Method.BLOBS:
        fetch = max(fetch, SHORTLIST)
    while True:
        rows = list(scan.values_list("pk", "similarity")[:fetch])
        exhausted = len(rows) < fetch
        rows = [row for row in rows if row[0] != query.image_id]
        if options.method is Method.BLOBS:
            rows = rerank_by_blobs(query, [pk for pk, _ in rows])
        ranked = _with_genes(rows, one_each=not options.all_images)
        if len(ranked) >= options.limit or exhausted:
            return ranked[: options.limit]
        fetch *= 8


def _with_genes(rows: list[tuple[int, float]], *, one_each: bool) -> list[Ranked]:
    """With `one_each`, keep only images that show a gene not seen higher up, or no gene at all."""
    genes = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(GENES, [[pk for pk, _ in rows]])
        for link in cursor.fetchall():
            genes[link[0]].append(link[1:])
    seen: set[GeneName] = set()
    ranked = []
    for pk, similarity in rows:
        unseen = [gene for gene in genes[pk] if gene not in seen]
        if unseen or not genes[pk]:
            ranked.append(Ranked(pk, min(max(similarity, 0.0), 1.0), unseen[0] if unseen else None))
        if one_each:
            seen.update(unseen)
    return ranked


def load_hits(ranked: Iterable[Ranked]) -> list[Hit]:
    """Their images and genes hold only the fields that a hit shows."""
    ranked = list(ranked)
    images = {image.pk: image for image in Image.objects.raw(SHOWN, [[row.image_id for row in ranked]])}
    return [
        Hit(images[pk], similarity, gene and Gene(pk=gene[0], symbol=gene[1], fbgn=gene[2]))
        for pk, similarity, gene in ranked
        if pk in images
    ]
