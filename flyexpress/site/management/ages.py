"""What `age`, `train age` and `evaluate age` share: reading confocal files, and embryos of known age."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from flyexpress.catalog import tables
from flyexpress.catalog.photographs import files_in, printable, read_file
from flyexpress.catalog.reports import Report
from flyexpress.catalog.threads import in_threads
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from staging.cycle14.analysis import read_embryos
from staging.cycle14.embryos import Embryo
from staging.cycle14.furrow import read_curve
from staging.cycle14.importer import SUFFIXES
from staging.cycle14.options import parse_channels
from staging.cycle14.training import example_of
from staging.cycle14.versions import AGE, curated_embryos

Eve = Annotated[
    str, typer.Option(help="The eve channel's name, or its number from 1, in place of the automatic choice.")
]
Timed = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[TABLE]…",
        help="Profiles or nuclei, with minutes or furrow_um. Without any, this site's timed embryos.",
    ),
]
CurveOption = Annotated[
    Path | None,
    typer.Option(help="A table of furrow_um and minutes, in place of the shipped model's standard curve."),
]
CycleMinutes = Annotated[
    float | None,
    typer.Option(min=1, max=300, help="How long cycle 14A lasts. By default, until the oldest embryo."),
]


def embryos_in(
    paths: Sequence[Path], report: Report, channels: str = ""
) -> Iterator[tuple[Path, list[Embryo]]]:
    """The embryos of each file that can be read. A folder stands for the images and tables in it."""
    names, files = parse_channels(channels), []
    for path in paths:
        found = [f for f in files_in(path) if f.name.lower().endswith(SUFFIXES)] if path.is_dir() else [path]
        if not found:
            report.skip(printable(str(path)), "this folder holds no TIFF files or tables")
        files += found

    def read(path: Path) -> list[Embryo]:
        return read_embryos(read_file(path), printable(path.name), channels=names)

    for path, result in in_threads(read, files):
        if isinstance(result, InputError):
            report.skip(printable(str(path)), str(result).removeprefix(f"{printable(path.name)}: "))
        else:
            yield path, result


def timed_embryos(
    paths: Sequence[Path] | None, curve_file: Path | None, eve: str, report: Report
) -> tuple[list[Embryo], str]:
    """Those that can be learned from, all with minutes; and the clock, if a standard curve set it."""
    own = read_curve(tables.read_file(curve_file), curve_file.name) if curve_file else None
    if paths:
        found = [(printable(str(path)), embryos) for path, embryos in embryos_in(paths, report)]
    else:
        prepare_database()
        found = [("this site", curated_embryos())]
    timed, clock = [], ""
    for where, embryos in found:
        for embryo in embryos:
            try:
                dated = (
                    embryo
                    if embryo.minutes is not None
                    else (own or AGE.shipped.parameters.curve).date(embryo)
                )
                example_of(dated, eve)
            except InputError as error:
                report.skip(f"{where}, embryo {embryo.name}", error)
                continue
            timed.append(dated)
            if embryo.minutes is None:
                clock = (
                    f"The standard curve in {curve_file.name}" if curve_file else AGE.shipped.card["clock"]
                )
    if report.problems and not timed:
        raise InputError(f"there is no embryo to learn from. {report.problems[0]}")
    return timed, clock
