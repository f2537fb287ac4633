"""Keeping a visitor's photograph for as long as they work on it, and no longer."""

from datetime import timedelta

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet, Sum, Window
from django.utils import timezone

from flyexpress.catalog import storage
from flyexpress.catalog.photographs import Field
from flyexpress.site.drawing import sketch
from flyexpress.site.models import Upload

KEPT_PER_VISITOR = 50
KEPT_BYTES = 10 * 10**9  # of all visitors together, who could otherwise fill the disk


def live_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(
        created__gt=timezone.now() - timedelta(hours=settings.FLYEXPRESS_UPLOAD_HOURS)
    )


def add_upload(data: bytes, *, name: str, visitor: str) -> Upload:
    upload = Upload(name=name, visitor=visitor)
    _read_into(upload, data, None)
    upload.size = len(upload.sketch["preview"]) + sum(map(len, upload.frames))
    if len(upload.sketch["planes"]) > 1:
        upload.size += len(data)
        upload.original = default_storage.save(f"uploads/{upload.pk}", ContentFile(data))
    upload.save(force_insert=True)
    delete_uploads(Upload.objects.filter(visitor=visitor).order_by("-created")[KEPT_PER_VISITOR:])
    with_newer = Upload.objects.annotate(total=Window(Sum("size"), order_by="-created"))
    delete_uploads(with_newer.filter(total__gt=KEPT_BYTES))
    return upload


def choose_plane(upload: Upload, plane: int) -> None:
    _read_into(upload, storage.read(upload.original.name), plane)
    upload.save(update_fields=["sketch", "frames"])


def _read_into(upload: Upload, data: bytes, plane: int | None) -> None:
    found = Field.of(data, plane)
    upload.sketch = sketch(found)
    upload.frames = [storage.encode_frame(embryo.frame) for embryo in found.embryos]


def delete_uploads(uploads: QuerySet[Upload]) -> None:
    for pk, original in uploads.values_list("pk", "original"):
        if original:
            default_storage.delete(original)
        Upload.objects.filter(pk=pk).delete()


def delete_expired_uploads() -> None:
    delete_uploads(Upload.objects.exclude(pk__in=live_uploads()))
