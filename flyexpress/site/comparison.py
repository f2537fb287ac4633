"""Several genes side by side: their images aligned by stage, and their patterns laid over one another."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow

from flyexpress.catalog import genes as resolver
from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.genes import NameKind
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import STAGES
from flyexpress.errors import InputError
from flyexpress.imaging.frames import FRAME_SIZE
from flyexpress.imaging.pictures import pattern_picture
from flyexpress.site.drawing import OVERLAY_COLOURS
from search.maps import tally
from search.maps.building import mask_bytes, stack_masks
from search.maps.films import reference_embryo
from search.maps.periods import FIXED_LEVELS, Level, Period, period_at
from search.maps.pictures import outline
from search.maps.selections import Selection, Strength

# Okabe and Ito's palette, which stays distinct in any colour vision. One colour for each gene.
COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#d55e00")
SHARED_COLOUR = OVERLAY_COLOURS["shared"]
MOST_GENES = len(COLOURS)
MOST_NAMES = 20  # read from one request


def ids_in(texts: Sequence[str]) -> set[int]:
    return {int(text) for text in texts if re.fullmatch("[0-9]{1,18}", text)}


def find_genes(given: Sequence[str], viewer: Viewer) -> tuple[list[Gene], list[resolver.Resolution]]:
    """The genes that ids and typed names stand for, in order, and what there is to say of the names."""
    texts = [text.strip() for value in given for text in re.split(r"[,;\n]", value) if text.strip()][
        :MOST_NAMES
    ]
    by_id = {str(gene.pk): gene for gene in Gene.objects.visible_to(viewer).filter(pk__in=ids_in(texts))}
    named = {
        one.query: [one] for one in resolver.resolve([text for text in texts if text not in by_id], viewer)
    }
    for text, (whole,) in named.items():
        if not whole.matches and " " in text:  # a full name holds spaces too, so the whole is tried first
            named[text] = resolver.resolve(text.split()[:MOST_NAMES], viewer)
    found: list[Gene | None] = []
    for text in texts:
        found += [by_id[text]] if text in by_id else [one.gene for one in named[text]]
    remarks = [
        remark for readings in named.values() for one in readings if (remark := _explained(one)).message
    ]
    return list(dict.fromkeys(filter(None, found))), remarks


def _explained(one: resolver.Resolution) -> resolver.Resolution:
    """A column under another symbol than the one typed would look like a mistake."""
    if one.gene and not one.message and one.matches[0].matched_by == NameKind.SYNONYM.label:
        return replace(one, message=f'"{one.query}" is a synonym of {one.gene}.')
    return one


@dataclass(frozen=True)
class Cell:
    """One gene in one period."""

    gene: Gene
    images: list[int]  # the most typical first
    image: Image | None  # the one that is shown
    mask: tally.Packed

    @property
    def number(self) -> int:
        return self.images.index(self.image.pk) + 1 if self.image else 0

    @cached_property
    def stained(self) -> bool:
        return bool(self.mask.any())


class Overlap(NamedTuple):
    first: Gene
    second: Gene
    jaccard: float


@dataclass(frozen=True)
class Row:
    period: Period | None  # coarser than asked for, for images that are known no better; None for no stage
    cells: list[Cell]

    @property
    def overlaps(self) -> list[Overlap]:
        """Of each two shown patterns, the greatest first."""
        pairs = combinations((cell for cell in self.cells if cell.stained), 2)
        found = [Overlap(a.gene, b.gene, float(tally.jaccard(a.mask[None], b.mask)[0])) for a, b in pairs]
        return sorted(found, key=lambda overlap: -overlap.jaccard)

    def overlay_query(self, stain: Strength, hidden: Collection[int] = ()) -> str:
        """Parameters for the overlay's address, which change with its images. Empty when it has none."""
        images = [None if cell.gene.pk in hidden else cell.image for cell in self.cells]
        if self.period is None or not any(images):
            return ""
        ids = ",".join(str(image.pk) if image else "" for image in images)
        version = "-".join(f"{image.revision}{image.flip}" for image in images if image)
        return f"images={ids}&stain={stain}&v={version}"


def compare_genes(
    genes: Sequence[Gene], selection: Selection, level: Level, chosen: Collection[int] = ()
) -> list[Row]:
    """A row for each period with an image of any gene. A cell shows a chosen image, or its most typical."""
    if len(genes) > MOST_GENES:
        raise InputError(
            f"{len(genes)} genes are too many to tell apart by colour. Compare {MOST_GENES} at most"
        )
    images = selection.images().filter(labels__gene__in=genes).annotate(mask=mask_bytes(selection.stain))
    masks: dict[Period | None, dict[int, dict[int, bytes | None]]] = defaultdict(lambda: defaultdict(dict))
    for gene, pk, stage, first, last, mask in images.values_list(
        "labels__gene", "pk", "stage", "first_moment", "last_moment", "mask"
    ):
        span = None if first is None or last is None else Span(first, last)
        masks[_period(span, level if stage else Level.RANGE)][gene][pk] = mask
    ranked = {
        (period, gene.pk): _typical_first(own[gene.pk]) for period, own in masks.items() for gene in genes
    }
    shown = {key: next((pk for pk in ids if pk in chosen), ids[0]) for key, ids in ranked.items() if ids}
    loaded = Image.objects.select_related("collection").in_bulk(shown.values())

    def cell(period: Period | None, gene: Gene) -> Cell:
        pk = shown.get((period, gene.pk), 0)
        return Cell(
            gene, ranked[period, gene.pk], loaded.get(pk), stack_masks([masks[period][gene.pk].get(pk)])[0]
        )

    return [Row(period, [cell(period, gene) for gene in genes]) for period in sorted(masks, key=_order)]


def _period(span: Span | None, finest: Level) -> Period | None:
    if span is None:
        return None
    candidates = (
        period_at(level, span.first) for level in reversed(FIXED_LEVELS[: FIXED_LEVELS.index(finest) + 1])
    )
    return next((period for period in candidates if span.last <= period.span.last), None)


def _order(period: Period | None) -> tuple[float, ...]:
    """A coarse period follows the finer ones within it."""
    return (period.span.last, -period.span.first, -FIXED_LEVELS.index(period.level)) if period else (np.inf,)


def _typical_first(masks: dict[int, bytes | None]) -> list[int]:
    """By the cosine with their mean, so that odd and unstained images come last."""
    ids = sorted(masks)
    if len(ids) < 2:
        return ids
    stacked = stack_masks([masks[pk] for pk in ids])
    votes = tally.count(stacked).ravel().astype(np.float32)
    bits = np.unpackbits(stacked, axis=1)
    agreement = bits @ votes / np.sqrt(np.maximum(tally.areas(stacked), 1))
    return [ids[index] for index in np.argsort(-agreement, kind="stable")]


def overlay(ids: Sequence[int], stain: Strength, viewer: Viewer) -> Pillow.Image | None:
    """Each image's mask in its place's colour, on an average embryo. An id of 0 skips a colour.

    None if any image is missing or out of sight.
    """
    images = Image.objects.visible_to(viewer).filter(pk__in=ids).annotate(mask=mask_bytes(stain))
    rows = list(images.values_list("pk", "mask", "first_moment", "last_moment"))
    if not rows or len(rows) < len(set(ids) - {0}):
        return None
    sent = {pk: mask for pk, mask, _, _ in rows}
    masks = tally.unpack(stack_masks([sent.get(pk) for pk in ids]))
    moments = [moment for row in rows for moment in row[2:] if moment] or [Span.of(STAGES[0]).first]
    embryo = reference_embryo(period_at(Level.STAGE, sum(moments) / len(moments)))
    layers = np.concatenate([masks, masks.sum(axis=0, keepdims=True) > 1])
    body = 255 - np.asarray(outline(embryo, FRAME_SIZE))
    return pattern_picture(body, layers, (*COLOURS[: len(ids)], SHARED_COLOUR))
