"""The stretches of development that have a map, at four levels of detail."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property

from flyexpress.catalog.moments import PER_STAGE, Span, parse_span
from flyexpress.catalog.stages import REFINED_STAGES, STAGES, StageRange, parse_stage
from flyexpress.errors import InputError

EIGHTHS = 8


class Level(StrEnum):
    RANGE = "range"
    STAGE = "stage"
    SUBSTAGE = "substage"
    EIGHTH = "eighth"

    @property
    def label(self) -> str:
        return {Level.SUBSTAGE: "sub-stage", Level.EIGHTH: "eighth of a stage"}.get(self, self.value)


FIXED_LEVELS = (Level.RANGE, Level.STAGE, Level.SUBSTAGE)  # those that an image has whatever the others are


@dataclass(frozen=True)
class Period:
    level: Level
    span: Span  # of an eighth, its whole stage: which images fall in it depends on all the others
    eighth: int = 0  # from 1

    @cached_property
    def id(self) -> str:
        """As an address writes it: `9-10`, `10`, `10E` or `10-3of8`."""
        return f"{self.span}-{self.eighth}of{EIGHTHS}" if self.eighth else str(self.span)

    @cached_property
    def start(self) -> float:
        """In moments, taking the eighths of a stage as equally long."""
        return self.span.first + max(self.eighth - 1, 0) * PER_STAGE / EIGHTHS

    def __str__(self) -> str:
        return self._name

    @cached_property
    def _name(self) -> str:
        if self.level is Level.RANGE:
            return f"Range {self.span}"
        return f"Stage {self.span}, {self.eighth}/{EIGHTHS}" if self.eighth else f"Stage {self.span}"


@cache
def periods(level: Level) -> tuple[Period, ...]:
    """All of development, in order. Stages 1-3 and 17 have no halves, so they stand whole among them."""
    if level is Level.RANGE:
        return tuple(Period(level, Span.of_range(stage_range)) for stage_range in StageRange)
    if level is Level.EIGHTH:
        return tuple(Period(level, Span.of(stage), n + 1) for stage in STAGES for n in range(EIGHTHS))
    halved = REFINED_STAGES if level is Level.SUBSTAGE else ()
    return tuple(
        Period(level, Span.of(stage, late))
        for stage in STAGES
        for late in ((False, True) if stage in halved else (None,))
    )


def period_at(level: Level, moment: float) -> Period:
    return next(period for period in reversed(periods(level)) if period.start <= moment)


def parse_level(text: str, levels: tuple[Level, ...] = tuple(Level)) -> Level:
    plain = text.strip().lower().replace("-", "")
    if plain not in levels:
        raise InputError(f'level "{text}" is not one of {", ".join(levels)}')
    return Level(plain)


def parse_period(text: str, level: Level | None = None) -> Period:
    """Read a period's id. Given a level, take that level's period in which the named one begins."""
    named = _named(text)
    if named is None:
        raise InputError(
            f'"{text}" has no map. Use a range (9-10), a stage (10), a sub-stage (10E) or an eighth (10-3of8)'
        )
    return period_at(level, named.start) if level else named


def _named(text: str) -> Period | None:
    if match := re.fullmatch(f"(.+)-([1-{EIGHTHS}])of{EIGHTHS}", text.strip().lower()):
        return Period(Level.EIGHTH, Span.of(parse_stage(match[1])), int(match[2]))
    try:
        span = parse_span(text)
    except InputError:
        return None
    levels = (Level.STAGE, Level.RANGE, Level.SUBSTAGE)
    return next((period for level in levels for period in periods(level) if period.span == span), None)
