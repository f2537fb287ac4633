"""What the commands that take photographs share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from flyexpress.anatomy.annotator import Annotator
from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.photographs import Choice, Field, files_in, is_photograph, printable, read_file
from flyexpress.catalog.reports import Report
from flyexpress.catalog.threads import batches, in_threads
from flyexpress.errors import InputError
from flyexpress.imaging.standardize import Embryo
from flyexpress.site.analysis import Analysis, Specimen, analyse
from staging.stager import Stager

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE…", help="Photographs, frames, or folders of them.")
]
AllEmbryos = Annotated[
    bool, typer.Option("--all-embryos", help="Take every whole embryo, not only the central one.")
]
Plane = Annotated[int | None, typer.Option(min=1, help="The page or channel to use, counted from 1.")]
FlipOption = Annotated[str, typer.Option(help="none, ap, dv or ap_dv, in place of the automatic choice.")]


@dataclass(frozen=True)
class Outcome:
    path: Path
    number: int
    analysis: Analysis
    extra: Any

    @property
    def file(self) -> str:
        return printable(str(self.path))


def list_files(paths: Sequence[Path], report: Report) -> list[Path]:
    files = []
    for path in paths:
        found = list(filter(is_photograph, files_in(path))) if path.is_dir() else [path]
        if not found:
            report.skip(printable(str(path)), "this folder holds no images")
        files += found
    return files


def analyse_files(
    files: Sequence[Path],
    stager: Stager,
    report: Report,
    *,
    all_embryos: bool,
    plane: int | None,
    corrections: dict[str, Any],
    get_annotator: Callable[[], Annotator] = ANATOMY.active,
    trust_frames: bool = True,
    extra: Callable[[Field, Embryo], Any] = lambda found, embryo: None,
) -> Iterator[Outcome]:
    """Each embryo of each readable file. `extra` keeps what else is needed of its large photograph."""
    choice: Choice = "all" if all_embryos else None

    def read(path: Path) -> tuple[list[str], list[tuple[int, Specimen, Any]]]:
        found = Field.of(read_file(path), plane)
        chosen = found.choose(choice).items()
        embryos = [
            (number, Specimen.of(found, number, **corrections), extra(found, embryo))
            for number, embryo in chosen
        ]
        return list(found.remarks(choice, plane)), embryos

    for batch in batches(in_threads(read, files)):
        ready = []
        for path, result in batch:
            if isinstance(result, InputError):
                report.skip(printable(str(path)), result)
                continue
            for remark in result[0]:
                report.note(printable(str(path)), remark)
            ready += [(path, *embryo) for embryo in result[1]]
        analyses = (
            analyse(
                stager, [specimen for _, _, specimen, _ in ready], get_annotator, trust_frames=trust_frames
            )
            if ready
            else []
        )
        for (path, number, _, kept), analysis in zip(ready, analyses, strict=True):
            yield Outcome(path, number, analysis, kept)
