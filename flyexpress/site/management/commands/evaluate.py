from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from django_typer.management import command

from flyexpress.anatomy import versions as anatomy
from flyexpress.catalog.reports import Report
from flyexpress.imaging.frames import FRAME_SIZE, SMALL_SIZE
from flyexpress.site.management.ages import CurveOption, CycleMinutes, Eve, Timed, timed_embryos
from flyexpress.site.management.console import (
    Format,
    FormatOption,
    ProductCommand,
    finish,
    print_rows,
    progress_bar,
    say,
)
from flyexpress.site.management.labels import FullSize, Manifest, Partitions, check_writable, read_labels
from staging import versions as staging

COLUMNS = ["section", "measure", "value"]


class Command(ProductCommand):
    help = "Measure a model by fold: trained on the other folds, and judged on images that it never saw."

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

        check_writable(picture)
        report = Report()
        examples = staging.to_examples(read_labels(manifest, staging.curated_labels, report).images)
        with progress_bar("Training by fold") as progress:
            size = FRAME_SIZE if full_size else SMALL_SIZE
            measured = evaluate(
                examples, size=size, partitions=partitions, folds=fold or None, progress=progress
            )
        print_rows(measured.rows(), COLUMNS, form)
        picture.write_bytes(measured.confusion_png())
        say(f"The confusion matrix is in {picture}")
        finish(report)

    @command()
    def anatomy(self, manifest: Manifest = None, form: FormatOption = Format.TABLE) -> None:
        """Predicted terms, our way and the paper's."""
        from flyexpress.anatomy.evaluation import evaluate

        _on_terms(evaluate, manifest, form)

    @command()
    def search(self, manifest: Manifest = None, form: FormatOption = Format.TABLE) -> None:
        """Every search method's nDCG@10."""
        from search.evaluation import evaluate

        _on_terms(evaluate, manifest, form)

    @command()
    def age(
        self,
        tables: Timed = None,
        eve: Eve = "",
        curve: CurveOption = None,
        cycle_minutes: CycleMinutes = None,
        form: FormatOption = Format.TABLE,
    ) -> None:
        """Ages from eve, our way and the paper's: errors, also under distortions, coverage and refusals."""
        from staging.cycle14.evaluation import evaluate
        from staging.cycle14.training import example_of

        report = Report()
        examples = [example_of(embryo, eve) for embryo in timed_embryos(tables, curve, eve, report)[0]]
        with progress_bar("Training by fold") as progress:
            measured = evaluate(examples, cycle_minutes=cycle_minutes, progress=progress)
        print_rows(measured.rows(), [*COLUMNS, "paper"], form)
        finish(report)


def _on_terms(evaluate: Callable[..., Any], manifest: Path | None, form: Format) -> None:
    report = Report()
    examples = anatomy.to_examples(read_labels(manifest, anatomy.curated_labels, report).images)
    with progress_bar("Training by fold") as progress:
        measured = evaluate(examples, progress=progress)
    print_rows(measured.rows(), COLUMNS, form)
    finish(report)
