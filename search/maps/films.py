"""The maps of one level in the order of development, on one colour scale."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.template.defaultfilters import pluralize
from numpy.typing import NDArray

from flyexpress.catalog.stages import STAGES
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Frame
from search.maps import packing
from search.maps.models import Map
from search.maps.periods import Level, Period, periods
from search.maps.pictures import Panel
from search.maps.selections import Selection
from search.maps.store import get_maps
from staging.versions import STAGING

FRAME_MILLISECONDS = {Level.RANGE: 1200, Level.STAGE: 700, Level.SUBSTAGE: 450, Level.EIGHTH: 150}
TOP_QUANTILE = 0.9  # of the maps' peaks: one map of a few genes reaches 100%, and would dim all the others
TOP_STEP = 5  # percent


@dataclass(frozen=True)
class Still:
    """One map, with the percentage of its genes that takes the last colour."""

    period: Period
    map: Map
    top: int

    @classmethod
    def of(cls, selection: Selection, period: Period, top: int | None = None) -> "Still":
        (found,) = get_maps(selection, [period], "counts")
        return cls(period, found, top or _top([found]))

    @property
    def counts(self) -> NDArray[np.uint32]:
        return packing.unpack(self.map.counts, packing.COUNTS)

    @property
    def caption(self) -> str:
        genes, images, simulated = self.map.genes, self.map.images, self.map.simulated
        if not images:
            return "no images"
        text = f"{genes:,} gene{pluralize(genes)}, {images:,} image{pluralize(images)}"
        return (
            f"{text}, {'all' if simulated == images else f'{simulated:,}'} simulated" if simulated else text
        )

    @property
    def panel(self) -> Panel:
        shares = (self.counts / self.map.genes).astype(np.float32) if self.map.genes else None
        return Panel(str(self.period), self.caption, shares, self.top / 100, reference_embryo(self.period))


def reference_embryo(period: Period) -> Frame:
    stages = period.span.stages
    return STAGING.shipped.references[STAGES.index(stages[len(stages) // 2])]


def film(
    selection: Selection, level: Level, *, shared_scale: bool = True, counts: bool = False
) -> list[Still]:
    maps = get_maps(selection, periods(level), *["counts"] * counts)
    shared = _top(maps)
    return [
        Still(period, one, shared if shared_scale else _top([one]))
        for period, one in zip(periods(level), maps, strict=True)
    ]


def parse_scale(given: Mapping[str, object]) -> bool:
    """Whether all the maps share one colour scale."""
    scale = str(given.get("scale") or "shared").strip().lower()
    if scale not in ("shared", "own"):
        raise InputError(f'scale "{scale}" is neither shared nor own')
    return scale == "shared"


def _top(maps: Sequence[Map]) -> int:
    peaks, genes = [one.peak for one in maps if one.genes], [one.genes for one in maps if one.genes]
    if not genes:
        return 100
    percent = np.quantile(100 * np.array(peaks) / genes, TOP_QUANTILE, weights=genes, method="inverted_cdf")
    return max(math.ceil(percent / TOP_STEP), 1) * TOP_STEP
