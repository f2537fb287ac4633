from pathlib import Path
from typing import Annotated

import typer

from flyexpress.catalog.reports import Report
from flyexpress.runtime.backup.archive import FORMAT
from flyexpress.runtime.backup.saving import save_backup
from flyexpress.site.management.console import ProductCommand, finish, progress_bar, say


class Command(ProductCommand):
    help = "Write the database, the files and the trained models into one file. The site may keep running."

    def handle(
        self,
        file: Annotated[Path, typer.Argument(help="The backup to write, such as flyexpress.zip.")],
        replace: Annotated[bool, typer.Option("--replace", help="Write over a file of that name.")] = False,
    ) -> None:
        with progress_bar("Backing up (MB)") as progress:
            saved = save_backup(file, replace=replace, progress=progress)
        report = Report()
        report.counts.update({"tables": saved.tables, "files": saved.files})
        for name in saved.missing:
            report.skip(name, "the database names this file, but the store has lost it")
        for name in saved.damaged:
            report.skip(name, "this file has changed in the store, and is backed up as it is")
        say(f"Wrote {file}, in backup format {FORMAT} ({file.stat().st_size / 1e6:,.1f} MB).")
        finish(report)
