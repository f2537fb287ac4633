import csv
from dataclasses import replace

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command

from flyexpress.catalog import exports
from flyexpress.catalog.corrections import correct_image, current_value
from flyexpress.catalog.importers.images import import_path
from flyexpress.catalog.importers.manifests import VALUES
from flyexpress.catalog.models import Image
from tests.embryos import add_images, simulated

pytestmark = pytest.mark.django_db


def described(collection):
    fields = [
        "name",
        "embryo",
        "plane",
        "metadata",
        "genes",
        "terms",
        "stage",
        "flip",
        *(field for field, _ in VALUES.values()),
    ]
    return [
        {name: current_value(image, name) for name in fields}
        | {"file": image.file.sha256, "masks": image.pattern.masks}
        for image in Image.objects.filter(collection__name=collection).order_by("name")
    ]


def test_a_zip_imports_again_without_loss(tmp_path, curator):
    first, *_ = add_images(simulated()[:2], probe="=1+1", metadata={"Slide, no.": "'-3"}, simulated=True)
    add_images([replace(simulated()[40], gene="", terms=())], curated_stage=None, curated_view=None)
    edit = {
        "genes": [["nan", ""], ["sim-stripes-1", ""]],
        "curated_flip": "dv",
        "threshold": "high",
        "reviewed": True,
        "accepted_terms": ["yolk"],
        "link": "https://example.org/a?b=c",
        "genotype": 'w; "Kr"/+',
    }
    correct_image(first.pk, edit, user=curator, revision=None)
    (tmp_path / "copy.zip").write_bytes(b"".join(exports.zip_pieces(Image.objects.all())))
    assert import_path(tmp_path / "copy.zip").problems == []
    assert len(described("copy")) == 3
    assert described("copy") == described("lab")


def test_a_table_tells_curated_from_predicted_and_keeps_text_as_text():
    add_images([replace(simulated()[0], gene="=cmd()")])
    add_images(simulated()[1:2], curated_stage=None)
    rows = list(csv.DictReader(exports.table_lines(Image.objects.all())))
    assert [(row["gene"], row["stage_source"]) for row in rows] == [
        ("'=cmd()", "curated"),
        ("sim-stripes-1", "predicted"),
    ]


def test_an_export_that_fails_names_the_image_and_leaves_no_file(tmp_path, capsys):
    (image,) = add_images(simulated()[:1])
    default_storage.delete(image.file.content.name)
    (tmp_path / "out").mkdir()
    with pytest.raises(SystemExit):
        call_command("export", str(tmp_path / "out/all.zip"))
    assert f"lost the original of {image}" in capsys.readouterr().err
    assert not list((tmp_path / "out").iterdir())
