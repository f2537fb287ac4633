"""The curated terms that are commoner among some images' genes than among all annotated genes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Annotation, Image, Term
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.images import RANGE_IN_FORCE
from search.significance import false_discovery_rates, stratified_tail

LEAST_GENES = 2
MOST_FALSE = 0.1


@dataclass(frozen=True)
class Enriched:
    term: Term
    count: int
    of: int  # the hits that have any anatomy term
    expected: float
    false_discovery_rate: float


def enriched_terms(image_ids: Iterable[int], viewer: Viewer) -> list[Enriched]:
    """The unit is a gene in a stage range, and each is drawn against the genes annotated in that range."""
    images = Image.objects.visible_to(viewer).filter(pk__in=any_of(image_ids, "bigint"))
    pairs = set(images.annotate(in_range=RANGE_IN_FORCE).values_list("labels__gene", "in_range"))
    annotations = Annotation.objects.live().visible_to(viewer).filter(term__kind=Term.Kind.ANATOMY).order_by()
    of_genes = annotations.filter(label__gene__in=any_of({gene for gene, _ in pairs if gene}, "bigint"))
    found = {row for row in of_genes.values_list("label__gene", "stage_range", "term") if row[:2] in pairs}
    drawn = Counter(stage_range for _, stage_range in {row[:2] for row in found})
    counts = {term: count for term, count in Counter(row[2] for row in found).items() if count >= LEAST_GENES}
    if not counts:
        return []

    background = annotations.filter(stage_range__in=drawn)
    genes = Count("label__gene", distinct=True)
    totals = background.values_list("stage_range").annotate(genes, Count("term", distinct=True))
    sizes = {stage_range: size for stage_range, size, _ in totals}
    marked: dict[int, dict[str, int]] = defaultdict(dict)
    for term, stage_range, count in (
        background.filter(term__in=counts).values_list("term", "stage_range").annotate(genes)
    ):
        marked[term][stage_range] = count
    strata = {
        term: [(sizes[name], marked[term].get(name, 0), n) for name, n in drawn.items()] for term in counts
    }
    p_values = [stratified_tail(count, strata[term]) for term, count in counts.items()]
    rates = false_discovery_rates(p_values, sum(tested for _, _, tested in totals)).tolist()
    terms = Term.objects.in_bulk(counts)
    enriched = [
        Enriched(
            terms[term], count, drawn.total(), sum(n * part / size for size, part, n in strata[term]), rate
        )
        for (term, count), rate in zip(counts.items(), rates, strict=True)
        if rate <= MOST_FALSE
    ]
    return sorted(enriched, key=lambda one: (one.false_discovery_rate, -one.count, one.term.name))
