"""Stages, stage ranges and views: their names, and how people write them."""

import re
from enum import StrEnum

from flyexpress.errors import InputError

STAGES = range(3, 18)  # 3 stands for stages 1 to 3, which look alike in brightfield
REFINED_STAGES = range(4, 17)  # those with a neighbour on each side, and so with sub-stages

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"\d{{1,2}}[-./ ]+({_MONTH})[a-z]*\.?([-./ ]+\d+)?|({_MONTH})[a-z]*[-./ ]+\d{{1,4}}"
    r"|\d{1,4}[-./]\d{1,2}[-./]\d{1,4}([ t][\d:]+)?",
    re.IGNORECASE,
)


class StageRange(StrEnum):
    """BDGP's six ranges, in order. The last takes in stage 17."""

    R1_3 = "1-3"
    R4_6 = "4-6"
    R7_8 = "7-8"
    R9_10 = "9-10"
    R11_12 = "11-12"
    R13_16 = "13-16"

    @property
    def stages(self) -> range:
        first, last = (int(number) for number in self.split("-"))
        return range(max(first, STAGES[0]), STAGES.stop if last == 16 else last + 1)

    @classmethod
    def of(cls, stage: int) -> "StageRange":
        return next(stage_range for stage_range in cls if stage in stage_range.stages)


class View(StrEnum):
    LATERAL = "lateral"
    DORSAL = "dorsal"
    VENTRAL = "ventral"


def stage_name(stage: int) -> str:
    return "1-3" if stage == STAGES[0] else str(stage)


def looks_like_date(text: str) -> bool:
    """Whether a spreadsheet seems to have rewritten the cell, as it does with `4-6` and `Sep2`."""
    return bool(_DATE.fullmatch(text.strip()))


def plain_stage_text(text: str) -> str:
    """Drop the word "stage", spaces, leading zeros and a trailing `.0`, and make dashes plain."""
    text = re.sub(r"^(stages?|st\.?)[\s_:]*", "", " ".join(text.lower().split()))
    text = re.sub(r" ?(?:[-‐‑‒–—−]|to) ?", "-", text)
    return re.sub(r"(?<![\d.,])0+(?=\d)|(?<=\d)[.,]0+$", "", text)


def _refuse_date(what: str, text: str) -> None:
    if looks_like_date(text):
        raise InputError(
            f'{what} "{text}" is a date: a spreadsheet rewrote the cell. '
            "Format the column as text and type the value again"
        )


def parse_stage(text: str) -> int:
    """Read `5`, `5.0`, `Stage 05` or `1-3`. Stages 1 and 2 become the pooled stage 3."""
    _refuse_date("stage", text)
    plain = plain_stage_text(text)
    if plain == StageRange.R1_3:
        return STAGES[0]
    if plain in list(StageRange):
        raise InputError(f'stage "{text}" is a range: put it in the column stage_range')
    if not (re.fullmatch(r"[0-9]{1,2}", plain) and 1 <= int(plain) <= STAGES[-1]):
        raise InputError(f'stage "{text}" is not between 1 and 17')
    return max(int(plain), STAGES[0])


def parse_stage_range(text: str) -> StageRange:
    """Read `4-6`, `4–6`, `stage04-06` or `13-17`."""
    _refuse_date("stage range", text)
    plain = plain_stage_text(text)
    try:
        return StageRange("13-16" if plain == "13-17" else plain)
    except ValueError:
        raise InputError(f'stage range "{text}" is not one of {", ".join(StageRange)}') from None


def parse_view(text: str) -> View:
    try:
        return View(text.strip().lower().removesuffix(" view"))
    except ValueError:
        raise InputError(f'view "{text}" is not one of {", ".join(View)}') from None
