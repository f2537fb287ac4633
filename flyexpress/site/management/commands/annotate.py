from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from flyexpress.anatomy.annotator import SHIPPED, Annotator
from flyexpress.anatomy.services import DEFAULT_PROBABILITY, Selection
from flyexpress.catalog.reports import Report
from flyexpress.imaging.stain import Expression
from flyexpress.runtime.database import prepare_database
from flyexpress.site.analysis import parse_corrections
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    say,
    stage_cell,
)
from flyexpress.site.management.photographs import (
    AllEmbryos,
    Files,
    FlipOption,
    Plane,
    analyse_files,
    list_files,
)
from staging.versions import STAGING

COLUMNS = ["file", "term", "probability", "stage", "embryo"]


class Command(ProductCommand):
    help = "Predict the anatomy that is stained in each photograph. Needs no database, but for --branch."

    def handle(
        self,
        files: Files,
        min_probability: Annotated[
            float | None, typer.Option(help=f"{DEFAULT_PROBABILITY}, or 0 with --top.")
        ] = None,
        top: Annotated[int | None, typer.Option(help="Only the best few terms of each embryo.")] = None,
        branch: Annotated[str, typer.Option(help='Only parts of this term, such as "nervous system".')] = "",
        stage: Annotated[str, typer.Option(help="The embryos' stage, in place of the predicted one.")] = "",
        flip: FlipOption = "",
        all_embryos: AllEmbryos = False,
        plane: Plane = None,
        model: Annotated[Path, typer.Option(help="A model file of your own.", show_default=False)] = SHIPPED,
        form: FormatOption = Format.TABLE,
    ) -> None:
        if branch:
            prepare_database()
        selection = Selection.parse({"min_probability": min_probability, "top": top, "branch": branch}, None)
        annotator = Annotator.load(model)
        report = Report()
        outcomes = analyse_files(
            list_files(files, report),
            STAGING.shipped,
            report,
            all_embryos=all_embryos,
            plane=plane,
            corrections=parse_corrections({"flip": flip, "own_stage": stage}),
            get_annotator=lambda: annotator,
        )

        def rows() -> Iterator[dict[str, Any]]:
            for outcome in outcomes:
                found = outcome.analysis
                chosen = selection.choose(found.probabilities)
                if not chosen:
                    unstained = found.stain.expression is Expression.NONE
                    why = found.specimen.obstacle or (
                        "there is no pattern" if unstained else "none is probable enough"
                    )
                    say(f"{outcome.file}: no terms: {why}")
                elif not found.lateral:
                    say(f"{outcome.file}: this may not be a lateral view, and then its terms mean little")
                for term, probability in chosen:
                    values = (
                        outcome.file,
                        term,
                        probability,
                        stage_cell(found.staging.stage, form),
                        outcome.number,
                    )
                    yield dict(zip(COLUMNS, values, strict=True))

        print_rows(rows(), COLUMNS, form)
        finish(report)
