"""Which patterns a search compares."""

from dataclasses import dataclass, replace
from functools import cache

from django.contrib.auth.models import AnonymousUser

from flyexpress.anatomy.services import term_named
from flyexpress.catalog import genes, terms
from flyexpress.catalog.models import Annotation, Collection, Image
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.moments import Span
from search.options import Options
from search.sql import Sql, fetch, joined, sql, subquery

MOST_NAMED = 10  # unresolved genes that a message lists
LABELLED = (
    "EXISTS (SELECT FROM catalog_image_labels link WHERE link.image_id = search_pattern.image_id AND {})"
)


@dataclass(frozen=True)
class Candidates:
    """Conditions on the table of patterns."""

    indexed: tuple[Sql, ...] = (Sql("expression <> 'none'"),)  # these choose where in an index to read
    checks: tuple[Sql, ...] = ()  # most rows pass these, and every method's index can answer them
    filters: tuple[Sql, ...] = ()  # these need other columns or tables
    usual: bool = True  # only stage, view and visibility, for which one plan suits all values
    genes: frozenset[int] | None = None  # the gene list that is among the filters

    def where(self, check: Sql) -> "Candidates":
        return replace(self, checks=(*self.checks, check))

    def among(self, condition: Sql) -> "Candidates":
        return replace(self, filters=(*self.filters, condition), usual=False)

    def settled(self) -> "Candidates":
        """With the filters answered once, as a list of ids, so that a scan keeps to its index."""
        if not self.filters:
            return self
        ((ids,),) = fetch(
            sql("SELECT array_agg(image_id)::text FROM search_pattern WHERE {}", self.condition)
        )
        return replace(self, indexed=(*self.indexed, sql("image_id = ANY({}::bigint[])", ids)), filters=())

    def in_spans(self, spans: tuple[Span, ...]) -> "Candidates":
        if not spans:
            return self
        overlaps = (sql("first_moment <= {} AND last_moment >= {}", *reversed(span)) for span in spans)
        # An image's span never leaves its range, which bounds where in an index it can be.
        bounds = (Span.of_range(min(spans).stage_range).first, max(spans).last)
        within = sql("({}) AND first_moment BETWEEN {} AND {}", joined("OR", overlaps), *bounds)
        return replace(self, indexed=(*self.indexed, within))

    def in_view(self, view: str) -> "Candidates":
        return self.where(sql("view = {}", str(view))) if view else self

    @property
    def condition(self) -> Sql:
        return joined("AND", (*self.indexed, *self.checks, *self.filters))

    def condition_after(self, test: Sql) -> Sql:
        """Postgres would make the checks first, though the test turns away far more rows."""
        ordered = sql("CASE WHEN {} THEN {} END", test, joined("AND", self.checks))
        return joined("AND", (*self.indexed, *self.filters, ordered))


def is_visible(viewer: Viewer, column: str = "collection_id") -> Sql:
    if sees_everything(viewer):
        return Sql("true")
    visible = _public() if isinstance(viewer, AnonymousUser) else _collections(viewer)
    return sql(f"{column} = ANY(ARRAY({{}}))", visible)


def _collections(viewer: Viewer) -> Sql:
    return subquery(Collection.objects.visible_to(viewer).values("pk"))


@cache
def _public() -> Sql:
    return _collections(AnonymousUser())


def narrowed(options: Options, viewer: Viewer) -> tuple[Candidates, str]:
    """The stained patterns under every filter but stage and view, and a remark on the gene list."""
    patterns = Candidates().where(is_visible(viewer))
    collection = None
    if options.collection:
        (collection,) = Collection.objects.visible_to(viewer).named(options.collection)
    classes = options.temporal_classes
    wanted = {
        "collection_id = {}": collection and collection.pk,
        "stage_score >= {}": options.min_score,
        "stage_score <= {}": options.max_score,
        "stage_range = {}": options.stage_range and str(options.stage_range),
        "temporal_class >= {}": classes and classes.first,
        "temporal_class <= {}": classes and classes.last,
        "genotype = {}": options.genotype.casefold() or None,
        "assay = {}": options.assay.casefold() or None,
    }
    for condition, value in wanted.items():
        if value is not None:
            patterns = patterns.among(sql(condition, value))
    if options.term:
        patterns = patterns.among(has_term(options.term, viewer))
    if not options.genes:
        return patterns, ""
    ids, left_out = listed_genes(options.genes, viewer)
    remark = left_out and f"Left out of the gene list, as unknown or ambiguous: {left_out}."
    labels = sql("SELECT id FROM catalog_genelabel WHERE gene_id = ANY({}::bigint[])", ids)
    patterns = patterns.among(sql(LABELLED, sql("genelabel_id IN ({})", labels)))
    return replace(patterns, genes=frozenset(ids)), remark


def unknown_samples(options: Options, viewer: Viewer) -> str:
    """A remark on a genotype or assay that no image has, for a search that found nothing."""
    images = Image.objects.visible_to(viewer)
    return " ".join(
        f'No image has the {name} "{text}".'
        for name, text in (("genotype", options.genotype), ("assay", options.assay))
        if text and not images.filter(**{f"{name}__iexact": text}).exists()
    )


def has_term(name: str, viewer: Viewer) -> Sql:
    """Curators gave the term, or a part of it, to one of the image's genes in the image's range."""
    annotated = (
        Annotation.objects.live().visible_to(viewer).filter(term__in=terms.part_ids(term_named(name, viewer)))
    )
    # Its gene may stand under other names too.
    pairs = sql(
        """
        SELECT stage_range, same.id FROM (SELECT DISTINCT * FROM ({}) given (stage_range, gene)) genes
        JOIN catalog_genelabel same ON same.gene_id = gene
        """,
        subquery(annotated.values("stage_range", "label__gene")),
    )
    # IS TRUE makes Postgres hash the pairs once. As a join, it misjudges their number badly.
    return sql(LABELLED, sql("(search_pattern.stage_range, genelabel_id) IN ({}) IS TRUE", pairs))


def listed_genes(names: tuple[str, ...], viewer: Viewer) -> tuple[list[int], str]:
    """Their ids, and a short list of the names that are unknown or ambiguous."""
    found = genes.resolve(names, viewer)
    # A full name may hold spaces, so only what is unknown as a whole is taken for a list of words.
    words = [word for one in found if not one.matches and " " in one.query for word in one.query.split()]
    found = [one for one in found if one.matches or " " not in one.query] + genes.resolve(words, viewer)
    left_out = [one.query for one in found if one.gene is None]
    listed = ", ".join(left_out[:MOST_NAMED]) + (" …" if len(left_out) > MOST_NAMED else "")
    return [one.gene.pk for one in found if one.gene], listed
