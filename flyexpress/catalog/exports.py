"""A selection of images as a table, or as a zip that imports again."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Func, TextField
from django.http import StreamingHttpResponse

from flyexpress.catalog import storage, terms
from flyexpress.catalog.bulk import any_of
from flyexpress.catalog.importers.manifests import VALUES
from flyexpress.catalog.models import Collection, GeneLabel, Image
from flyexpress.catalog.models.images import ImageQuerySet
from flyexpress.catalog.spreadsheets import csv_lines
from flyexpress.catalog.stages import stage_name
from flyexpress.catalog.threads import batches
from flyexpress.errors import InputError

CHUNK = 2000
TABLE_COLUMNS = [
    *("id", "name", "embryo", "plane", "collection", "gene", "fbgn", "stage", "stage_source", "fine_stage"),
    *(
        "stage_score",
        "stage_range",
        "view",
        "view_source",
        "flip",
        "flip_source",
        "genotype",
        "assay",
        "probe",
    ),
    *("terms", "source", "link", "credit", "simulated"),
]
MANIFEST_COLUMNS = ["image", "embryo", "plane", "gene", "fbgn", *VALUES, "terms"]


def _with_terms(images: ImageQuerySet) -> Iterator[tuple[Image, dict[GeneLabel, list[str]]]]:
    """Each image, with the curated terms of each of its gene names."""
    collections = Collection.objects.in_bulk()
    known: dict[int, GeneLabel] = {}  # each is read once: prefetching would build one for every image
    for batch in batches(images.prefetch_related(None).order_by("pk").iterator(CHUNK), CHUNK):
        links = Image.labels.through.objects.filter(image__in=any_of((one.pk for one in batch), "bigint"))
        labels = defaultdict(list)
        for image_id, label_id in links.order_by("genelabel").values_list("image", "genelabel"):
            labels[image_id].append(label_id)
        known |= GeneLabel.objects.select_related("gene").in_bulk(
            set().union(*labels.values()) - known.keys()
        )
        pairs: dict[Collection, set[tuple[int, str]]] = defaultdict(set)
        ranges = [image.term_range for image in batch]
        for image, name in zip(batch, ranges, strict=True):
            image.collection = collections.get(image.collection_id) or image.collection
            pairs[image.collection].update((pk, name) for pk in labels[image.pk])
        found = {one: terms.curated_terms(wanted, collection=one) for one, wanted in pairs.items()}
        for image, name in zip(batch, ranges, strict=True):
            yield (
                image,
                {known[pk]: found[image.collection][pk, name] for pk in labels[image.pk] if pk in known},
            )


def table_lines(images: ImageQuerySet) -> Iterator[str]:
    """One row an image, with the values in force and whether each is curated or predicted."""

    def cells(image: Image, labelled: dict[GeneLabel, list[str]]) -> list[Any]:
        special = {
            "gene": "|".join(dict.fromkeys(str(label.gene or label) for label in labelled)),
            "fbgn": "|".join(dict.fromkeys(one.gene.fbgn for one in labelled if one.gene and one.gene.fbgn)),
            "collection": image.collection.name,
            "stage": image.stage and stage_name(image.stage),
            "stage_score": image.stage_score and round(image.stage_score, 3),
            "terms": "|".join(sorted({name for names in labelled.values() for name in names})),
        }
        return [special[name] if name in special else getattr(image, name) for name in TABLE_COLUMNS]

    return csv_lines(TABLE_COLUMNS, (cells(*pair) for pair in _with_terms(images)))


def _path(image: Image) -> str:
    return f"images/{image.file.sha256[:16]}/{image.name.lstrip('.')}"


def _manifest_lines(images: ImageQuerySet) -> Iterator[str]:
    """One row for each image and gene, with curated values only: the rest is derived again on import."""
    keys = images.order_by().annotate(
        key=Func("metadata", function="jsonb_object_keys", output_field=TextField())
    )
    columns = MANIFEST_COLUMNS + sorted(set(keys.values_list("key", flat=True).distinct()) - {"terms"})

    def rows() -> Iterator[list[Any]]:
        for image, labelled in _with_terms(images.select_related("file")):
            cells = image.metadata | {column: getattr(image, field) for column, (field, _) in VALUES.items()}
            cells |= {name: "|".join(cells[name]) for name in ("accepted_terms", "rejected_terms")}
            cells |= {"image": _path(image), "embryo": image.embryo, "plane": image.plane}
            if not labelled:
                yield [cells.get(column) for column in columns]
            for label, names in labelled.items():
                chosen = label.gene.fbgn if label.gene and label.status == GeneLabel.Status.CURATED else ""
                row = cells | {"gene": label.text, "fbgn": chosen or label.identifier}
                row |= {"terms": "|".join(names)} if names else {}
                yield [row.get(column) for column in columns]

    return csv_lines(columns, rows())


class _Pipe(io.RawIOBase):
    """Lets a zip be sent while it is written."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def zip_pieces(images: ImageQuerySet) -> Iterator[bytes]:
    """Refuses at once, before anything is sent, a selection that would not import again whole."""
    if images.exclude(measurements="").exists():
        raise InputError(
            "some of these images are channels of confocal embryos, which a manifest cannot bring back. "
            "Leave them out, and download their files or tables from the embryos' pages"
        )
    twins = (
        images.prefetch_related(None)
        .order_by()
        .values("file", "embryo", "plane")
        .annotate(copies=Count("pk"))
    )
    if twins.filter(copies__gt=1).exists():
        raise InputError(
            "some of these embryos are in two collections, and would merge. Export one at a time"
        )
    return _zip_pieces(images)


def _zip_pieces(images: ImageQuerySet) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        archive.writestr("manifest.csv", "".join(_manifest_lines(images)), zipfile.ZIP_DEFLATED)
        written = set()
        for image in images.prefetch_related(None).select_related("file").order_by("pk").iterator(CHUNK):
            if (path := _path(image)) not in written:
                written.add(path)
                try:
                    archive.writestr(path, storage.read(image.file.content.name))
                except FileNotFoundError:
                    raise InputError(f"the store has lost the original of {image}. Import it again") from None
                yield pipe.drain()
    yield pipe.drain()


def _download(pieces: Iterator[Any], name: str, content_type: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        pieces, content_type, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


def table_response(images: ImageQuerySet) -> StreamingHttpResponse:
    chunks = ("".join(lines) for lines in batches(table_lines(images), CHUNK))
    return _download(chunks, "images.csv", "text/csv; charset=utf-8")


def zip_response(images: ImageQuerySet) -> StreamingHttpResponse:
    return _download(zip_pieces(images), "images.zip", "application/zip")
