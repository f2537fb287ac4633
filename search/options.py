"""A search's filters and method, as pages, REST and the command all write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from flyexpress.catalog.moments import Span, TemporalClasses, parse_span
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.stages import StageRange, parse_stage_range, parse_view
from flyexpress.errors import InputError
from search.queries import Query

DEFAULT_LIMIT = 24
MAX_LIMIT = 1000
MOST_GENES = 20_000
GENE_SEPARATOR = re.compile(r"[,;|\t\r\n]")
AUTO, ANY = "auto", "any"
NARROWING = ("stage_range", "min_score", "max_score", "genotype", "assay", "collection", "term", "genes")

Choice = TypeVar("Choice", bound=StrEnum)


class Method(StrEnum):
    BEST = "best"
    OVERLAP = "overlap"
    EIGEN = "eigen"
    WAVELET = "wavelet"
    BLOBS = "blobs"


class Level(StrEnum):
    """Which of the three masks `overlap` compares."""

    ALL = "all"
    FAINT = "faint"
    MIDDLE = "middle"
    STRONG = "strong"


def parse_choice(name: str, text: str, choices: type[Choice]) -> Choice:
    """Left empty, it is the first."""
    if text.lower() not in ("", *choices):
        raise InputError(f'{name} "{text}" is not one of {", ".join(filter(None, choices))}')
    return choices(text.lower()) if text else next(iter(choices))


def parse_switch(name: str, given: object) -> bool:
    text = str(given or "").strip().lower()
    if text not in ("", "true", "1", "on", "false", "0"):
        raise InputError(f'{name} "{text}" is neither true nor false')
    return text in ("true", "1", "on")


def check_gene_count(count: int) -> None:
    if count > MOST_GENES:
        raise InputError(f"the gene list is longer than {MOST_GENES:,} names")


def parse_genes(text: str) -> tuple[str, ...]:
    genes = tuple(filter(None, map(str.strip, GENE_SEPARATOR.split(text))))
    check_gene_count(len(genes))
    return genes


@dataclass(frozen=True)
class Options:
    stage: Span | str = AUTO  # or ANY
    temporal_classes: TemporalClasses | None = None
    view: str = AUTO  # or ANY, or a view
    method: Method = Method.BEST
    mask: Level = Level.ALL
    limit: int = DEFAULT_LIMIT
    all_images: bool = False  # otherwise each gene gives its best image alone
    stage_range: StageRange | None = None
    min_score: float | None = None
    max_score: float | None = None
    genotype: str = ""
    assay: str = ""
    collection: str = ""
    term: str = ""
    genes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> "Options":
        """An option that is absent or empty takes its default."""

        def text(name: str) -> str:
            return str(given.get(name) or "").strip()

        stage, view = text("stage") or AUTO, text("view").lower() or AUTO
        least, most = (parse_number(name, given.get(name), 0, 18) for name in ("min_score", "max_score"))
        if least is not None and most is not None and least > most:
            raise InputError("min_score is above max_score")
        classes = TemporalClasses.parse(stage)
        return cls(
            stage=stage.lower()
            if stage.lower() in (AUTO, ANY)
            else classes.span
            if classes
            else parse_span(stage),
            temporal_classes=classes,
            view=view if view in (AUTO, ANY) else parse_view(view),
            method=parse_choice("method", text("method"), Method),
            mask=parse_choice("mask", text("mask"), Level),
            limit=int(parse_number("limit", given.get("limit"), 1, MAX_LIMIT, whole=True) or DEFAULT_LIMIT),
            all_images=parse_switch("all_images", given.get("all_images")),
            stage_range=parse_stage_range(text("stage_range")) if text("stage_range") else None,
            min_score=least,
            max_score=most,
            genes=parse_genes(text("genes")),
            **{name: text(name) for name in ("collection", "term")},
            **{name: "" if text(name).lower() == ANY else text(name) for name in ("genotype", "assay")},
        )

    @property
    def own_stage(self) -> bool:
        """Whether the query's stage is the filter. A range or a window of scores takes its place."""
        return self.stage == AUTO and (self.stage_range, self.min_score, self.max_score) == (None, None, None)

    @property
    def narrowing(self) -> list[str]:
        """The filters in force besides stage and view, in words."""
        values = {name: getattr(self, name) for name in NARROWING} | {"genes": len(self.genes) or None}
        return [
            f"{name.replace('_', ' ')}: {value}" for name, value in values.items() if value not in (None, "")
        ]

    def spans_for(self, query: Query) -> tuple[Span, ...]:
        """The spans to search in. None at all means every stage."""
        if isinstance(self.stage, Span):
            return (self.stage,)
        return query.spans if self.own_stage else ()

    def view_for(self, query: Query) -> str:
        return {AUTO: query.view, ANY: ""}.get(self.view, self.view)
