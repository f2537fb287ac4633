"""What `train` and `evaluate` share: where the labelled frames come from."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from flyexpress.catalog.examples import Labelled, Labels
from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.sources import list_path
from flyexpress.catalog.photographs import Field
from flyexpress.catalog.reports import Report
from flyexpress.catalog.threads import in_threads
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip, turn
from flyexpress.runtime.database import prepare_database
from flyexpress.site.management.console import say
from staging.obstacles import obstacle
from staging.versions import STAGING

Manifest = Annotated[
    Path | None,
    typer.Argument(help="A manifest of labelled images. Without one, this site's curated images."),
]
FullSize = Annotated[bool, typer.Option("--full-size", help="Learn at 320×128 in place of 80×32.")]
Partitions = Annotated[
    int, typer.Option(min=1, max=30, help="For each ratio: 30 gives 1,050 models, 3 gives 105.")
]


def check_writable(path: Path) -> None:
    """Called before minutes of work, not after them."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: name a file in a folder that exists")


def read_labels(manifest: Path | None, curated: Callable[[], Labels], report: Report) -> Labels:
    if manifest:
        return manifest_labels(manifest, report)
    prepare_database()
    return curated()


def manifest_labels(manifest: Path, report: Report) -> Labels:
    """The columns `group` and `fold` are used where the manifest has them."""
    images = []
    for entry, image in in_threads(_labelled, list_path(manifest, report=report)):
        if isinstance(image, InputError):
            report.skip(entry.where, image)
        else:
            images.append(image)
    if report.problems:
        say(f"Leaving out {len(report.problems):,} rows, which are listed at the end.")
    return Labels(images, manifest.name, f"The authors of {manifest.name}")


def _labelled(entry: Entry) -> Labelled:
    found = Field.of(entry.read(), entry.plane)
    embryo = next(iter(found.choose(entry.embryo).values()))
    if reason := obstacle(embryo.problem, found.photo.fluorescent):
        raise InputError(reason)
    flip = entry.values.get("curated_flip")
    if flip is None:
        flip = Flip.NONE if embryo.framed else STAGING.shipped.assess([embryo.frame])[0].flip
    extra = {name.lower(): text for name, text in entry.values.get("metadata", {}).items()}
    fold = extra.get("fold", "").removesuffix(".0")
    if fold and not fold.isdecimal():
        raise InputError(f'fold "{fold}" is not a whole number')
    gene = entry.genes[0][0] if entry.genes else ""
    return Labelled(
        frame=turn(embryo.frame, flip),
        group=extra.get("group") or gene or entry.name,
        gene=gene,
        stage=entry.values.get("curated_stage"),
        stage_range=entry.values.get("stage_range"),
        view=entry.values.get("curated_view"),
        terms=entry.terms,
        fold=int(fold) if fold else None,
    )
