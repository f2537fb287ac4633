from django.db import models
from django.db.models import Q
from pgvector.django import BitField

from flyexpress.catalog.models import Collection, Image

MASK_BITS = 80 * 32


class Pattern(models.Model):
    """An image's stain, upright, as three masks in one bit vector: faint, middle and strong."""

    class Expression(models.TextChoices):
        NONE = "none", "no pattern"
        UBIQUITOUS = "ubiquitous", "ubiquitous"
        PATTERNED = "patterned", "patterned"

    image = models.OneToOneField(Image, primary_key=True, on_delete=models.CASCADE, related_name="pattern")
    version = models.PositiveSmallIntegerField()
    expression = models.CharField(max_length=10, choices=Expression)
    # Copied from the image in the transaction that changes it, so that a search reads this table alone.
    collection = models.ForeignKey(Collection, on_delete=models.PROTECT, related_name="+")
    view = models.CharField(max_length=7, blank=True)
    first_moment = models.PositiveSmallIntegerField(null=True)
    last_moment = models.PositiveSmallIntegerField(null=True)
    masks = BitField(length=3 * MASK_BITS, null=True)

    class Meta:
        indexes = [
            models.Index(
                name="pattern_filters",
                fields=["first_moment", "last_moment"],
                include=["view", "collection", "version", "image"],
                condition=~Q(expression="none"),
            )
        ]
        constraints = [
            models.CheckConstraint(
                name="masks_only_where_stained",
                condition=Q(expression="none", masks=None) | (~Q(expression="none") & Q(masks__isnull=False)),
            )
        ]

    def __str__(self) -> str:
        return f"Pattern of {self.image}"
