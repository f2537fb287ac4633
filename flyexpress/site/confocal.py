"""A confocal embryo as pages and REST show it, whether it is stored or only sent for its age."""

from dataclasses import dataclass, replace

import numpy as np
from django.core.files.uploadedfile import UploadedFile

from flyexpress.catalog.models import Image
from flyexpress.catalog.models.collections import Viewer, sees_everything
from flyexpress.catalog.photographs import check_size
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.catalog.tables import unpack
from flyexpress.errors import InputError
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.embryos import Age, Analysis
from staging.cycle14.flyex import write_flyex
from staging.cycle14.model import AgeModel
from staging.cycle14.models import ConfocalEmbryo
from staging.cycle14.options import parse_channels
from staging.cycle14.services import analyse_stored
from staging.cycle14.stacks import is_image
from staging.cycle14.storing import without_name
from staging.cycle14.versions import AGE

MOST_SENT = 500  # embryos in one request
MOST_TABLE_BYTES, MOST_TABLE_LINES = 10 * 10**6, 250_000  # a hundred embryos' nuclei


@dataclass(frozen=True)
class Clock:
    """The age model in use, as one viewer may see it."""

    model: AgeModel
    withheld: bool  # a model trained here holds the ages and mean profiles of embryos that may be private

    @classmethod
    def of(cls, viewer: Viewer) -> "Clock":
        model = AGE.active()
        return cls(model, model is not AGE.shipped and not sees_everything(viewer))

    @property
    def training_minutes(self) -> list[float]:
        return [] if self.withheld else self.model.training_minutes.tolist()


def analyse_upload(file: UploadedFile, model: AgeModel, *, channels: str, eve: str) -> list[Analysis]:
    """Nothing of the file is stored."""
    name = str(file.name)
    try:
        check_size(file.size or 0)
        embryos = read_embryos(_bounded(file.read(), name), name, channels=parse_channels(channels))
        if len(embryos) > MOST_SENT:
            raise InputError(f"it holds more than {MOST_SENT} embryos. Split it, or use flyexpress age")
        return [analyse(embryo, model, eve=eve.strip()) for embryo in embryos]
    except InputError as error:
        raise InputError(f"“{name}”: {without_name(error, name)}") from error


def _bounded(data: bytes, name: str) -> bytes:
    """Anyone may send a table, and a small packed one could keep the server busy for minutes."""
    data = data if is_image(data) else unpack(data, name)
    if not is_image(data) and (
        len(data) > MOST_TABLE_BYTES or max(map(data.count, b"\r\n")) > MOST_TABLE_LINES
    ):
        raise InputError(
            f"it has more than {MOST_TABLE_BYTES // 10**6} MB or {MOST_TABLE_LINES:,} lines. "
            "Split it, or use flyexpress age"
        )
    return data


def stored_analysis(embryo: ConfocalEmbryo, channels: list[Image], model: AgeModel) -> Analysis:
    """With the age that search goes by, and with the channels under their genes' present symbols."""
    found = analyse_stored(embryo, model)
    names = list(found.embryo.channels)
    for image in channels:
        names[image.plane - 1] = "+".join(map(str, image.genes)) or f"channel {image.plane}"
    named = replace(found.embryo, channels=tuple(names), temporal_class=embryo.curated_class)
    return replace(found, embryo=named, age=embryo.channel.age, reason=embryo.channel.reason)


def table_text(analysis: Analysis, *, corrected: bool, flyex: bool = False) -> str:
    """Its nuclei or, where it has none, its profiles, as a table that imports again."""
    embryo = analysis.embryo
    nuclei = analysis.corrected if corrected else embryo.nuclei
    if nuclei is not None:
        if flyex:
            return write_flyex(replace(embryo, nuclei=nuclei))
        columns = ["nucleus", "ap", "dv"]
        values = np.column_stack([nuclei.ap, nuclei.dv, nuclei.intensities])
        rows = [[number, *row] for number, row in zip(nuclei.numbers.tolist(), numbers(values), strict=True)]
    else:
        if flyex:
            raise InputError("FlyEx's format holds nuclei, and this embryo has only profiles")
        profiles = analysis.corrected_profiles if corrected else analysis.profiles
        columns, rows = ["ap"], numbers(np.column_stack([profiles.ap, profiles.intensities]))
    return "".join(csv_lines(["embryo", *columns, *embryo.channels], ([embryo.name, *row] for row in rows)))


def ages_text(analyses: list[Analysis]) -> str:
    def cells(age: Age | None) -> list[object]:
        return [*np.round([age.minutes, age.low, age.high], 1), age.class_name] if age else [None] * 4

    rows = ([one.embryo.name, *cells(one.age), one.reason] for one in analyses)
    return "".join(csv_lines(["embryo", "minutes", "low", "high", "temporal_class", "reason"], rows))


def numbers(values: np.ndarray) -> list:
    """For JSON and CSV: nested lists, with None for NaN. Some labs scale their intensities to 1."""
    return np.where(np.isfinite(values), values.round(5), np.array(None)).tolist()
