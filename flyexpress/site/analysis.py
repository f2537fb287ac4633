"""A photograph that is not in the catalog, taken as far as a search query. Needs no database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flyexpress.catalog.importers.manifests import parse_flip
from flyexpress.catalog.moments import fine_stage_name, substage_name
from flyexpress.catalog.photographs import Field
from flyexpress.catalog.stages import parse_stage
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip, Frame, turn
from flyexpress.imaging.stain import Stain, Threshold, extract_stain
from search.queries import Query
from staging.obstacles import assess_embryos, obstacle
from staging.stager import Assessment, Hint, Stager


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


@dataclass(frozen=True)
class Analysis:
    specimen: Specimen
    staging: Assessment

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
    def query(self) -> Query:
        given = self.specimen.stage is not None
        return Query.of_upload(self.stain, self.staging, stage_given=given, problem=self.specimen.problem)


def analyse(stager: Stager, specimens: Sequence[Specimen]) -> list[Analysis]:
    assessments = assess_embryos(
        stager,
        [specimen.frame for specimen in specimens],
        [Hint(flip=specimen.flip, stage=specimen.stage, framed=specimen.framed) for specimen in specimens],
        [obstacle(specimen.problem, specimen.fluorescent) for specimen in specimens],
    )
    return [Analysis(*pair) for pair in zip(specimens, assessments, strict=True)]


def parse_corrections(given: Mapping[str, Any]) -> dict[str, Any]:
    """Read `flip`, `own_stage` and `threshold` from a page, a REST call or a command, for a Specimen."""
    flip, stage, threshold = (
        str(given.get(name) or "").strip() for name in ("flip", "own_stage", "threshold")
    )
    if threshold.lower() not in ("", *Threshold):
        raise InputError(f'threshold "{threshold}" is not one of {", ".join(Threshold)}')
    return {
        "flip": parse_flip(flip) if flip else None,
        "stage": parse_stage(stage) if stage else None,
        "threshold": Threshold(threshold.lower() or Threshold.NORMAL),
    }
