import itertools
import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from flyexpress.catalog.photographs import printable
from flyexpress.catalog.reports import Report
from flyexpress.errors import InputError
from flyexpress.site.management.ages import Eve, embryos_in
from flyexpress.site.management.console import Format, FormatOption, ProductCommand, finish, print_rows
from staging.cycle14.analysis import analyse
from staging.cycle14.embryos import Analysis
from staging.cycle14.flyex import write_flyex
from staging.cycle14.model import SHIPPED, AgeModel, Method
from staging.cycle14.tables import write_plain

COLUMNS = ["file", "embryo", "minutes", "low", "high", "temporal_class", "reason", "eve", "nuclei", "note"]


class Layout(StrEnum):
    FLYEX = "flyex"
    CSV = "csv"


class Command(ProductCommand):
    help = (
        "Give each confocal embryo its minutes into cleavage cycle 14A, from eve, with a 95% interval. "
        "One that cannot have an age gets the reason. Needs no database."
    )

    def handle(
        self,
        files: Annotated[
            list[Path],
            typer.Argument(
                metavar="FILE…", help="TIFFs, FlyEx tables, tables of nuclei or profiles, or folders."
            ),
        ],
        eve: Eve = "",
        channels: Annotated[str, typer.Option(help="The channels' names in order, as in eve,cad,bcd.")] = "",
        nuclei: Annotated[
            Path | None,
            typer.Option(
                help="A folder for tables of the nuclei, with and without background.", file_okay=False
            ),
        ] = None,
        nuclei_as: Annotated[Layout, typer.Option(help="The layout of those tables.")] = Layout.FLYEX,
        method: Annotated[Method, typer.Option(help="Ours, or the paper's Fourier phases.")] = Method.BEST,
        model: Annotated[Path, typer.Option(help="A model file of your own.", show_default=False)] = SHIPPED,
        form: FormatOption = Format.TABLE,
    ) -> None:
        report, trained, rows = Report(), AgeModel.load(model), []
        if nuclei:
            nuclei.mkdir(parents=True, exist_ok=True)
        for path, embryos in embryos_in(files, report, channels):
            try:
                for embryo in embryos:
                    found = analyse(embryo, trained, eve=eve, method=method)
                    rows.append(_row(path, found))
                    if nuclei and found.corrected is not None:
                        _write_nuclei(found, nuclei, nuclei_as, report)
            except InputError as error:
                report.skip(printable(str(path)), error)
            if nuclei and embryos[0].nuclei is None:
                report.note(printable(str(path)), "it holds only profiles, so there are no nuclei to write")
        print_rows(rows, COLUMNS, form)
        finish(report)


def _row(path: Path, found: Analysis) -> dict[str, Any]:
    embryo = found.embryo
    row = {
        "file": printable(str(path)),
        "embryo": embryo.name,
        "reason": found.reason,
        "eve": None if found.eve is None else embryo.channels[found.eve],
        "nuclei": None if embryo.nuclei is None else len(embryo.nuclei),
        "note": "; ".join(embryo.notes),
    }
    if found.age:
        row |= {column: round(getattr(found.age, column), 1) for column in ("minutes", "low", "high")}
        row["temporal_class"] = found.age.class_name
    return row


def _write_nuclei(found: Analysis, folder: Path, layout: Layout, report: Report) -> None:
    """No file is overwritten: a name that is taken gets a number."""
    name = re.sub(r"[^\w-]+", "_", found.embryo.name)[:60]
    suffix = "csv" if layout is Layout.CSV else "txt"
    for stem in itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2))):
        paths = [folder / f"{stem}.{kind}.{suffix}" for kind in ("nuclei", "corrected")]
        if not any(path.exists() for path in paths):
            break
    for path, embryo in zip(
        paths, (found.embryo, replace(found.embryo, nuclei=found.corrected)), strict=True
    ):
        path.write_text(
            write_plain(embryo) if layout is Layout.CSV else write_flyex(embryo), encoding="utf-8"
        )
        report.counts["tables written"] += 1
