from pathlib import Path
from typing import Annotated

import typer

from flyexpress.catalog.reports import Report
from flyexpress.runtime.backup.archive import FORMAT, Contents
from flyexpress.runtime.backup.restoring import check_backup, restore_backup
from flyexpress.site.management.console import ProductCommand, finish, progress_bar, say


class Command(ProductCommand):
    help = "Fill this site's database and file store from a backup. The site must be stopped."

    def handle(
        self,
        file: Annotated[Path, typer.Argument(help="What flyexpress backup wrote.")],
        replace: Annotated[
            bool, typer.Option("--replace", help="Lose the data that is here, and put the backup's in.")
        ] = False,
        check: Annotated[
            bool, typer.Option("--check", help="Only read the backup and compare its checksums.")
        ] = False,
    ) -> None:
        if check:
            with progress_bar("Checking (MB)") as progress:
                contents = check_backup(file, progress=progress)
            say(f"{file} is whole: {_describe(contents)}.")
            return
        with progress_bar("Checking, then restoring (MB)") as progress:
            restored = restore_backup(file, replace=replace, progress=progress)
        report = Report()
        tables = len(restored.contents.tables) - len(restored.foreign)
        report.counts.update({"tables": tables, "files": restored.files})
        for name in restored.foreign:
            report.note(name, "left out, as it is no table of FlyExpress")
        say(f"Restored {_describe(restored.contents)}.")
        finish(report)


def _describe(contents: Contents) -> str:
    return f"the backup of {contents.created}, by release {contents.release} in format {FORMAT}"
