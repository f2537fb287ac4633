"""What a run may be asked for. Admin, REST and the command all read it here."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from clustering.mstcut import MOST_K
from flyexpress.catalog.moments import Span, parse_span
from flyexpress.catalog.numbers import parse_number
from flyexpress.catalog.stages import StageRange, View, parse_view
from flyexpress.errors import InputError
from search.options import parse_choice

MOST_PERIODS = 100  # above the number of fine stages
LIMITS = {"k": (1, MOST_K), "least_genes": (2, 1000), "least_ranges": (2, len(StageRange)), "gaps": (0, 2)}
HELP = {
    "name": "To tell the run from others. Optional.",
    "collections": "By default the public ones. Only those who can see them all will see the run.",
    "stages": "Ranges, stages or sub-stages, such as: 4-6, 10, 11E. By default, all six ranges.",
    "profile": "What describes a pattern: eigen (the default) or blobs.",
    "source": "patterns (the default), images, or both: the smaller clusters on which the two agree.",
    "k": "How many parts each tree is cut into. By default it is proposed for each.",
    "least_genes": "The fewest genes in a cluster or set; 3 by default.",
    "least_ranges": "The fewest consecutive ranges of a set through time; 2 by default.",
    "gaps": "In how many of a set's ranges a gene may have no image; 1 by default.",
    "view": "lateral (the default), dorsal or ventral.",
    "genotype": "In place of wild type; or any.",
    "assay": "In place of RNA in situs; or any.",
}


class Profile(StrEnum):
    EIGEN = "eigen"
    BLOBS = "blobs"


class Source(StrEnum):
    PATTERNS = "patterns"
    IMAGES = "images"
    BOTH = "both"


@dataclass(frozen=True)
class Parameters:
    stages: tuple[str, ...] = tuple(stage_range.value for stage_range in StageRange)
    profile: Profile = Profile.EIGEN
    source: Source = Source.PATTERNS
    k: int | None = None
    least_genes: int = 3
    least_ranges: int = 2
    gaps: int = 1
    view: View = View.LATERAL
    genotype: str = ""  # as in search.maps.selections
    assay: str = ""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Parameters":
        """What is missing or empty takes its default. It reads back what `as_json` wrote."""
        numbers = {
            name: int(number)
            for name, limits in LIMITS.items()
            if (number := parse_number(name, given.get(name), *limits, whole=True)) is not None
        }
        parameters = cls(
            stages=_parse_stages(given.get("stages") or ()) or cls.stages,
            profile=parse_choice("profile", given.get("profile") or "", Profile),
            source=parse_choice("source", given.get("source") or "", Source),
            view=parse_view(given.get("view") or cls.view),
            genotype=(given.get("genotype") or "").strip().lower(),
            assay=(given.get("assay") or "").strip().lower(),
            **numbers,
        )
        if parameters.profile is Profile.BLOBS and parameters.source is Source.IMAGES:
            raise InputError("blobs describe patterns, not images. Set the source to patterns or both")
        return parameters

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"stages": list(self.stages)}

    @property
    def spans(self) -> list[Span]:
        return [parse_span(name) for name in self.stages]

    def __str__(self) -> str:
        patterns = "blobs" if self.profile is Profile.BLOBS else "eigen-profiles"
        clustered = {
            Source.BOTH: f"{patterns} of patterns, combined with eigen-profiles of images",
            Source.PATTERNS: f"{patterns} of patterns",
            Source.IMAGES: "eigen-profiles of images",
        }
        return f"{clustered[self.source]}; {f'K = {self.k}' if self.k else 'K as proposed'}"


def _parse_stages(given: str | list[str] | tuple[str, ...]) -> tuple[str, ...]:
    text = given if isinstance(given, str) else ",".join(given)
    names = [name for name in re.split("[,;]", text) if name.strip()]
    if len(names) > MOST_PERIODS:
        raise InputError(f"a run takes at most {MOST_PERIODS} stages")
    spans = sorted(set(map(_parse_period, names)))
    return tuple(map(str, spans))


def _parse_period(name: str) -> Span:
    try:
        span = parse_span(name)
    except InputError as error:
        raise InputError(
            f'"{name.strip()}" is no stage to cluster in. Use a range (9-10), a stage (10) or a sub-stage '
            "(10E), with commas between them"
        ) from error
    if span.last > Span.of_range(span.stage_range).last:
        raise InputError(
            f'stages "{name.strip()}" reach over several ranges, whose profiles cannot be compared. '
            f"Name each one: {', '.join(StageRange)}"
        )
    return span
