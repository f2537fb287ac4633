"""The nearest patterns to a query: an exact scan in Postgres, for pages, REST and the command."""

from dataclasses import dataclass, field, replace

from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.moments import Span, TemporalClasses, spans_name
from search.filters import narrowed, unknown_samples
from search.hits import Hit, load_hits
from search.methods import measure
from search.options import ANY, Level, Method, Options
from search.queries import Query
from search.scanning import census, rank


@dataclass(frozen=True)
class Results:
    spans: tuple[Span, ...]
    view: str
    method: Method
    temporal_classes: TemporalClasses | None = None
    message: str = ""
    searched: int | None = None  # how many images were compared; None if there was nothing to search with
    hits: list[Hit] = field(default_factory=list)

    @property
    def stage_filter(self) -> str:
        return str(self.temporal_classes or spans_name(self.spans) or ANY)

    @property
    def view_filter(self) -> str:
        return self.view or ANY


def similar_images(*, query: Query, options: Options, viewer: Viewer) -> Results:
    method = options.method if query.source else Method.OVERLAP
    results = Results(options.spans_for(query), options.view_for(query), method, options.temporal_classes)
    unstaged = options.own_stage and not results.spans
    if query.problem and unstaged:
        return replace(results, message=f"{query.problem} Choose a stage to search with it all the same.")
    if not query.masks.any():
        return replace(results, message=query.nothing)
    if method is Method.OVERLAP and options.mask is Level.STRONG and not query.masks[-1].any():
        return replace(results, message="No stain here reaches the strong threshold. Compare a fainter mask.")

    patterns, remark = narrowed(options, viewer)
    candidates = patterns.in_spans(results.spans).in_view(results.view).settled()
    remarks = [
        query.problem,
        remark,
        "The query has no reliable stage, so all stages were searched." * unstaged,
    ]
    chosen = measure(query, method, options.mask)
    searched, stale = census(query, candidates, chosen)
    if stale and chosen.models:
        remarks.append(
            "The images are being brought up to date for a new model, so their masks were compared."
        )
        method, chosen = Method.OVERLAP, measure(query, Method.OVERLAP, Level.ALL)
        searched, stale = census(query, candidates, chosen)
    if stale:
        remarks.append(f"{stale:,} of the images are being brought up to date, and were left out.")
    searched -= stale
    if not searched:
        remarks.append(unknown_samples(options, viewer))
    hits = load_hits(rank(query, candidates, chosen, replace(options, method=method), searched))
    return replace(
        results, method=method, message=" ".join(filter(None, remarks)), searched=searched, hits=hits
    )
