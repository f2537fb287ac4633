from pathlib import Path
from typing import Annotated

import typer
from django_typer.management import command, initialize

from flyexpress.catalog.pipeline import refresh_now
from flyexpress.catalog.reports import Report
from flyexpress.errors import InputError
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import ProductCommand, finish, progress_bar, say
from flyexpress.site.management.labels import FullSize, Manifest, Partitions, read_labels
from staging import versions


class Command(ProductCommand):
    help = "Train a model. An interrupted run continues when you start it again."

    @initialize()
    def models(self) -> None:
        """Keeps `staging` a subcommand while it is the only one."""

    @command()
    def staging(
        self,
        manifest: Manifest = None,
        full_size: FullSize = False,
        partitions: Partitions = 30,
        data: Annotated[str, typer.Option(help="What the images are, for the model's card.")] = "",
        credit: Annotated[str, typer.Option(help="Who made and labelled them, for the model's card.")] = "",
        out: Annotated[
            Path | None, typer.Option(help="Write a file in place of a version of this site.")
        ] = None,
        activate: Annotated[
            bool, typer.Option("--activate", help="Use it at once, and restage the images.")
        ] = False,
    ) -> None:
        """Train the pool that gives stages."""
        if out and activate:
            raise InputError("--out writes a file and leaves the site alone, so it cannot go with --activate")
        if out and (out.is_dir() or not out.parent.is_dir()):
            raise InputError(f"{out} cannot be written: name a file in a folder that exists")
        report = Report()
        examples, origin, authors = read_labels(manifest, report)
        for problem in report.problems:
            say(f"Leaving out {problem}")
        with progress_bar("Training") as progress:
            stager = versions.train_pool(
                examples,
                full_size=full_size,
                partitions=partitions,
                data=data or origin,
                credit=credit or authors,
                progress=progress,
            )
        for measure, figure in stager.card["figures"].items():
            say(f"{measure}: {figure}")
        if out:
            stager.save(out)
            say(f"Wrote version {stager.version} to {out}")
        else:
            prepare_database()
            version = versions.add_version(stager)
            if activate:
                versions.activate(version)
                with progress_bar("Restaging") as progress:
                    refresh_now(progress)
            say(f"Version {version} is {'in use' if activate else 'stored. Activate it in admin'}.")
        report.counts["images learned from"] = len(examples)
        finish(report)
