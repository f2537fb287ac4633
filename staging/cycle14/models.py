"""A stored confocal embryo is a set of catalog images, one for each channel, which share its age."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from django.contrib.postgres.expressions import ArraySubquery
from django.db import models, transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.expressions import RawSQL
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse

from flyexpress.catalog import storage
from flyexpress.catalog.models import Gene, Image
from flyexpress.catalog.models.images import CLASS_CHOICES, ImageQuerySet
from flyexpress.catalog.moments import TemporalClasses, parse_span
from staging.cycle14.embryos import Age, Floats

SAME_EMBRYO = Q(collection=OuterRef("collection"), file=OuterRef("file"), embryo=OuterRef("embryo"))
# Each image is looked up by its key. With a plain join, Postgres walks all images to find the few channels.
FIRST_CHANNELS = """
    SELECT DISTINCT ON (collection_id, file_id, embryo) id FROM catalog_image
    WHERE id = ANY(ARRAY(SELECT image_id FROM cycle14_channel)) ORDER BY collection_id, file_id, embryo, plane
"""


class EmbryoQuerySet(ImageQuerySet):
    def listed(self) -> Self:
        """With all that a row of a list shows."""
        symbols = (
            Image.objects.filter(SAME_EMBRYO, labels__gene__isnull=False)
            .order_by("plane")
            .values("labels__gene__symbol")
        )
        return self.select_related("collection", "channel").annotate(symbols=ArraySubquery(symbols))

    def showing(self, genes: list[Gene]) -> Self:
        return self.filter(Exists(Image.objects.filter(SAME_EMBRYO, labels__gene__in=genes)))

    def in_stage(self, text: str) -> Self:
        """Under a stage filter, such as `4` or `14A-T3`."""
        if text.strip().lower() in ("", "any"):
            return self
        classes = TemporalClasses.parse(text)
        return self.filter(temporal_class__range=classes) if classes else self.overlapping(parse_span(text))

    def channels(self) -> ImageQuerySet:
        return Image.objects.filter(Exists(self.filter(SAME_EMBRYO)))


class EmbryoManager(models.Manager.from_queryset(EmbryoQuerySet)):  # type: ignore[misc]
    def get_queryset(self) -> EmbryoQuerySet:
        return super().get_queryset().filter(pk__in=RawSQL(FIRST_CHANNELS, []))


class ConfocalEmbryo(Image):
    """The image of its first channel stands for it."""

    objects: ClassVar[EmbryoManager] = EmbryoManager()

    class Meta:
        proxy = True

    def __str__(self) -> str:
        return self.channel.embryo_name

    def get_absolute_url(self) -> str:
        return reverse("confocal-embryo", args=[self.pk])

    @property
    def minutes(self) -> float | None:
        """In force. A curated class without minutes sets the predicted ones aside."""
        return self.curated_minutes if self.has_curated_age else self.channel.minutes


class Channel(models.Model):
    """An image's profile, and the model's opinion of its embryo, which never replaces a curated age."""

    image = models.OneToOneField(Image, primary_key=True, on_delete=models.CASCADE, related_name="channel")
    version = models.CharField(max_length=16)
    embryo_name = models.TextField()
    nuclei = models.PositiveIntegerField(null=True, help_text="Empty where the file holds only profiles.")
    profile = models.BinaryField(help_text="Without background, anterior first, as 32-bit numbers.")
    eve_plane = models.PositiveSmallIntegerField(null=True, help_text="The channel that was taken for eve.")
    minutes = models.FloatField(null=True)
    low = models.FloatField(null=True, help_text="Of the 95% interval, like `high`.")
    high = models.FloatField(null=True)
    temporal_class = models.PositiveSmallIntegerField(null=True, choices=CLASS_CHOICES)
    reason = models.TextField(blank=True, help_text="Why there is no predicted age.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="age_or_reason",
                condition=Q(minutes__isnull=False, reason="") | (Q(minutes=None) & ~Q(reason="")),
            )
        ]

    def __str__(self) -> str:
        return f"Channel {self.image.plane} of {self.embryo_name}"

    @property
    def age(self) -> Age | None:
        if self.minutes is None or self.low is None or self.high is None or self.temporal_class is None:
            return None
        return Age(self.minutes, self.low, self.high, self.temporal_class)

    @staticmethod
    def pack(profile: Floats) -> bytes:
        return profile.astype("<f4").tobytes()

    @staticmethod
    def unpack(profile: bytes | memoryview) -> Floats:
        return np.frombuffer(profile, "<f4").astype(np.float64)


def drop_measurements_if_unused(name: str) -> None:
    if not Image.objects.filter(channel__isnull=False, measurements=name).exists():
        storage.discard([name])


@receiver(post_delete, sender=Image)
def _drop_measurements(instance: Image, **signal: Any) -> None:
    if instance.measurements:
        transaction.on_commit(partial(drop_measurements_if_unused, instance.measurements.name))
