"""Deleting images, and the stored files that no other image uses."""

from django.db import transaction
from django.db.models import QuerySet

from flyexpress.catalog import storage
from flyexpress.catalog.carrying import drop_terms_without_images
from flyexpress.catalog.models import File, Image
from flyexpress.catalog.moments import Span
from flyexpress.catalog.pipeline import images_changed
from flyexpress.catalog.threads import batches


@transaction.atomic
def delete_images(images: QuerySet[Image]) -> None:
    names: set[str] = set()
    moments = set(images.values_list("first_moment", "last_moment"))
    for batch in batches(list(images.values_list("pk", "file", "frame")), 5000):
        ids, files, frames = zip(*batch, strict=True)
        labels = set(Image.labels.through.objects.filter(image__in=ids).values_list("genelabel", flat=True))
        Image.objects.filter(pk__in=ids).delete()
        drop_terms_without_images(labels)
        unused = File.objects.filter(pk__in=files, images=None)
        names.update(unused.values_list("content", flat=True))
        unused.delete()
        names.update(
            set(frames) - set(Image.objects.filter(frame__in=frames).values_list("frame", flat=True))
        )
    images_changed.send(
        Image, spans={Span(first, last) if first and last else None for first, last in moments}
    )
    transaction.on_commit(lambda: storage.discard(names))
