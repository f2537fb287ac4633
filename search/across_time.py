"""The genes whose patterns match one gene's at several moments of development."""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.moments import Span
from flyexpress.catalog.stages import View
from search.filters import narrowed, unknown_samples
from search.hits import Hit, Ranked, load_hits
from search.methods import measure
from search.options import ANY, AUTO, Options
from search.queries import Query
from search.scanning import MANY, rank

MATCHES_A_STEP = 100  # a gene matches at a step when it is among this many nearest,
NEARLY_AS_CLOSE = 2 / 3  # and has this share of the nearest gene's similarity
LEAST_STEPS = 2


class Step(StrEnum):
    RANGE = "range"  # the default, since few genes have images of the very same stages
    STAGE = "stage"


@dataclass(frozen=True)
class Moment:
    span: Span
    image: Image  # the gene's most typical image then


@dataclass(frozen=True)
class Follower:
    gene: Gene
    score: float  # the mean similarity over the query's moments, a miss counting as 0
    hits: list[Hit | None]  # one for each moment


@dataclass(frozen=True)
class Timeline:
    moments: list[Moment]
    followers: list[Follower]
    message: str = ""

    @property
    def searched(self) -> int | None:
        """At how many moments. None if there were too few to search with."""
        return len(self.moments) if len(self.moments) >= LEAST_STEPS else None

    @property
    def hits(self) -> list[Hit]:
        return [hit for follower in self.followers for hit in follower.hits if hit]


def genes_across_time(*, gene: Gene, step: Step, options: Options, viewer: Viewer) -> Timeline:
    view = {AUTO: View.LATERAL, ANY: ""}.get(options.view, options.view)
    patterns, remark = narrowed(options, viewer)
    own = Image.objects.visible_to(viewer).wild_type_rna().of_genes([gene]).filter(problem="")
    if isinstance(options.stage, Span):
        own = own.overlapping(options.stage)
    if options.stage_range:
        own = own.overlapping(Span.of_range(options.stage_range))
    own_stages = isinstance(options.stage, Span) or options.stage_range is not None
    moments = _moments(own.filter(view=view) if view else own, step)
    if len(moments) < LEAST_STEPS:
        few = f"has a {view} wild-type RNA pattern in {'only one' if moments else 'no'} {step}"
        few += " within this filter" * own_stages
        return Timeline(
            moments, [], " ".join(f"{gene} {few}, so it cannot be followed through time.".split())
        )

    matches: dict[int, dict[int, Ranked]] = defaultdict(dict)
    each = replace(options, limit=MATCHES_A_STEP, all_images=False)
    for index, moment in enumerate(moments):
        query = Query.of_image(moment.image)
        candidates = patterns.in_spans((moment.span,)).in_view(view).settled()
        ranked = rank(query, candidates, measure(query, options.method, options.mask), each, MANY)
        others = [
            (name[0], row._replace(genes=[name]))
            for row in ranked
            for name in row.genes
            if name[0] != gene.pk
        ]
        for pk, row in others:
            if row.similarity > NEARLY_AS_CLOSE * others[0][1].similarity:
                matches[pk][index] = row
    scores = {
        pk: sum(row.similarity for row in rows.values()) / len(moments)
        for pk, rows in matches.items()
        if len(rows) >= LEAST_STEPS
    }
    best = sorted(scores, key=lambda pk: (-scores[pk], pk))[: options.limit]
    loaded = load_hits(row for pk in best for row in matches[pk].values())
    hits = {(hit.image.pk, hit.gene.pk): hit for hit in loaded if hit.gene}
    followers = []
    for pk in best:
        by_moment = {index: hits.get((row.image_id, pk)) for index, row in matches[pk].items()}
        if shown := next((hit.gene for hit in by_moment.values() if hit), None):
            followers.append(Follower(shown, scores[pk], [by_moment.get(n) for n in range(len(moments))]))
    if not followers:
        nothing = f"No other gene matches {gene} in two {step}s or more."
        remark = " ".join(filter(None, (nothing, remark, unknown_samples(options, viewer))))
    return Timeline(moments, followers, remark)


def _moments(images: ImageQuerySet, step: Step) -> list[Moment]:
    groups = defaultdict(list)
    stained = images.exclude(pattern__description=None).select_related("pattern", "prediction", "collection")
    for image in stained.order_by("pk"):
        if step is Step.STAGE and image.stage:
            groups[Span.of(image.stage)].append(image)
        elif step is Step.RANGE and image.span:
            groups[Span.of_range(image.span.stage_range)].append(image)
    moments = []
    for span, group in sorted(groups.items()):
        vectors = np.array([image.pattern.description for image in group])
        moments.append(Moment(span, group[int(np.argmax(vectors @ vectors.sum(axis=0)))]))
    return moments
