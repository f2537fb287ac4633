"""Which patterns a search compares."""

from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from flyexpress.anatomy.services import term_named
from flyexpress.catalog import genes, terms
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Annotation, Collection, Image
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.models.images import RANGE_IN_FORCE
from flyexpress.catalog.moments import Span
from flyexpress.errors import InputError
from search.models import STAINED, Pattern
from search.options import Options

MOST_NAMED = 10  # unresolved genes that a message lists


def narrowed(options: Options, viewer: Viewer) -> tuple[QuerySet[Pattern], str]:
    """The stained patterns under every filter but stage and view, and a remark on the gene list."""
    patterns = Pattern.objects.filter(STAINED)
    if options.collection or not sees_everything(viewer):
        collections = Collection.objects.visible_to(viewer)
        if options.collection:
            collections = collections.filter(name=options.collection)
        ids = list(collections.order_by().values_list("pk", flat=True))
        if options.collection and not ids:
            raise InputError(f'there is no collection "{options.collection}"')
        patterns = patterns.filter(collection__in=ids)
    wanted: dict[str, Any] = {
        "stage_score__gte": options.min_score,
        "stage_score__lte": options.max_score,
        "in_range": options.stage_range,
        "genotype__iexact": options.genotype or None,
        "assay__iexact": options.assay or None,
    }
    conditions: list[Any] = [Q(**{name: value}) for name, value in wanted.items() if value is not None]
    remark = ""
    if options.term:
        annotations = (
            Annotation.objects.live()
            .visible_to(viewer)
            .filter(term__in=terms.parts(term_named(options.term, viewer)))
        )
        conditions.append(
            Exists(
                annotations.filter(
                    label__gene__labels__images=OuterRef("pk"), stage_range=OuterRef("in_range")
                )
            )
        )
    if options.genes:
        ids, remark = _gene_ids(options.genes, viewer)
        links = Image.labels.through.objects.filter(genelabel__gene__in=any_of(ids, "bigint"))
        patterns = patterns.filter(image__in=links.values("image"))
    if conditions:
        patterns = patterns.filter(
            image__in=Image.objects.annotate(in_range=RANGE_IN_FORCE).filter(*conditions).values("pk")
        )
    return patterns, remark


def in_stage_and_view(patterns: QuerySet[Pattern], spans: tuple[Span, ...], view: str) -> QuerySet[Pattern]:
    if spans:
        # An image's span never leaves its range, which bounds where in the index it can be.
        overlaps = (
            Q(
                first_moment__range=(Span.of_range(span.stage_range).first, span.last),
                last_moment__gte=span.first,
            )
            for span in spans
        )
        bounds = (Span.of_range(spans[0].stage_range).first, spans[-1].last)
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
