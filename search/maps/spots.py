"""The genes behind one spot of a map."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.numbers import parse_number
from flyexpress.errors import InputError
from search.maps import packing, tally
from search.maps.building import mask_bytes, stack_masks
from search.maps.periods import Period
from search.maps.selections import Selection
from search.maps.store import get_maps


@dataclass(frozen=True)
class Spot:
    x: float  # percent of the embryo's length, from the anterior pole
    y: float  # percent of its height, from the dorsal side

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> "Spot":
        x, y = (parse_number(name, given.get(name), 0, 100) for name in "xy")
        if x is None or y is None:
            raise InputError("a spot needs x and y: percentages from the anterior pole and the dorsal side")
        return cls(x, y)

    @property
    def pixel(self) -> tuple[int, int]:
        """The row and the column of a map's array."""
        return (
            min(int(self.y * tally.HEIGHT / 100), tally.HEIGHT - 1),
            min(int(self.x * tally.WIDTH / 100), tally.WIDTH - 1),
        )


@dataclass(frozen=True)
class SpotGene:
    gene: Gene
    focus: float  # how nearly its pattern is confined to the spot's surroundings, from 0 to 1
    images: int  # in the map
    stained: int  # of those, at the spot
    image: Image  # the one that shows it best


class SpotGenes:
    """The genes that a map counts at a spot, the most confined first. Only a slice's rows are fetched."""

    def __init__(self, selection: Selection, period: Period, spot: Spot) -> None:
        self.selection, self.spot, self.pixel = selection, spot, spot.pixel
        (self.map,) = get_maps(selection, [period], "members", "gene_masks")
        self.members = packing.unpack(self.map.members, packing.MEMBERS)
        masks = packing.unpack(self.map.gene_masks, packing.GENE_MASKS)
        here = tally.covers(masks, *self.pixel)
        focus = tally.focus(masks[here], *self.pixel)
        order = np.argsort(-focus, kind="stable")
        self.genes, self.focus = np.unique(self.members[:, 0])[here][order], focus[order]

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, part: slice) -> list[SpotGene]:
        pairs = self.members[np.isin(self.members[:, 0], self.genes[part])]
        # Through the selection again, in case an image has been made private since the map was read.
        images = self.selection.images().filter(pk__in=any_of(pairs[:, 1].tolist(), "bigint"))
        sent = dict(images.annotate(mask=mask_bytes(self.selection.stain)).values_list("pk", "mask"))
        masks = stack_masks([sent.get(pk) for pk in pairs[:, 1].tolist()])
        stained = tally.covers(masks, *self.pixel)
        order = np.argsort(tally.focus(masks, *self.pixel), kind="stable")
        best = dict(pairs[order[stained[order]]].tolist())
        totals, here = Counter(pairs[:, 0].tolist()), Counter(pairs[stained, 0].tolist())
        genes = Gene.objects.in_bulk(best)
        shown = Image.objects.select_related("collection").in_bulk(best.values())
        return [
            SpotGene(genes[pk], focus, totals[pk], here[pk], shown[best[pk]])
            for pk, focus in zip(self.genes[part].tolist(), self.focus[part].tolist(), strict=True)
            if pk in genes and best[pk] in shown
        ]
