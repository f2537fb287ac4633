from pathlib import Path
from typing import Annotated

import typer
from django_typer.management import command

from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import DryRunOption, ProductCommand, finish, progress_bar


class ConfocalImports(ProductCommand):
    @command()
    def confocal(
        self,
        paths: Annotated[
            list[Path],
            typer.Argument(
                metavar="PATH…", help="TIFFs, FlyEx tables, tables of nuclei or profiles, folders or zips."
            ),
        ],
        collection: Annotated[
            str, typer.Option(help="By default, the name of the file, or of the folder.")
        ] = "",
        public: Annotated[bool, typer.Option("--public", help="Let everyone see the collection.")] = False,
        channels: Annotated[
            str, typer.Option(help="Their genes in order, such as DAPI,eve,hb. A - leaves one out.")
        ] = "",
        eve: Annotated[str, typer.Option(help="The channel that gives the age, by name or number.")] = "",
        genotype: Annotated[str, typer.Option(help="By default the file's, or wild type.")] = "",
        assay: Annotated[str, typer.Option(help="By default, immunofluorescence.")] = "",
        credit: Annotated[str, typer.Option(help="Who made the embryos, for their pages.")] = "",
        simulated: Annotated[bool, typer.Option("--simulated", help="Mark them as simulated.")] = False,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import confocal embryos and give them an age. Returns when their channels are searchable."""
        from staging.cycle14.importer import import_path
        from staging.cycle14.options import Options

        given = {"channels": channels, "eve": eve, "genotype": genotype, "assay": assay, "credit": credit}
        options = Options.parse({**given, "simulated": simulated})
        prepare_database()
        with progress_bar("Importing") as progress:
            report = import_path(
                paths, options, collection=collection, public=public, dry_run=dry_run, progress=progress
            )
        finish(report, dry_run=dry_run)
