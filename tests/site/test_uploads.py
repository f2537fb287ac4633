from datetime import timedelta

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from flyexpress.catalog.models import Image
from flyexpress.site.models import Upload
from flyexpress.site.tasks import delete_old_uploads
from tests.embryos import add_images, encoded, simulated
from tests.imaging.scenes import fluorescent_photograph

pytestmark = pytest.mark.django_db


def upload(client, file):
    return client.post("/uploads/", {"image": file})["Location"]


@pytest.fixture
def fluorescent_file():
    return SimpleUploadedFile("fish.png", encoded(fluorescent_photograph(simulated()[33].frame, seed=1)[0]))


def test_an_upload_is_its_owner_s_alone_until_shared(client, curator_client, gut_file):
    url = upload(client, gut_file)
    assert "my &lt;b&gt;embryo.jpg" in client.get(url).text
    assert not Image.objects.exists()
    assert [other.get(url).status_code for other in (Client(), curator_client)] == [404, 404]
    client.post(url, {"share": "yes"})
    assert Client().get(url).status_code == 200
    Client().post(url + "delete/")
    assert Client().post(url, {"share": "no"}).status_code == 404
    client.post(url, {"share": "no"})
    assert (Client().get(url).status_code, client.get(url).status_code) == (404, 200)


def test_an_upload_expires_with_its_file(client, fluorescent_file, settings):
    url = upload(client, fluorescent_file)
    name = Upload.objects.get().original.name
    delete_old_uploads()
    assert default_storage.exists(name)
    Upload.objects.update(
        created=timezone.now() - timedelta(hours=settings.FLYEXPRESS_UPLOAD_HOURS, seconds=1)
    )
    assert client.get(url).status_code == 404
    delete_old_uploads()
    assert not Upload.objects.exists()
    assert not default_storage.exists(name)


def test_a_fluorescent_upload_asks_for_its_stage_and_lets_the_channel_be_chosen(client, fluorescent_file):
    add_images(simulated()[30:40])
    url = upload(client, fluorescent_file)
    page = client.get(url)
    assert "Which stage is it?" in page.text
    assert "all stages were searched" in page.text
    assert {hit.image.stage for hit in client.get(url, {"own_stage": 13}).context["results"].hits} == {13}
    other = 1 if page.context["sketch"]["plane"] != 1 else 2
    assert client.post(url, {"plane": other}, follow=True).context["sketch"]["plane"] == other


def test_a_picture_of_something_else_gets_a_reason_and_no_hits(client):
    add_images(simulated()[:3])
    noise = np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8)
    page = client.get(upload(client, SimpleUploadedFile("noise.png", encoded(noise))))
    assert (page.context["analysis"].staging.stage, page.context["results"].hits) == (None, [])
    assert "embryo" in page.context["analysis"].staging.reason


@pytest.mark.parametrize(("name", "words"), [("cut.jpg", "cut.jpg"), ("scan.czi", "TIFF")])
def test_a_bad_file_is_named_and_the_next_page_is_clean(client, gut_photograph, name, words):
    data = gut_photograph[:3000] if name == "cut.jpg" else b"ZISRAWFILE" + bytes(100)
    page = client.post("/uploads/", {"image": SimpleUploadedFile(name, data)})
    assert (page.status_code, words in str(page.context["error"])) == (400, True)
    assert 'role="alert"' not in client.get("/").text


@pytest.mark.parametrize("query", ["embryo=9", "flip=x", "own_stage=99", "threshold=x", "stage=99"])
def test_a_bad_correction_gets_a_sentence(client, gut_file, query):
    page = client.get(f"{upload(client, gut_file)}?{query}")
    assert (page.status_code, 'role="alert"' in page.text) == (400, True)
