"""Which patterns a search compares."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from flyexpress.anatomy.services import term_named
from flyexpress.catalog import genes, terms
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Annotation, Collection, Image
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.moments import Span
from flyexpress.errors import InputError
from search.models import STAINED, Pattern
from search.options import Options

MOST_NAMED = 10  # unresolved genes that a message lists


def narrowed(options: Options, viewer: Viewer) -> tuple[QuerySet[Pattern], str]:
    """The stained patterns under every filter but stage and view, and a remark on the gene list."""
    patterns = Pattern.objects.filter(STAINED)
    if options.collection:
        collection = Collection.objects.visible_to(viewer).filter(name=options.collection).first()
        if collection is None:
            raise InputError(f'there is no collection "{options.collection}"')
        patterns = patterns.filter(collection=collection)
    elif not sees_everything(viewer):
        visible = Collection.objects.visible_to(viewer).order_by().values_list("pk", flat=True)
        patterns = patterns.filter(collection__in=list(visible))
    wanted = {
        "stage_score__gte": options.min_score,
        "stage_score__lte": options.max_score,
        "stage_range": options.stage_range,
        "genotype": options.genotype.casefold() or None,
        "assay": options.assay.casefold() or None,
    }
    patterns = patterns.filter(**{name: value for name, value in wanted.items() if value is not None})
    if options.term:
        annotations = Annotation.objects.live().visible_to(viewer)
        annotated = annotations.filter(term__in=terms.parts(term_named(options.term, viewer)))
        by_range = defaultdict(set)
        for stage_range, gene in (
            annotated.exclude(label__gene=None).values_list("stage_range", "label__gene").distinct()
        ):
            by_range[stage_range].add(gene)
        in_a_range = (Q(stage_range=name) & _of_genes(ids) for name, ids in by_range.items())
        patterns = patterns.filter(reduce(or_, in_a_range, Q(pk__in=[])))
    if not options.genes:
        return patterns, ""
    ids, remark = _gene_ids(options.genes, viewer)
    return patterns.filter(_of_genes(ids)), remark


def _of_genes(ids: Iterable[int]) -> Q:
    links = Image.labels.through.objects.filter(genelabel__gene__in=any_of(ids, "bigint"))
    return Q(image__in=links.values("image"))


def in_stage_and_view(patterns: QuerySet[Pattern], spans: tuple[Span, ...], view: str) -> QuerySet[Pattern]:
    if spans:
        overlaps = (Q(first_moment__lte=span.last, last_moment__gte=span.first) for span in spans)
        # An image's span never leaves its range, which bounds where in an index it can be.
        bounds = (Span.of_range(min(spans).stage_range).first, max(spans).last)
        patterns = patterns.filter(reduce(or_, overlaps), first_moment__range=bounds)
    return patterns.filter(view=view) if view else patterns


def _gene_ids(names: tuple[str, ...], viewer: Viewer) -> tuple[list[int], str]:
    found = genes.resolve(names, viewer)
    # A full name may hold spaces, so only what is unknown as a whole is taken for a list of words.
    words = [word for one in found if not one.matches and " " in one.query for word in one.query.split()]
    found = [one for one in found if one.matches or " " not in one.query] + genes.resolve(words, viewer)
    left_out = [one.query for one in found if one.gene is None]
    listed = ", ".join(left_out[:MOST_NAMED]) + (" …" if len(left_out) > MOST_NAMED else "")
    remark = f"Left out of the gene list, as unknown or ambiguous: {listed}." if left_out else ""
    return [one.gene.pk for one in found if one.gene], remark
