"""What pages, REST, admin and the pipeline ask of stored confocal embryos."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db.models import Q

from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.models.collections import Viewer
from flyexpress.catalog.models.images import CYCLE_14A, WILD_TYPE
from flyexpress.catalog.stages import stage_name
from flyexpress.imaging.frames import Flip
from staging.cycle14.embryos import Analysis, Embryo, Floats
from staging.cycle14.model import AgeModel
from staging.cycle14.models import Channel, ConfocalEmbryo
from staging.cycle14.stored import read_measurements

LAST_OF_STAGE = {9: 3, 13: 4}  # cleavage cycles; stages 1 to 3 are pooled


def stage_of_cycle(cycle: str) -> int | None:
    """Campos-Ortega and Hartenstein's stage. Gastrulation, stage 6, begins with cycle 14B."""
    if not (match := re.fullmatch(r"([0-9]{1,2})([AB]?)", cycle.upper())):
        return None
    if int(match[1]) == 14:
        return CYCLE_14A + (match[2] == "B")
    return next((stage for last, stage in LAST_OF_STAGE.items() if int(match[1]) <= last), None)


def curated_embryo(image: Image) -> Embryo:
    """The measurements of an image's embryo, under what curators have said of it. Needs no database."""
    embryo = read_measurements(image.measurements.name)
    if stage_of_cycle(embryo.cycle) != image.curated_stage:
        embryo = replace(embryo, cycle="14A" if image.curated_stage == CYCLE_14A else "")
    genotype = "" if re.match(WILD_TYPE, image.genotype, re.I) else image.genotype
    return replace(embryo, genotype=genotype, minutes=image.curated_minutes)


def analyse_stored(image: Image, model: AgeModel) -> Analysis:
    """Needs no database. A curated flip turns the result."""
    from staging.cycle14.analysis import analyse  # slow to import

    embryo = curated_embryo(image)
    found = analyse(embryo, model, eve=str(image.eve_plane or ""))
    if image.curated_stage not in (None, CYCLE_14A) and not embryo.cycle:
        reason = f"its curated stage is {stage_name(image.curated_stage)}, and cycle 14A is stage {CYCLE_14A}"
        found = replace(found, age=None, reason=reason)
    if image.curated_flip and (image.curated_flip in (Flip.AP, Flip.AP_DV)) != found.reversed:
        found = _reversed(replace(found, embryo=replace(found.embryo, notes=embryo.notes)))
    return _upside_down(found) if image.curated_flip in (Flip.DV, Flip.AP_DV) else found


def _reversed(found: Analysis) -> Analysis:
    parts = {name: getattr(found, name) for name in ("embryo", "corrected", "profiles", "corrected_profiles")}
    turned: dict[str, Any] = {name: part.reversed() for name, part in parts.items() if part is not None}
    return replace(found, reversed=not found.reversed, **turned)


def _upside_down(found: Analysis) -> Analysis:
    if found.corrected is None or found.embryo.nuclei is None:
        return found
    dv = 100 - found.corrected.dv
    embryo = replace(found.embryo, nuclei=replace(found.embryo.nuclei, dv=dv))
    return replace(found, embryo=embryo, corrected=replace(found.corrected, dv=dv))


def channels_of(embryo: Image) -> list[Image]:
    images = Image.objects.filter(collection=embryo.collection_id, file=embryo.file_id, embryo=embryo.embryo)
    return list(images.exclude(measurements="").with_genes().order_by("plane"))


def embryo_with(image_id: int, viewer: Viewer) -> ConfocalEmbryo | None:
    """The embryo that has this image among its channels."""
    key = Image.objects.filter(pk=image_id).values("collection", "file", "embryo").first()
    return ConfocalEmbryo.objects.visible_to(viewer).listed().filter(**key).first() if key else None


@dataclass(frozen=True)
class MeanProfile:
    """A gene's profile over the embryos of one age and one kind, each scaled to a peak of 1 beforehand."""

    stage: int
    temporal_class: int | None
    from_nuclei: bool  # along the side; a table of profiles may follow the dorsal edge, where stripes crowd
    embryos: int
    curated: int  # how many of them have a curated age
    simulated: bool  # whether any of them is
    mean: Floats  # at POSITIONS, like the standard deviation; NaN where no embryo was measured
    deviation: Floats


def mean_profiles(gene: Gene, viewer: Viewer) -> list[MeanProfile]:
    """Of the wild-type embryos that have a stage, youngest first. Copies of an embryo count once."""
    images = Image.objects.visible_to(viewer).of_genes([gene]).filter(genotype__iregex=WILD_TYPE)
    rows = (
        images.filter(channel__isnull=False, stage__isnull=False)
        .annotate(curated=~Q(curated_minutes=None, curated_class=None))
        .order_by("file", "embryo", "plane", "-revision")
        .distinct("file", "embryo", "plane")
        .values_list("stage", "temporal_class", "channel__nuclei", "curated", "simulated", "channel__profile")
    )
    groups: dict[tuple[Any, int | None, bool], list[Any]] = defaultdict(list)
    for stage, temporal_class, nuclei, *row in rows:
        groups[stage, temporal_class, nuclei is not None].append(row)
    means = []
    for key in sorted(groups, key=lambda key: (key[0], key[1] or np.inf, key[2])):
        curated, simulated, profiles = zip(*groups[key], strict=True)
        measured = np.ma.masked_invalid([Channel.unpack(profile) for profile in profiles])
        scaled = measured / np.maximum(measured.max(axis=1, keepdims=True), 1e-9)
        mean, deviation = (values.filled(np.nan) for values in (scaled.mean(axis=0), scaled.std(axis=0)))
        means.append(MeanProfile(*key, len(profiles), sum(curated), any(simulated), mean, deviation))
    return means
