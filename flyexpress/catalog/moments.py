"""One scale of developmental time for stages, sub-stages, fine stages and ranges.

A moment is a fine stage: six to a stage. Every image and every stage filter is a span of moments,
and an image passes a filter when the two overlap.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from flyexpress.catalog.stages import (
    REFINED_STAGES,
    STAGES,
    StageRange,
    parse_stage,
    plain_stage_text,
    stage_name,
)
from flyexpress.errors import InputError

PER_STAGE = 6
PER_SUBSTAGE = 3


class Span(NamedTuple):
    first: int
    last: int

    @classmethod
    def of(cls, stage: int, late: bool | None = None, third: int | None = None) -> "Span":
        start = stage * PER_STAGE
        if late is None:
            return cls(start, start + PER_STAGE - 1)
        start += late * PER_SUBSTAGE
        return cls(start, start + PER_SUBSTAGE - 1) if third is None else cls(start + third, start + third)

    @classmethod
    @cache
    def of_range(cls, stage_range: StageRange) -> "Span":
        return cls.of(stage_range.stages[0]).join(cls.of(stage_range.stages[-1]))

    @property
    def stages(self) -> range:
        return range(self.first // PER_STAGE, self.last // PER_STAGE + 1)

    @property
    def stage_range(self) -> StageRange:
        """The range in which it begins."""
        return StageRange.of(self.stages[0])

    def join(self, other: "Span") -> "Span":
        return Span(min(self.first, other.first), max(self.last, other.last))

    def __str__(self) -> str:
        """The shortest filter that means this span."""
        for stage_range in StageRange:
            if self == Span.of_range(stage_range):
                return str(stage_range)
        if self == Span.of(13).join(Span.of(16)):
            return "13E-16L"  # "13-16" would be read as the range, which takes in stage 17
        whole = next((size for size in (PER_STAGE, PER_SUBSTAGE) if self._is_made_of(size)), 1)
        first, last = (_name(moment, whole) for moment in self)
        return first if first == last else f"{first.removesuffix('-3')}-{last}"

    def _is_made_of(self, size: int) -> bool:
        return self.first % size == 0 and (self.last + 1) % size == 0


def _name(moment: int, size: int) -> str:
    stage, within = divmod(moment, PER_STAGE)
    if size == PER_STAGE or stage not in REFINED_STAGES:
        return stage_name(stage)
    late, third = divmod(within, PER_SUBSTAGE)
    return f"{stage}{'EL'[late]}" + ("" if size == PER_SUBSTAGE else f"-{'abc'[third]}")


def own_spans(*stages: int | None) -> tuple[Span, ...]:
    """An embryo's stage and, after it, any runner-up."""
    return tuple(Span.of(stage) for stage in stages if stage is not None)


def spans_name(spans: Iterable[Span]) -> str:
    return " or ".join(map(str, sorted(spans)))


@cache
def substage_name(stage: int | None, late: bool | None) -> str | None:
    return None if stage is None or late is None else str(Span.of(stage, late))


@cache
def fine_stage_name(stage: int | None, late: bool | None, third: int | None) -> str | None:
    return None if stage is None or third is None else str(Span.of(stage, late, third))


_END = r"([0-9]{1,2})(?:([el])(?:-?([abc]))?)?"


def parse_span(text: str) -> Span:
    """Read a stage filter: `7`, `10E`, `10E-a`, or a span such as `9-11` or `9L-10E`."""
    plain = plain_stage_text(text).replace(" ", "")
    if plain in list(StageRange):
        return Span.of_range(StageRange(plain))
    match = re.fullmatch(f"{_END}(?:-{_END})?", plain)
    if not match:
        raise InputError(
            f'"{text}" is not a stage filter. Use a stage (7), a sub-stage (10E), a fine stage (10E-a), '
            "a span (9-11), a temporal class (14A-T3) or any"
        )
    first = _parse_end(*match.groups()[:3])
    last = _parse_end(*match.groups()[3:]) if match[4] else first
    if first.first > last.last:
        raise InputError(f'the span "{text}" runs backwards. Put the earlier stage first')
    return Span(first.first, last.last)


def _parse_end(number: str, half: str | None, third: str | None) -> Span:
    stage = parse_stage(number)
    if half and stage not in REFINED_STAGES:
        raise InputError(
            f"stage {stage_name(stage)} has no early and late part; only stages 4 to {STAGES[-2]} do"
        )
    return Span.of(stage, half == "l" if half else None, "abc".index(third) if third else None)


class TemporalClasses(NamedTuple):
    """Consecutive eighths of cleavage cycle 14A, which is stage 5. Only confocal embryos have one."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> "TemporalClasses | None":
        """`14A-T3`, `14A-T3-T5`, or `14A` for all eight. None for a filter of another kind."""
        plain = plain_stage_text(text).replace(" ", "")
        if not plain.startswith("14a"):
            return None
        match = re.fullmatch(r"14a(?:-?t([1-8])(?:-(?:14a-?)?t?([1-8]))?)?", plain)
        if not match:
            raise InputError(f'"{text}" is not a temporal class. They run from 14A-T1 to 14A-T8')
        return cls(*sorted(map(int, (match[1] or 1, match[2] or match[1] or 8))))

    @property
    def span(self) -> Span:
        return Span.of(5)

    def __str__(self) -> str:
        return f"14A-T{self.first}" + f"-T{self.last}" * (self.last != self.first)


def temporal_class_name(number: int | None) -> str | None:
    return None if number is None else str(TemporalClasses(number, number))
