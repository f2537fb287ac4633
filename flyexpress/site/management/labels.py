"""What `train` and `evaluate` share: where the labelled frames come from."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flyexpress.catalog.reports import Report
from flyexpress.runtime.database import prepare_database
from staging.versions import CURATORS_DATA

if TYPE_CHECKING:
    from staging.training import Example

Manifest = Annotated[
    Path | None,
    typer.Argument(help="A manifest with a stage column. Without one, the curated stages of this site."),
]
FullSize = Annotated[bool, typer.Option("--full-size", help="Learn at 320×128 in place of 80×32.")]
Partitions = Annotated[
    int, typer.Option(min=1, max=30, help="For each ratio: 30 gives 1,050 models, 3 gives 105.")
]


def read_labels(manifest: Path | None, report: Report) -> tuple[list["Example"], str, str]:
    """The examples, with the words on their origin and their credit for a model's card."""
    from staging.examples import curated_examples, manifest_examples

    if manifest:
        return manifest_examples(manifest, report), manifest.name, f"The authors of {manifest.name}"
    prepare_database()
    examples, credit = curated_examples()
    return examples, CURATORS_DATA, credit
