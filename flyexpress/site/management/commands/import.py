import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer
from django_typer.management import command

from flyexpress.catalog.reports import no_progress
from flyexpress.catalog.stages import parse_stage_range, parse_view
from flyexpress.catalog.tables import read_files
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.confocal_imports import ConfocalImports
from flyexpress.site.management.console import DryRunOption, finish, progress_bar, say
from flyexpress.site.management.motif_imports import MotifImports

ASK_ABOVE_BYTES = 10**10


class Command(MotifImports, ConfocalImports):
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
    def genes(
        self,
        paths: Annotated[
            list[Path] | None,
            typer.Argument(help="FlyBase's fbgn_annotation_ID table, NCBI's gene_info, or their folder."),
        ] = None,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import the genes' ids, symbols and synonyms. With no path, download the current files."""
        from flyexpress.catalog.importers import genes

        if paths:
            files = read_files(paths, marks=genes.FILE_MARKS)
        else:
            from flyexpress.catalog.importers.public import fetch_gene_tables

            with progress_bar("Downloading") as progress:
                files = fetch_gene_tables(progress)
        prepare_database()
        finish(genes.import_genes(files, dry_run=dry_run), dry_run=dry_run)

    @command()
    def ontology(
        self,
        paths: Annotated[
            list[Path] | None,
            typer.Argument(help="An OBO file, the map from BDGP's terms to it, or their folder."),
        ] = None,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import the anatomy ontology. With no path, download the current files."""
        from flyexpress.catalog.importers import ontology

        if paths:
            files = read_files(paths, marks=ontology.FILE_MARKS)
        else:
            from flyexpress.catalog.importers.public import fetch_ontology

            with progress_bar("Downloading") as progress:
                files = fetch_ontology(progress)
        prepare_database()
        finish(ontology.import_ontology(files, dry_run=dry_run), dry_run=dry_run)

    @command()
    def annotations(
        self,
        path: Annotated[
            Path,
            typer.Argument(
                help="BDGP's insitu_annot table, or one with the columns gene, stage_range and term."
            ),
        ],
        collection: Annotated[
            str, typer.Option(help="By default BDGP for its table, or the file's name.")
        ] = "",
        public: Annotated[bool, typer.Option("--public", help="Let everyone see the collection.")] = False,
        dry_run: DryRunOption = False,
    ) -> None:
        """Import the terms that curators gave to genes in stage ranges."""
        from flyexpress.catalog.importers.annotations import import_annotations

        (name, data), *others = read_files([path], marks=["insitu_annot", "annotations"])
        if others:
            raise InputError(f"{path} holds several tables of annotations. Name one of them")
        prepare_database()
        report = import_annotations(data, name, collection=collection, public=public, dry_run=dry_run)
        finish(report, dry_run=dry_run)

    @command()
    def bdgp(
        self,
        genes: Annotated[
            list[str] | None, typer.Argument(help="By any name. By default, 50 well-known patterning genes.")
        ] = None,
        everything: Annotated[bool, typer.Option("--all", help="Take every gene: about 250 GB.")] = False,
        ranges: Annotated[
            list[str] | None, typer.Option("--range", help="Only this stage range, such as 4-6. Repeatable.")
        ] = None,
        views: Annotated[
            list[str] | None, typer.Option("--view", help="Only lateral, dorsal or ventral. Repeatable.")
        ] = None,
        source: Annotated[
            str, typer.Option("--source", "--mirror", help="A folder or an address in BDGP's layout.")
        ] = "",
        table: Annotated[
            Path | None, typer.Option(help="A table of images in place of the source's.")
        ] = None,
        yes: Annotated[bool, typer.Option("--yes", help="Start a large download without asking.")] = False,
        dry_run: DryRunOption = False,
    ) -> None:
        """Download BDGP's photographs and annotations. Run it again to continue after an interruption."""
        from flyexpress.catalog.downloads import Downloader
        from flyexpress.catalog.importers import bdgp

        if genes and everything:
            raise InputError("give genes or --all, not both")
        selection = bdgp.Selection(
            genes=() if everything else genes or bdgp.STARTER_SET,
            ranges=[parse_stage_range(text) for text in ranges or ()],
            views=[parse_view(text) for text in views or ()],
        )
        prepare_database()
        with Downloader() as downloader, downloader.stopped_by_ctrl_c():
            plan = bdgp.plan_import(bdgp.Source(downloader, source), selection, table=table)
            say(str(plan.size))
            if plan.size.bytes > ASK_ABOVE_BYTES and sys.stdin.isatty() and not (yes or dry_run):
                typer.confirm("Start?", abort=True, err=True)
            with nullcontext(no_progress) if dry_run else progress_bar("Downloading") as progress:
                report = bdgp.carry_out(plan, progress=progress, dry_run=dry_run)
        finish(report, dry_run=dry_run)
