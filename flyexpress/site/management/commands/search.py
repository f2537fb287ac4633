from collections.abc import Iterator
from typing import Annotated, Any

import typer

from flyexpress.catalog.reports import Report
from flyexpress.runtime.database import prepare_database
from flyexpress.site.analysis import parse_corrections
from flyexpress.site.hit_tables import HIT_COLUMNS, hit_row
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
from search.options import AUTO, DEFAULT_LIMIT, Level, Method, Options
from search.services import similar_images
from staging.versions import STAGING


class Command(ProductCommand):
    help = "Find the stored patterns nearest to each photograph."

    def handle(
        self,
        files: Files,
        stage: Annotated[str, typer.Option(help="7, 10E, 10E-a, a span such as 9-11, any or auto.")] = AUTO,
        view: Annotated[str, typer.Option(help="lateral, dorsal, ventral, any or auto.")] = AUTO,
        method: Annotated[str, typer.Option(help=f"{', '.join(Method)}.")] = Method.BEST.value,
        mask: Annotated[str, typer.Option(help=f"For overlap: {', '.join(Level)}.")] = Level.ALL.value,
        limit: Annotated[int, typer.Option(help="Hits for each photograph.")] = DEFAULT_LIMIT,
        all_images: Annotated[
            bool, typer.Option("--all-images", help="Do not stop at one hit per gene.")
        ] = False,
        collection: Annotated[str, typer.Option(help="Only this collection.")] = "",
        term: Annotated[str, typer.Option(help="Only genes curated with this term.")] = "",
        genes: Annotated[str, typer.Option(help="Only these genes, separated by commas.")] = "",
        flip: FlipOption = "",
        threshold: Annotated[
            str, typer.Option(help="low takes in fainter stain; high only strong.")
        ] = "normal",
        all_embryos: AllEmbryos = False,
        plane: Plane = None,
        form: FormatOption = Format.TABLE,
    ) -> None:
        given = dict(locals())
        options, corrections = Options.parse(given), parse_corrections(given)
        prepare_database()
        report = Report()
        outcomes = analyse_files(
            list_files(files, report),
            STAGING.active(),
            report,
            all_embryos=all_embryos,
            plane=plane,
            corrections=corrections,
        )

        def rows() -> Iterator[dict[str, Any]]:
            for outcome in outcomes:
                results = similar_images(query=outcome.analysis.query, options=options, viewer=None)
                scope = f"stage {results.stage_filter}, view {results.view_filter}"
                searched = (
                    "" if results.searched is None else f"searched {results.searched:,} images: {scope}."
                )
                say(f"{outcome.file}: {searched} {results.message}".rstrip())
                for rank, hit in enumerate(results.hits, 1):
                    query = {"query": outcome.file, "embryo": outcome.number}
                    yield hit_row(rank, hit) | query | {"stage": stage_cell(hit.image.stage, form)}

        print_rows(rows(), ["query", *HIT_COLUMNS, *["embryo"] * all_embryos], form)
        finish(report)
