"""Labelled frames to train and judge a pool on, from a manifest or from the curators."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from flyexpress.catalog.importers.entries import Entry
from flyexpress.catalog.importers.sources import list_path
from flyexpress.catalog.models import Image
from flyexpress.catalog.photographs import Field
from flyexpress.catalog.reports import Report
from flyexpress.catalog.stages import StageRange, View
from flyexpress.catalog.storage import read_frame
from flyexpress.catalog.threads import in_threads
from flyexpress.errors import InputError
from flyexpress.imaging.frames import Flip, Frame, turn
from staging.obstacles import obstacle
from staging.stager import Hint
from staging.training import Example
from staging.versions import labelled_images, load_stager


def manifest_examples(path: Path, report: Report) -> list[Example]:
    """The rows with a stage. The columns `group` and `fold` are used where the manifest has them."""
    entries = list_path(path, report=report)
    staged = [entry for entry in entries if "curated_stage" in entry.values]
    report.counts["rows without a stage"] = len(entries) - len(staged)
    examples = []
    for entry, example in in_threads(_example, staged):
        if isinstance(example, InputError):
            report.skip(entry.where, example)
        else:
            examples.append(example)
    return examples


def _example(entry: Entry) -> Example:
    found = Field.of(entry.read(), entry.plane)
    embryo = next(iter(found.choose(entry.embryo).values()))
    if reason := obstacle(embryo.problem, found.photo.fluorescent):
        raise InputError(reason)
    flip = entry.values.get("curated_flip")
    if flip is None:
        flip = Flip.NONE if embryo.framed else load_stager().assess([embryo.frame], [Hint()])[0].flip
    extra = {name.lower(): text for name, text in entry.values.get("metadata", {}).items()}
    fold = extra.get("fold", "").removesuffix(".0")
    if fold and not fold.isdecimal():
        raise InputError(f'fold "{fold}" is not a whole number')
    return Example(
        frame=turn(embryo.frame, flip),
        stage=entry.values["curated_stage"],
        group=extra.get("group") or (entry.genes[0][0] if entry.genes else entry.name),
        fold=int(fold) if fold else None,
        stage_range=entry.values.get("stage_range"),
        view=entry.values.get("curated_view"),
    )


def curated_examples() -> tuple[list[Example], str]:
    """Every real brightfield embryo with a curated stage, once, and the credit that its images ask for."""
    latest = labelled_images().with_genes().order_by("frame", "-revision").distinct("frame")
    images = sorted(latest, key=lambda image: image.pk)
    examples = [
        Example(
            frame=_upright(image),
            stage=image.curated_stage or 0,
            group=group,
            stage_range=StageRange(image.stage_range) if image.stage_range else None,
            view=View(image.curated_view) if image.curated_view else None,
        )
        for image, group in zip(images, _groups(images), strict=True)
    ]
    credits = sorted({image.credit for image in images} - {""})
    return examples, "; ".join(["Stages from this site's curators and manifests", *credits[:20]])


def _upright(image: Image) -> Frame:
    return turn(read_frame(image.frame.name), Flip(image.flip))


def _groups(images: Sequence[Image]) -> Iterable[str]:
    """One name for all images that are joined by a gene, a photograph or a manifest's `group`."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while parents.setdefault(name, name) != name:
            parents[name] = name = parents[parents[name]]
        return name

    for image in images:
        names = [f"gene {gene.pk}" for gene in image.genes]
        if "group" in image.metadata:
            names.append(f"group {image.collection_id} {image.metadata['group']}")
        for name in names:
            parents[root(name)] = root(f"file {image.file_id}")
    return [root(f"file {image.file_id}") for image in images]
