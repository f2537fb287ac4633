from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from flyexpress.catalog.models.collections import Collection, Viewer, sees_everything


class GeneQuerySet(models.QuerySet["Gene"]):
    def visible_to(self, viewer: Viewer) -> Self:
        """FlyBase's genes are public. A provisional one is as private as the images that name it."""
        if sees_everything(viewer):
            return self
        visible = Collection.objects.visible_to(viewer)
        shown = GeneLabel.objects.filter(gene=OuterRef("pk"), images__collection__in=visible)
        return self.filter(~Q(fbgn="") | Exists(shown))


class Gene(models.Model):
    """A gene of FlyBase or, with no FBgn, a provisional one that stands for an unresolved name."""

    symbol = models.CharField(max_length=200, db_index=True)
    fbgn = models.CharField("FBgn", max_length=11, blank=True)
    name = models.CharField("full name", max_length=300, blank=True)

    objects = GeneQuerySet.as_manager()

    class Meta:
        ordering = ["symbol", "pk"]

    def __str__(self) -> str:
        return self.symbol

    def get_absolute_url(self) -> str:
        return reverse("gene", args=[self.pk])


class GeneLabel(models.Model):
    """A gene's name as a table or a curator wrote it. Images and annotations point here.

    The text is kept, so that loading FlyBase's names later gives the same result as loading them first.
    """

    class Status(models.TextChoices):
        UNCHECKED = "unchecked", "no gene table is loaded"
        RESOLVED = "resolved", "resolved"
        CURATED = "curated", "chosen by a curator"
        AMBIGUOUS = "ambiguous", "ambiguous"
        UNKNOWN = "unknown", "unknown"

    WAITING = (Status.AMBIGUOUS, Status.UNKNOWN)

    text = models.CharField(max_length=200)
    identifier = models.CharField(
        max_length=40, blank=True, help_text="An FBgn or CG number on the same row."
    )
    gene = models.ForeignKey(Gene, null=True, blank=True, on_delete=models.PROTECT, related_name="labels")
    status = models.CharField(max_length=10, choices=Status, default=Status.UNCHECKED)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_label_for_a_spelling", fields=["text", "identifier"])
        ]

    def __str__(self) -> str:
        return self.text
