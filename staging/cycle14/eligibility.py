"""What shows, before its pattern is read, that an embryo is not a wild type in cycle 14A."""

import re

import cv2
import numpy as np

from staging.cycle14.embryos import Embryo, Nuclei

WHOLE_SIDE = 7500  # the area within one side's outermost nuclei, in percent of length times percent of width
# FlyEx's nine embryos of cycle 13 count as 1,150 to 1,500 nuclei on a side, and a mitosis doubles them.
FEWEST_NUCLEI = 1650
LEAST_WIDTH = 5  # percent of egg width; a single row of nuclei has no area to count them in

_CYCLE_14A = re.compile(r"(cleavage|nuclear)?(cycle|nc|cc|c)?14(a(t[1-8])?)?")
# Wider than what maps take for wild type: marker stocks and controls have a wild-type eve pattern too.
_NORMAL_EVE = re.compile(r"(wt|wildtype|wild|control|ore(gon)?r?|cantons|cs|yw|y1w1118|w1118){0,2}|w")


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold().removesuffix(".0"))


def nuclei_on_a_side(nuclei: Nuclei) -> int | None:
    """How many a whole side would hold at this density."""
    if len(nuclei) < 3 or np.ptp(nuclei.dv) < LEAST_WIDTH:
        return None
    area = cv2.contourArea(cv2.convexHull(np.column_stack([nuclei.ap, nuclei.dv]).astype(np.float32)))
    return round(len(nuclei) * WHOLE_SIDE / area) if area else None


def ineligible(embryo: Embryo) -> str:
    """The reason, or nothing. A file that states cycle 14A is believed, however few nuclei it lists."""
    if embryo.cycle and not _CYCLE_14A.fullmatch(_plain(embryo.cycle)):
        return f"the file says that it is of cycle {embryo.cycle}, not 14A"
    if not _NORMAL_EVE.fullmatch(_plain(embryo.genotype)):
        return f"its genotype, {embryo.genotype}, is not wild type"
    count = None if embryo.cycle or embryo.nuclei is None else nuclei_on_a_side(embryo.nuclei)
    if count is not None and count < FEWEST_NUCLEI:
        return (
            f"its nuclei are too sparse for cycle 14A: about {round(count, -1):,} on a side, where cycle 14A "
            f"has over {FEWEST_NUCLEI:,}"
        )
    return ""
