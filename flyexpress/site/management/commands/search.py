from collections.abc import Iterator
from typing import Annotated, Any

import typer

from flyexpress.catalog.reports import Report
from flyexpress.runtime.database import prepare_database
from flyexpress.site.analysis import parse_corrections
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    rounded,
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
from search.queries import AUTO, DEFAULT_LIMIT, Method, Options
from search.services import similar_images
from staging.versions import active_stager

COLUMNS = [
    "query",
    "rank",
    "name",
    "gene",
    "stage",
    "similarity",
    "substage",
    "stage_source",
    "view",
    "id",
    "simulated",
]


class Command(ProductCommand):
    help = "Find the stored patterns nearest to each photograph."

    def handle(
        self,
        files: Files,
        stage: Annotated[str, typer.Option(help="7, 10E, 10E-a, a span such as 9-11, any or auto.")] = AUTO,
        view: Annotated[str, typer.Option(help="lateral, dorsal, ventral, any or auto.")] = AUTO,
        method: Annotated[str, typer.Option(help=f"{' or '.join(Method)}.")] = Method.BEST.value,
        limit: Annotated[int, typer.Option(help="Hits for each photograph.")] = DEFAULT_LIMIT,
        all_images: Annotated[
            bool, typer.Option("--all-images", help="Do not stop at one hit per gene.")
        ] = False,
        flip: FlipOption = "",
        threshold: Annotated[
            str, typer.Option(help="low takes in fainter stain; high only strong.")
        ] = "normal",
        all_embryos: AllEmbryos = False,
        plane: Plane = None,
        form: FormatOption = Format.TABLE,
    ) -> None:
        options = Options.parse(
            {"stage": stage, "view": view, "method": method, "limit": limit, "all_images": all_images}
        )
        corrections = parse_corrections({"flip": flip, "threshold": threshold})
        prepare_database()
        report = Report()
        outcomes = analyse_files(
            list_files(files, report),
            active_stager(),
            report,
            all_embryos=all_embryos,
            plane=plane,
            corrections=corrections,
        )

        def rows() -> Iterator[dict[str, Any]]:
            for outcome in outcomes:
                results = similar_images(query=outcome.analysis.query, options=options, viewer=None)
                scope = f"stage {results.stage_filter}, view {results.view_filter}"
                say(f"{outcome.file}: {results.message or f'searched {results.searched:,} images: {scope}'}")
                for rank, hit in enumerate(results.hits, 1):
                    yield {
                        **{name: getattr(hit.image, name) for name in ("name", *COLUMNS[6:])},
                        "query": outcome.file,
                        "embryo": outcome.number,
                        "rank": rank,
                        "gene": hit.gene and hit.gene.symbol,
                        "stage": stage_cell(hit.image.stage, form),
                        "similarity": rounded(hit.similarity),
                    }

        print_rows(rows(), COLUMNS + ["embryo"] * all_embryos, form)
        finish(report)
