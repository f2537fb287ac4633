from typing import Annotated

import typer
from django.db import transaction

from clustering import exports
from clustering.models import Run
from clustering.parameters import HELP
from clustering.runs import new_repeat, new_run, run_now, start
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_broker, prepare_database
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    progress_bar,
    say,
)

SUMMARY_COLUMNS = ["id", "kind", "stages", "number", "size", "genes"]
NAMED_GENES = 8


class Command(ProductCommand):
    help = (
        "Cluster genes by their patterns, in each stage range and through time, and store the run. "
        "A table has a row for each cluster; CSV and JSON have one for each gene."
    )

    def handle(
        self,
        stage: Annotated[list[str] | None, typer.Option("--stage", "--stages", help=HELP["stages"])] = None,
        collection: Annotated[list[str] | None, typer.Option(help=HELP["collections"])] = None,
        profile: Annotated[str, typer.Option(help=HELP["profile"])] = "",
        source: Annotated[str, typer.Option(help=HELP["source"])] = "",
        k: Annotated[int | None, typer.Option("--k", "-k", help=HELP["k"])] = None,
        least_genes: Annotated[int | None, typer.Option(help=HELP["least_genes"])] = None,
        least_ranges: Annotated[int | None, typer.Option(help=HELP["least_ranges"])] = None,
        gaps: Annotated[int | None, typer.Option(help=HELP["gaps"])] = None,
        view: Annotated[str, typer.Option(help=HELP["view"])] = "",
        genotype: Annotated[str, typer.Option(help=HELP["genotype"])] = "",
        assay: Annotated[str, typer.Option(help=HELP["assay"])] = "",
        name: Annotated[str, typer.Option(help=HELP["name"])] = "",
        repeat: Annotated[int | None, typer.Option(metavar="RUN", help="Repeat a stored run.")] = None,
        show: Annotated[int | None, typer.Option(metavar="RUN", help="Only print a stored run.")] = None,
        background: Annotated[
            bool, typer.Option("--background", help="Leave the run to the worker of `flyexpress serve`.")
        ] = False,
        form: FormatOption = Format.TABLE,
    ) -> None:
        given = {
            **{"stages": stage, "collections": collection, "profile": profile, "source": source, "k": k},
            **{"least_genes": least_genes, "least_ranges": least_ranges, "gaps": gaps},
            **{"view": view, "genotype": genotype, "assay": assay, "name": name},
        }
        asked = any(value not in (None, "", []) for value in given.values())
        if sum([asked, repeat is not None, show is not None]) > 1 or (background and show is not None):
            raise InputError("a stored run keeps its parameters, so give --repeat or --show without others")
        prepare_database()
        if show is not None:
            _print(_stored(show), form)
            return
        if background:
            prepare_broker()
        with transaction.atomic():  # a run that fails here, or is interrupted, leaves nothing behind
            run = new_run(given, user=None) if repeat is None else new_repeat(_stored(repeat), user=None)
            if background:
                say(f"{start(run)} waits for the worker. Its page is {run.get_absolute_url()}")
                return
            with progress_bar("Clustering") as progress:
                report = run_now(run, progress)
        _print(run, form)
        finish(report)
        say(f"{run} is stored. Its page is {run.get_absolute_url()}")


def _stored(pk: int) -> Run:
    if run := Run.objects.filter(pk=pk).first():
        return run
    latest = ", ".join(str(pk) for pk in Run.objects.values_list("pk", flat=True)[:10])
    raise InputError(f"there is no run {pk}. The latest are: {latest or 'none'}")


def _print(run: Run, form: Format) -> None:
    if not run.finished:
        raise InputError(f"run {run.pk} has no results: its state is {run.state}")
    if run.simulated:
        say("Note: this run is made of simulated images, wholly or in part.")
    if form is not Format.TABLE:
        print_rows(exports.run_rows(run), exports.COLUMNS, form)
        return
    clusters = list(run.clusters.defer("patterns"))
    names = exports.first_genes(clusters, NAMED_GENES)
    rows = (
        {
            **{
                "id": one.pk,
                "kind": one.kind,
                "stages": one.stages,
                "number": one.number,
                "size": one.size,
            },
            "genes": " ".join(names[one.pk]) + " …" * (one.size > NAMED_GENES),
        }
        for one in clusters
    )
    print_rows(rows, SUMMARY_COLUMNS, form)
    say("Other commands take a cluster's id with --cluster. Its number is only the one in its title.")
