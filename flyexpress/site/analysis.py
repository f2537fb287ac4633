"""A photograph that is not in the catalog: its stage, stain, terms and query. Needs no database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flyexpress.anatomy.annotator import Annotator, Description
from flyexpress.anatomy.services import named_probabilities
from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.importers.manifests import parse_flip
from flyexpress.catalog.moments import Span, fine_stage_name, own_spans, substage_name
from flyexpress.catalog.photographs import Field
from flyexpress.catalog.stages import View, parse_stage
from flyexpress.imaging.frames import Flip, Frame, turn
from flyexpress.imaging.stain import Stain, Threshold, extract_stain
from search.options import parse_choice
from search.queries import Query, Source
from staging.obstacles import assess_embryos, obstacle
from staging.stager import Assessment, Hint, Stager

SURELY_LATERAL = 0.9  # below this probability a photograph is compared with every view
TURN_FRAME_FROM = 0.9  # below this probability a file that is a standardized frame stays as it came


@dataclass(frozen=True)
class Specimen:
    """One embryo, levelled, with its owner's corrections."""

    frame: Frame
    framed: bool
    problem: str
    fluorescent: bool
    flip: Flip | None = None
    stage: int | None = None
    threshold: Threshold = Threshold.NORMAL

    @classmethod
    def of(cls, found: Field, number: int, **corrections: Any) -> "Specimen":
        embryo = found.choose(number)[number]
        return cls(embryo.frame, embryo.framed, embryo.problem, found.photo.fluorescent, **corrections)

    @property
    def obstacle(self) -> str:
        return obstacle(self.problem, self.fluorescent)


@dataclass(frozen=True)
class Analysis:
    specimen: Specimen
    staging: Assessment
    get_annotator: Callable[[], Annotator]  # called only if terms or the default search are wanted

    @cached_property
    def annotator(self) -> Annotator:
        return self.get_annotator()

    @cached_property
    def upright(self) -> Frame:
        return turn(self.specimen.frame, self.staging.flip)

    @cached_property
    def stain(self) -> Stain:
        return extract_stain(self.upright, self.specimen.threshold)

    @property
    def substage(self) -> str | None:
        return substage_name(self.staging.stage, self.staging.late)

    @property
    def fine_stage(self) -> str | None:
        return fine_stage_name(self.staging.stage, self.staging.late, self.staging.third)

    @property
    def stage_source(self) -> str | None:
        return "given" if self.specimen.stage else "predicted" if self.staging.stage else None

    @property
    def lateral(self) -> bool:
        return self.staging.predicted_stage is not None and not self.staging.doubtful_view

    @property
    def spans(self) -> tuple[Span, ...]:
        if self.staging.doubtful_view and not self.specimen.stage:
            return ()
        return own_spans(self.staging.stage, None if self.specimen.stage else self.staging.runner_up)

    @property
    def stages(self) -> tuple[int, ...]:
        return tuple(span.stages[0] for span in self.spans)

    @cached_property
    def description(self) -> Description:
        return self.annotator.describe([self.upright], [self.stain], [self.stages])[0]

    @property
    def probabilities(self) -> dict[str, float]:
        return {} if self.specimen.obstacle else named_probabilities(self.annotator, self.description)

    @property
    def query(self) -> Query:
        source = Source(
            lambda: self.upright,
            lambda: self.stain,
            lambda: (self.annotator.version, self.description.vector),
        )
        view = View.LATERAL if self.staging.lateral_probability >= SURELY_LATERAL else ""
        return Query(self.stain.masks, self.spans, view, source, problem=self.specimen.problem)


def analyse(
    stager: Stager,
    specimens: Sequence[Specimen],
    get_annotator: Callable[[], Annotator] = ANATOMY.active,
    *,
    trust_frames: bool = True,
) -> list[Analysis]:
    """Without `trust_frames`, a standardized frame takes the model's flip however unsure that is."""

    def assess(some: Sequence[Specimen]) -> list[Assessment]:
        hints = [Hint(flip=one.flip, stage=one.stage, framed=one.framed) for one in some]
        return assess_embryos(stager, [one.frame for one in some], hints, [one.obstacle for one in some])

    assessments = assess(specimens)
    for index, (specimen, found) in enumerate(zip(specimens, assessments, strict=True)):
        unsure = found.flip != Flip.NONE and max(found.flip_probabilities) < TURN_FRAME_FROM
        if trust_frames and specimen.framed and specimen.flip is None and unsure:
            (assessments[index],) = assess([replace(specimen, flip=Flip.NONE)])
    return [Analysis(*pair, get_annotator) for pair in zip(specimens, assessments, strict=True)]


def parse_corrections(given: Mapping[str, Any]) -> dict[str, Any]:
    """Read `flip`, `own_stage` and `threshold` from a page, a REST call or a command, for a Specimen."""
    flip, stage, threshold = (
        str(given.get(name) or "").strip() for name in ("flip", "own_stage", "threshold")
    )
    return {
        "flip": parse_flip(flip) if flip else None,
        "stage": parse_stage(stage) if stage else None,
        "threshold": parse_choice("threshold", threshold or Threshold.NORMAL, Threshold),
    }
