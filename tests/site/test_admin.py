import io
import zipfile

import pytest
from django.apps import apps
from django.contrib import admin
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from flyexpress.catalog.batches import delete_used_files
from flyexpress.catalog.corrections import correct_image
from flyexpress.catalog.models import Change, Image, Job
from tests.embryos import add_images, encoded, simulated

pytestmark = pytest.mark.django_db
IMAGES = "/admin/catalog/image/"


def test_every_model_has_an_admin_whose_list_search_and_rows_open(admin_client, curator, gut_file):
    admin_client.get("/admin/")  # which registers the models
    assert admin.site.check(None) == []
    (image,) = add_images(simulated()[:1])
    correct_image(image.pk, {"curated_stage": 6}, user=curator, revision=None)
    Job.objects.create(kind="restage")
    admin_client.post("/uploads/", {"image": gut_file})
    ours = [
        model for model in apps.get_models() if not model.__module__.startswith(("django", "rest_framework"))
    ]
    assert len(ours) > 12
    for model in ours:
        assert admin.site.is_registered(model), model
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        rows = admin.site.get_model_admin(model).get_queryset(admin_client.get(url).wsgi_request)
        for address in (url, f"{url}?q=e'%", *(f"{url}{row.pk}/change/" for row in rows[:1])):
            page = admin_client.get(address)
            assert page.status_code == 200, address
            assert "embryo.jpg" not in page.text


def test_images_are_found_by_gene_name_and_doubt(curator_client):
    first, second = add_images([simulated()[0], simulated()[30]])
    Image.objects.filter(pk=first.pk).update(doubts=["range"], urgency=1)
    for query, expected in (
        ({"q": "sim-gut-1"}, [second]),
        ({"q": "YO-0"}, [first]),
        ({"doubt": "range"}, [first]),
    ):
        assert list(curator_client.get(IMAGES, query).context["cl"].result_list) == expected


def form_of(client, image):
    form = client.get(f"{IMAGES}{image.pk}/change/").context["adminform"].form
    fields = {
        field.name: field.value()
        for field in form
        if field.value() not in (None, False) or field.name == "seen_revision"
    }
    return fields


def test_two_curators_never_overwrite_each_other(curator_client):
    (image,) = add_images(simulated()[:1])
    fields, url = form_of(curator_client, image), f"{IMAGES}{image.pk}/change/"
    assert curator_client.post(url, fields | {"curated_stage": 7}).status_code == 302
    assert "curator changed the stage" in curator_client.post(url, fields | {"probe": "LD1"}).text
    assert [(change.field, change.after) for change in Change.objects.all()] == [("curated_stage", 7)]


def test_terms_edited_through_two_images_of_a_gene_are_not_overwritten(curator_client):
    images = add_images(simulated()[:2], stage_range="4-6")
    forms = [form_of(curator_client, image) for image in images]
    for image, fields, terms in zip(images, forms, ("yolk", "segmentally repeated\ngap"), strict=True):
        curator_client.post(f"{IMAGES}{image.pk}/change/", fields | {"terms": terms})
    assert form_of(curator_client, images[0])["terms"] == "yolk"


def test_bulk_actions_correct_export_and_delete(curator_client):
    images = add_images(simulated()[:3])
    chosen = {"_selected_action": [image.pk for image in images[:2]]}
    assert "Correct 2 images" in curator_client.post(IMAGES, {"action": "correct", **chosen}).text
    curator_client.post(
        IMAGES, {"action": "correct", "apply": "", "curated_stage": 9, "gene": "eve", **chosen}
    )
    assert [(image.stage, image.genes[0].symbol) for image in Image.objects.order_by("pk")] == [
        (9, "eve"),
        (9, "eve"),
        (7, "sim-stripes-1"),
    ]
    assert curator_client.post(IMAGES, {"action": "export_table", **chosen}).getvalue().count(b"eve") == 2
    archive = zipfile.ZipFile(
        io.BytesIO(curator_client.post(IMAGES, {"action": "export_zip", **chosen}).getvalue())
    )
    assert len(archive.namelist()) == 3
    curator_client.post(IMAGES, {"action": "delete_selected", "post": "yes", **chosen})
    assert list(Image.objects.all()) == images[2:]


def test_a_batch_is_checked_then_imported_once_and_its_copies_dropped(
    curator_client, django_capture_on_commit_callbacks
):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("scans/a.png", encoded(simulated()[0].frame))
        archive.writestr("__MACOSX/scans/._a.png", "x")
    files = [
        SimpleUploadedFile("scans.zip", packed.getvalue()),
        SimpleUploadedFile("list.csv", b"image,stage\na.png,5\nb.png,6\n"),
    ]
    with django_capture_on_commit_callbacks(execute=True):
        url = curator_client.post(f"{IMAGES}add/", {"uploads": files, "collection": "new"})["Location"]
    assert "list.csv, row 3 (b.png): no such file" in curator_client.get(url).text
    assert not Image.objects.exists()
    with django_capture_on_commit_callbacks(execute=True):
        curator_client.post(url, {"apply": ""})
    assert "already imported" in curator_client.post(url, {"apply": ""}, follow=True).text
    assert Image.objects.get().stage == 5
    copies = [stored for _, stored in Job.objects.get(kind="import batch").parameters["files"]]
    delete_used_files()
    assert [default_storage.exists(name) for name in copies] == [False, False]


def test_curators_cannot_touch_accounts(curator_client):
    for url in ("/admin/auth/user/", "/admin/authtoken/tokenproxy/", "/admin/site/upload/"):
        assert curator_client.get(url).status_code == 403
