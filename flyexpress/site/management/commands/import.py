from pathlib import Path
from typing import Annotated

import typer
from django_typer.management import command

from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import DryRunOption, ProductCommand, finish, progress_bar


class Command(ProductCommand):
    help = "Add images and reference data. Running an import again changes nothing."

    @command()
    def images(
        self,
        path: Annotated[Path, typer.Argument(help="A folder, an image, a manifest table or a zip.")],
        collection: Annotated[str, typer.Option(help="By default, the name of the folder or manifest.")] = "",
        public: Annotated[bool, typer.Option("--public", help="Let everyone see the collection.")] = False,
        all_embryos: Annotated[
            bool, typer.Option("--all-embryos", help="Take every whole embryo, not only the central one.")
        ] = False,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import photographs or standardized frames. Returns when they are searchable."""
        from flyexpress.catalog.importers.images import import_path

        prepare_database()
        with progress_bar("Importing") as progress:
            report = import_path(
                path,
                collection=collection,
                public=public,
                all_embryos=all_embryos,
                dry_run=dry_run,
                progress=progress,
            )
        finish(report, dry_run=dry_run)

    @command()
    def genes(self) -> None:
        """Import genes."""
