"""Images to browse: by stage, with counts, and one for each gene that is expressed in a structure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Count, Q
from django.db.models.functions import Lower

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Annotation, Collection, Gene, GeneLabel, Image, Term
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.models.images import RANGE_IN_FORCE, ImageQuerySet
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import View, parse_view
from flyexpress.imaging.stain import Expression
from flyexpress.site.anatomy_tree import AnatomyTree

WIDENING = 8  # how many times more genes are looked at next, where few have images

# What an embryo of each stage is doing, in the usual staging of Campos-Ortega and Hartenstein.
EVENTS = {
    3: "Cleavage, until the pole cells bud",
    4: "Syncytial blastoderm",
    5: "Cellularization",
    6: "The ventral and cephalic furrows form",
    7: "The pole cells sink into the posterior midgut",
    8: "The germ band extends quickly",
    9: "Extension slows; neuroblasts delaminate",
    10: "The stomodeum invaginates",
    11: "Parasegmental grooves and tracheal pits",
    12: "The germ band retracts",
    13: "Retraction is complete",
    14: "Dorsal closure and head involution",
    15: "The epidermis and the midgut close",
    16: "The midgut constricts; the nerve cord shortens",
    17: "Cuticle forms, and the tracheae fill with air",
}


def browsable(given: Mapping[str, str], viewer: Viewer) -> ImageQuerySet:
    """The visible images, in the `view` and the `collection` that are asked for."""
    images = Image.objects.all()
    if (view := given.get("view", "").strip().lower()) not in ("", "any"):
        images = images.filter(view=parse_view(view))
    name = given.get("collection")
    if name or not sees_everything(viewer):
        visible = Collection.objects.visible_to(viewer)
        images = images.filter(collection__in=visible.named(name) if name else tuple(visible))
    return images


def within(images: ImageQuerySet, span: Span | None) -> ImageQuerySet:
    """Those known to lie in the span, or with None those that have neither a stage nor a range."""
    if span is None:
        return images.filter(first_moment=None)
    return images.filter(first_moment__range=span, last_moment__lte=span.last)


class Census:
    """How many of some images lie within any span, from one query."""

    def __init__(self, images: ImageQuerySet) -> None:
        self.sizes: Counter[Span | None] = Counter()
        self.simulated = 0
        spans = images.values_list("first_moment", "last_moment")
        for first, last, size, simulated in spans.annotate(
            size=Count("*"), made_up=Count("pk", filter=Q(simulated=True))
        ):
            self.sizes[None if first is None or last is None else Span(first, last)] += size
            self.simulated += simulated

    def within(self, span: Span | None) -> int:
        if span is None:
            return self.sizes[None]
        return sum(size for own, size in self.sizes.items() if own and span.join(own) == span)

    def perhaps_in(self, span: Span) -> int:
        """Those that are known too coarsely to tell, such as by their range alone."""
        overlapping = (
            size
            for own, size in self.sizes.items()
            if own and own.first <= span.last and own.last >= span.first
        )
        return sum(overlapping) - self.within(span)


def in_order(ids: Sequence[int]) -> list[Image]:
    """A page is chosen among ids, which an index holds, and only then are its rows read."""
    found = Image.objects.with_genes().in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


class TermGallery:
    """The genes of a term and its parts, in alphabetical order. Images are sought only for those shown."""

    def __init__(self, tree: AnatomyTree, term: Term) -> None:
        used = any_of(tree.annotated_within(term.pk), "bigint")
        annotations = Annotation.objects.live().visible_to(tree.viewer).filter(term__in=used)
        self.annotations = (
            annotations.filter(stage_range=tree.stage_range) if tree.stage_range else annotations
        )
        self.images = Image.objects.visible_to(tree.viewer).wild_type_rna().filter(problem="")
        genes = Gene.objects.filter(pk__in=any_of(tree.genes_within(term.pk).tolist(), "bigint"))
        self.genes = list(genes.order_by(Lower("symbol"), "pk").values_list("pk", flat=True))

    def with_images(self, ids: list[int]) -> list[tuple[Gene, Image | None]]:
        return _loaded(ids, self._best_images(ids))

    def pictured(self, start: int, size: int) -> tuple[list[tuple[Gene, Image | None]], int | None]:
        """The next genes that have an image, from a place in the list, and the place after them, if any."""
        best: dict[int, int] = {}
        end, step = start, size + size // 2
        while len(best) <= size and end < len(self.genes):
            best |= self._best_images(self.genes[end : end + step])
            end, step = end + step, step * WIDENING
        places = [place for place, pk in enumerate(self.genes) if pk in best]
        shown = _loaded([self.genes[place] for place in places[:size]], best)
        return shown, places[size] if len(places) > size else None

    def _best_images(self, ids: list[int]) -> dict[int, int]:
        """For each gene, an image from a range in which it has the term, if possible stained and lateral."""
        labels = dict(GeneLabel.objects.filter(gene__in=any_of(ids, "bigint")).values_list("pk", "gene"))
        wanted = any_of(labels, "bigint")
        said = self.annotations.filter(label__in=wanted).values_list("label", "stage_range").distinct()
        annotated = {(labels[label], stage_range) for label, stage_range in said}
        candidates = self.images.filter(labels__in=wanted).values_list(
            "labels", RANGE_IN_FORCE, "pattern__expression", "view", "pk"
        )
        best: dict[int, int] = {}
        for label, stage_range, _, _, pk in sorted(candidates, key=_plainness):
            if (labels[label], stage_range) in annotated:
                best.setdefault(labels[label], pk)
        return best


def _loaded(ids: list[int], best: dict[int, int]) -> list[tuple[Gene, Image | None]]:
    genes = Gene.objects.in_bulk(ids)
    images = Image.objects.select_related("collection").in_bulk([best[pk] for pk in ids if pk in best])
    return [(genes[pk], images.get(best.get(pk))) for pk in ids if pk in genes]


def _plainness(row: tuple[Any, ...]) -> tuple[Any, ...]:
    _, _, expression, view, pk = row
    return expression == Expression.NONE, view != View.LATERAL, expression != Expression.PATTERNED, pk
