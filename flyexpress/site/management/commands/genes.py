import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from flyexpress.catalog.resolver import Resolution, resolve
from flyexpress.catalog.tables import decode
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import Format, FormatOption, ProductCommand, print_rows, say

COLUMNS = ["query", "fbgn", "symbol", "matched_by", "cg", "name", "outcome"]


class Command(ProductCommand):
    help = "Resolve gene names: a row for each candidate. Exits non-zero if any name is left unsettled."

    def handle(
        self,
        names: Annotated[
            list[str],
            typer.Argument(help="FBgns, CG numbers, symbols, synonyms or full names; - reads one a line."),
        ],
        form: FormatOption = Format.TABLE,
    ) -> None:
        if names == ["-"]:
            lines = decode(sys.stdin.buffer.read(), "the input").splitlines()
            names = [name for line in lines if (name := line.strip())]
        prepare_database()
        resolutions = resolve(names)
        print_rows((row for resolution in resolutions for row in _rows(resolution)), COLUMNS, form)
        for message in dict.fromkeys(filter(None, (resolution.message for resolution in resolutions))):
            say(message)
        if not all(resolution.gene for resolution in resolutions):
            raise SystemExit(1)


def _rows(resolution: Resolution) -> Iterator[dict[str, Any]]:
    shared = {"query": resolution.query, "outcome": resolution.outcome.value}
    if not resolution.matches:
        yield shared
    for match in resolution.matches:
        values = {column: getattr(match.gene, column) or None for column in ("fbgn", "symbol", "cg", "name")}
        yield shared | values | {"matched_by": match.matched_by}
