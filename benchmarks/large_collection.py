"""Build a large collection from perturbed real patterns, inserted in random order.

    FLYEXPRESS_HOME=/some/empty/folder python -m benchmarks.large_collection DATA [COUNT]

The real frames and reference data are imported as usual. Each further row is a copy of a real image
under another gene, with its masks shifted and noise on its vectors, and is marked as simulated.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.product import setup

setup()

from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Model

from flyexpress.anatomy.models import TermPrediction
from flyexpress.catalog.importers.images import import_path
from flyexpress.catalog.models import Annotation, File, Image
from flyexpress.catalog.pipeline import images_changed
from search.bits import bit_text, weave
from search.models import MASK_BITS, Pattern, Profile
from staging.models import Prediction

NOISE = 0.03


def _copy(model: type[Model], key: str, **columns: str) -> None:
    """One row for each row of `plan`, taken from its source image's, but for `columns`."""
    names = [str(field.column) for field in model._meta.concrete_fields]
    values = ", ".join(columns.get(name, f'old."{name}"') for name in names)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({', '.join(map(connection.ops.quote_name, names))}) "
            f"SELECT {values} FROM plan JOIN {model._meta.db_table} old ON old.{key} ORDER BY plan.id"
        )


def _noisy(column: str, size: int) -> str:
    noise = f"subvector(noise.vector, 1, {size})"
    return f"l2_normalize(old.{column} + (SELECT {noise} FROM noise WHERE noise.id = plan.noise))"


def _fill(table: str, columns: str, rows: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE {table} ({columns})")
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


@transaction.atomic
def multiply(count: int) -> None:
    random = np.random.default_rng(0)
    real = np.array(Image.objects.values_list("pk", "file"))
    labels = sorted(set(Annotation.objects.values_list("label", flat=True)))
    first = int(real.max()) + 1
    extra = count - len(real)
    sources = real[random.integers(len(real), size=extra)]
    shifts = 80 * random.integers(-1, 2, extra) + random.integers(-3, 4, extra)
    plan = [
        np.arange(extra) + first,
        *sources.T,
        random.choice(labels, extra),
        shifts,
        random.integers(4096, size=extra),
    ]
    _fill("plan", "id int, image int, file int, label int, shift int, noise int", np.transpose(plan).tolist())
    noise = random.normal(0, NOISE, (4096, 160)).round(4).tolist()
    _fill("noise", "id int PRIMARY KEY, vector halfvec", enumerate(map(str, noise)))

    _copy(File, "id = plan.file", id="plan.id", sha256="md5(plan.id::text)")
    _copy(
        Image,
        "id = plan.image",
        id="plan.id",
        file_id="plan.id",
        name="'copy' || plan.id || '.bmp'",
        simulated="true",
    )
    for model in (Prediction, TermPrediction, Profile):
        _copy(model, "image_id = plan.image", image_id="plan.id")
    vectors = {
        name: _noisy(name, size) for name, size in (("description", 128), ("eigen", 64), ("wavelet", 160))
    }
    masks = "(old.masks >> plan.shift)"
    turns = (
        bit_text(weave(np.arange(3)[:, None, None] == np.full((3, 32, 80), level))) for level in range(3)
    )
    woven = " | ".join(
        f"(substring({masks}, {level * MASK_BITS + 1}, {MASK_BITS}) & B'{turn}')"
        for level, turn in enumerate(turns)
    )
    _copy(Pattern, "image_id = plan.image", image_id="plan.id", masks=masks, woven=woven, **vectors)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Image.labels.through._meta.db_table} (image_id, genelabel_id) "
            "SELECT id, label FROM plan"
        )
        for table in (File._meta.db_table, Image._meta.db_table):
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, first + extra])
    images_changed.send(Image, spans={image.span for image in Image.objects.filter(pk__lt=first)})


def main(data: Path, count: int) -> None:
    if Image.objects.exists():
        sys.exit("FLYEXPRESS_HOME holds images already. Name an empty folder.")
    call_command("import", "genes", *map(str, sorted(data.glob("genes/*"))))
    call_command("import", "ontology", *map(str, sorted(data.glob("ontology/*"))))
    call_command("import", "annotations", str(data / "bdgp/insitu_annot.csv.gz"))
    for name in ("staged", "colour", "raw"):
        import_path(data / f"embryos/{name}.csv", public=True)
    if count > Image.objects.count():
        multiply(count)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    print(f"{Image.objects.count():,} images")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 140_000)
