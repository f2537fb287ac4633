"""What the commands share: errors, progress bars, reports and rows."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, Any

import typer
from django.core.management import CommandError
from django.db import OperationalError
from django_typer.management import TyperCommand
from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from flyexpress.catalog.reports import Progress, Report
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.catalog.stages import stage_name
from flyexpress.errors import InputError

MOST_NOTES = 20  # every skipped row is printed, but only this many remarks
MOST_FOLDED = 200  # rows; fitting a longer table to the terminal takes seconds


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Check and report, but store nothing.")]


class ProductCommand(TyperCommand):
    """A command whose user sees a sentence, not a traceback, for bad input."""

    requires_system_checks: list[str] = []  # they would import every page
    suppressed_base_arguments = {
        *("verbosity", "version", "settings", "pythonpath", "traceback", "show_locals", "hide_locals"),
        *("no_color", "force_color", "skip_checks"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (InputError, CommandError, OSError) as error:
            say(f"Error: {error}")
        except OperationalError as error:
            say(f"Error: the database did not answer: {error}")
        raise SystemExit(1)


def say(message: str) -> None:
    print("\n".join(map(_harmless, message.split("\n"))), file=sys.stderr)


def _harmless(text: str) -> str:
    """With no character that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    columns = [*bars.Progress.get_default_columns(), bars.MofNCompleteColumn()]
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def finish(report: Report, *, dry_run: bool = False) -> None:
    """Print a report, and exit non-zero if anything was skipped."""
    for note in report.notes[:MOST_NOTES]:
        say(f"Note: {note}")
    if len(report.notes) > MOST_NOTES:
        say(f"… and {len(report.notes) - MOST_NOTES:,} more notes.")
    for problem in report.problems:
        say(f"Skipped: {problem}")
    if dry_run:
        say("Dry run, so nothing was stored. A real run would give:")
    for name, count in (+report.counts).items():
        say(f"{count:>9,} {name}")
    if report.problems:
        raise SystemExit(1)


def stage_cell(stage: int | None, form: Format) -> int | str | None:
    """Programs get a number in JSON, as over REST. People get `1-3` for the pooled stage."""
    return stage if stage is None or form is Format.JSON else stage_name(stage)


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def print_rows(rows: Iterable[dict[str, Any]], columns: Sequence[str], form: Format) -> None:
    cells = [[row.get(column) for column in columns] for row in rows]
    if form is Format.JSON:
        print(
            json.dumps([dict(zip(columns, row, strict=True)) for row in cells], indent=2, ensure_ascii=False)
        )
    elif form is Format.CSV:
        sys.stdout.writelines(csv_lines(columns, cells))
    else:
        _print_table(
            columns, [["" if cell is None else _harmless(str(cell)) for cell in row] for row in cells]
        )


def _print_table(columns: Sequence[str], rows: list[list[str]]) -> None:
    if sys.stdout.isatty() and len(rows) <= MOST_FOLDED:
        table = Table(*(Column(name, overflow="fold") for name in columns), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(Text, row))
        Console().print(table)
        return
    widths = [max(map(len, column)) for column in zip(columns, *rows, strict=True)]
    for line in (columns, *rows):
        print("  ".join(map(str.ljust, line, widths)).rstrip())
