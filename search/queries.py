"""What is searched for, and under which filters."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from flyexpress.catalog.models import Image
from flyexpress.catalog.moments import Span, parse_span
from flyexpress.catalog.stages import View, parse_view
from flyexpress.errors import InputError
from flyexpress.imaging.stain import Stain
from search.bits import to_bits
from staging.stager import Assessment

DEFAULT_LIMIT = 24
MAX_LIMIT = 1000
AUTO, ANY = "auto", "any"
SURELY_LATERAL = 0.9  # below this probability an upload is compared with every view


class Method(StrEnum):
    BEST = "best"  # Jaccard index over the masks at all three thresholds
    OVERLAP = "overlap"  # Jaccard index of the middle masks alone, as in classic FlyExpress


@dataclass(frozen=True)
class Query:
    bits: str | None  # None when there is no pattern
    spans: tuple[Span, ...]  # its own stage, with the runner-up where uncertain; or its range; or nothing
    view: str  # "" when unknown
    image_id: int | None = None  # a stored image is not its own hit
    problem: str = ""  # why an upload shows no whole embryo

    @classmethod
    def of_image(cls, image: Image) -> "Query":
        if image.stage is None:
            spans = (image.span,) if image.span else ()
        else:
            spans = _stages(image.stage, None if image.curated_stage else image.prediction.runner_up)
        return cls(image.pattern.masks, spans, image.view, image.pk)

    @classmethod
    def of_upload(
        cls, stain: Stain, found: Assessment, *, stage_given: bool = False, problem: str = ""
    ) -> "Query":
        spans = _stages(found.stage, None if stage_given else found.runner_up)
        view = View.LATERAL if found.lateral_probability >= SURELY_LATERAL else ""
        return cls(to_bits(stain), spans, view, problem=problem)


def _stages(*stages: int | None) -> tuple[Span, ...]:
    return tuple(sorted(Span.of(stage) for stage in stages if stage is not None))


@dataclass(frozen=True)
class Options:
    stage: Span | str = AUTO  # or ANY
    view: str = AUTO  # or ANY, or a view
    method: Method = Method.BEST
    limit: int = DEFAULT_LIMIT
    all_images: bool = False  # otherwise each gene gives its best image alone

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> "Options":
        """Read the options of a page, a REST call or a command. An empty one takes its default."""
        stage, view, method, limit, all_images = (
            "" if given.get(name) is None else str(given[name]).strip().lower()
            for name in ("stage", "view", "method", "limit", "all_images")
        )
        if method not in ("", *Method):
            raise InputError(f'method "{method}" is not one of {", ".join(Method)}')
        if limit and not (limit.isdecimal() and len(limit) < 6 and 1 <= int(limit) <= MAX_LIMIT):
            raise InputError(f'limit "{limit}" is not between 1 and {MAX_LIMIT}')
        if all_images not in ("", "true", "1", "on", "false", "0"):
            raise InputError(f'all_images "{all_images}" is neither true nor false')
        return cls(
            stage=stage or AUTO if stage in ("", AUTO, ANY) else parse_span(str(given["stage"])),
            view=view or AUTO if view in ("", AUTO, ANY) else parse_view(view),
            method=Method(method or Method.BEST),
            limit=int(limit or DEFAULT_LIMIT),
            all_images=all_images in ("true", "1", "on"),
        )

    def spans_for(self, query: Query) -> tuple[Span, ...]:
        """The spans to search in. None at all means every stage."""
        if isinstance(self.stage, Span):
            return (self.stage,)
        return query.spans if self.stage == AUTO else ()

    def view_for(self, query: Query) -> str:
        return {AUTO: query.view, ANY: ""}.get(self.view, self.view)
