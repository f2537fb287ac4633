from pathlib import Path
from typing import Annotated, Any

import typer

from flyexpress.catalog.reports import Report
from flyexpress.site.analysis import parse_corrections
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    rounded,
    stage_cell,
)
from flyexpress.site.management.photographs import (
    AllEmbryos,
    Files,
    FlipOption,
    Outcome,
    Plane,
    analyse_files,
    list_files,
)
from flyexpress.site.templatetags.embryos import alternatives
from staging.stager import SHIPPED, Stager

COLUMNS = ["file", "stage", "substage", "stage_score", "confidence", "flip", "fine_stage", "embryo", "note"]


class Command(ProductCommand):
    help = "Give each photograph its stage. One that cannot have a stage gets the reason. Needs no database."

    def handle(
        self,
        files: Files,
        flip: FlipOption = "",
        all_embryos: AllEmbryos = False,
        plane: Plane = None,
        model: Annotated[Path, typer.Option(help="A model file of your own.", show_default=False)] = SHIPPED,
        form: FormatOption = Format.TABLE,
    ) -> None:
        report = Report()
        outcomes = analyse_files(
            list_files(files, report),
            Stager.load(model),
            report,
            all_embryos=all_embryos,
            plane=plane,
            corrections=parse_corrections({"flip": flip}),
            trust_frames=False,
        )
        print_rows((_row(outcome, form) for outcome in outcomes), COLUMNS, form)
        finish(report)


def _row(outcome: Outcome, form: Format) -> dict[str, Any]:
    found = outcome.analysis.staging
    doubts = [f"uncertain: {alternatives(found)}"] if found.runner_up else []
    doubts += ["may not be a lateral view"] * found.doubtful_view
    return {
        "file": outcome.file,
        "stage": stage_cell(found.stage, form),
        "substage": outcome.analysis.substage,
        "stage_score": rounded(found.score),
        "confidence": rounded(found.confidence),
        "flip": found.flip.value,
        "fine_stage": outcome.analysis.fine_stage,
        "embryo": outcome.number,
        "note": found.reason or "; ".join(doubts),
    }
