"""Labelled frames, and their terms as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flyexpress.catalog.stages import StageRange, View
from flyexpress.imaging.frames import Frame

RANGES = list(StageRange)
FEWEST_PER_TERM = 6  # images of one range that make a term exist there, as in Peng et al. 2007


@dataclass(frozen=True)
class Example:
    frame: Frame  # upright
    stage: int | None
    stage_range: StageRange | None
    terms: tuple[str, ...]  # none at all means unlabelled, which is not the same as expressed nowhere
    group: str  # images of one group, usually a gene, are never on both sides of a split
    gene: str = ""
    fold: int | None = None
    view: View | None = None

    @property
    def range_index(self) -> int:
        """The place in RANGES of the curated range, or else of the stage's; -1 with neither."""
        known = self.stage_range or (self.stage and StageRange.of(self.stage))
        return RANGES.index(known) if known else -1

    @property
    def labelled(self) -> bool:
        """Terms describe a gene in a range, so they say nothing without one."""
        return bool(self.terms) and self.range_index >= 0


def is_spatial(term: str) -> bool:
    """Whether a term of BDGP's says where the stain is, as the quality measures define it."""
    plain = " ".join(term.replace("_", " ").casefold().split())
    return not (
        plain in ("", "no staining", "maternal", "subset")
        or "ubiquitous" in plain
        or plain.startswith(("flag", "need"))
    )


def spatial_terms(examples: Iterable[Example]) -> list[str]:
    return sorted(filter(is_spatial, {term for each in examples for term in each.terms}))


def term_matrix(examples: Sequence[Example], terms: Sequence[str]) -> NDArray[np.bool_]:
    """(examples, terms): which example has which term."""
    columns = {term: column for column, term in enumerate(terms)}
    matrix = np.zeros((len(examples), len(terms)), bool)
    for row, each in zip(matrix, examples, strict=True):
        row[[columns[term] for term in each.terms if term in columns]] = True
    return matrix
