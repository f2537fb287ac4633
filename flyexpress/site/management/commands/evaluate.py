from pathlib import Path
from typing import Annotated

import typer
from django_typer.management import command, initialize

from flyexpress.catalog.reports import Report
from flyexpress.errors import InputError
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    progress_bar,
    say,
)
from flyexpress.site.management.labels import FullSize, Manifest, Partitions, read_labels


class Command(ProductCommand):
    help = "Measure a model by fold: trained on the other folds, and judged on images that it never saw."

    @initialize()
    def models(self) -> None:
        """Keeps `staging` a subcommand while it is the only one."""

    @command()
    def staging(
        self,
        manifest: Manifest = None,
        full_size: FullSize = False,
        partitions: Partitions = 3,
        fold: Annotated[list[int] | None, typer.Option(help="Judge only this fold. May be repeated.")] = None,
        picture: Annotated[Path, typer.Option(help="Where to draw the confusion matrix.")] = Path(
            "confusion.png"
        ),
        form: FormatOption = Format.TABLE,
    ) -> None:
        """Accuracy by stage, algorithm and training ratio, with flips, calibration and confusions."""
        from staging.evaluation import evaluate

        if picture.is_dir() or not picture.parent.is_dir():
            raise InputError(f"{picture} cannot be written: name a file in a folder that exists")
        report = Report()
        examples, _, _ = read_labels(manifest, report)
        with progress_bar("Training by fold") as progress:
            size = FRAME_SIZE if full_size else SMALL_SIZE
            measured = evaluate(
                examples, size=size, partitions=partitions, folds=fold or None, progress=progress
            )
        print_rows(measured.rows(), ["section", "measure", "value"], form)
        picture.write_bytes(measured.confusion_png())
        say(f"The confusion matrix is in {picture}")
        finish(report)
