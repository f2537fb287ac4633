"""Uploads that expand without bound, or that point outside themselves."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image as Pillow

from flyexpress.catalog.batches import submit_batch
from flyexpress.catalog.importers.sources import zip_members
from flyexpress.catalog.models import Image
from flyexpress.errors import InputError
from flyexpress.imaging.containers import read_pages
from tests.bombs import BOMBS, tiff, zipped
from tests.catalog.servers import serving
from tests.embryos import encoded, simulated


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_each_bomb_is_refused_by_its_cause_under_a_cap_of_memory_and_time():
    command = [sys.executable, "-m", "tests.bombs"]
    printed = subprocess.run(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True
    ).stdout
    said = {outcome["name"]: outcome["said"] for outcome in map(json.loads, printed.splitlines())}
    for name, (_, words) in BOMBS.items():
        assert said[name] is None if words is None else words in said[name].removeprefix(name), said[name]


@pytest.mark.parametrize(
    ("shape", "options", "planes"),
    [
        ((40, 50, 3), {"tile": (1024, 1024), "compression": "jpeg"}, 1),
        ((3, 40, 50), {"photometric": "rgb", "planarconfig": "separate", "compression": "zstd"}, 1),
        ((90, 40, 50, 3), {"ome": True, "metadata": {"axes": "ZYXS"}, "bigtiff": True}, 90),
        ((64, 4, 40, 50), {"ome": True, "metadata": {"axes": "ZCYX"}, "rowsperstrip": 1}, 256),
    ],
)
def test_the_guards_pass_what_microscopes_write(shape, options, planes):
    tifffile.imwrite(file := io.BytesIO(), np.zeros(shape, np.uint8), **options)
    assert len(read_pages(file.getvalue())) == planes


def test_the_guards_pass_a_progressive_jpeg_and_broken_ome_metadata():
    Pillow.new("CMYK", (64, 64)).save(file := io.BytesIO(), "JPEG", progressive=True)
    for data in (file.getvalue(), tiff(description='<?xml version="1.0"?><OME>a & b</OME>')):
        assert read_pages(data)[0].size == (64, 64)


@pytest.mark.parametrize("name", ["../a.png", "lab/../../a.png", "..\\a.png", "/tmp/a.png"])
def test_a_zip_whose_member_lies_outside_it_is_refused(name):
    with pytest.raises(InputError, match="lies outside its folder"):
        zip_members(io.BytesIO(zipped({"b.png": "", name: ""})), "a.zip")


@pytest.mark.parametrize("packed", [False, True], ids=["loose", "zip"])
def test_an_uploaded_manifest_reaches_neither_the_network_nor_the_disk(
    curator, packed, tmp_path, monkeypatch, django_capture_on_commit_callbacks
):
    sent, other = (encoded(embryo.frame) for embryo in simulated()[:2])
    (tmp_path / "local.png").write_bytes(other)
    monkeypatch.chdir(tmp_path)
    with serving(monkeypatch) as web:
        web.files["/remote.png"] = other
        url, local = f"{web.url}/remote.png", tmp_path / "local.png"
        rows = [
            f"sent.png,{url}",
            f"{url},{url}",
            f"file://{local}",
            local,
            f"{'../' * 20}{local}",
            local.name,
        ]
        files = {"m.csv": "\n".join(map(str, ["image,link", *rows])).encode(), "sent.png": sent}
        files = {"all.zip": zipped(files)} if packed else files
        with django_capture_on_commit_callbacks(execute=True):
            uploads = [SimpleUploadedFile(*file) for file in files.items()]
            job = submit_batch(uploads, collection="lab", user=curator, check_only=False)
    job.refresh_from_db()
    assert web.requests == []
    assert [image.name for image in Image.objects.all()] == ["sent.png"]
    assert ["not fetched" in problem for problem in job.report["problems"]] == [True] * 2 + [False] * 3
