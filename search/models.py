from django.db import models
from django.db.models import Q
from pgvector.django import BitField, HalfVectorField

from flyexpress.catalog.models import Collection, Image
from search.maps import models as map_models  # noqa: F401

MASK_BITS = 80 * 32
VERSIONS = ("version", "description_version", "eigen_version")
STAINED = ~Q(expression="none")


def _scan_index(name: str, *columns: str) -> models.Index:
    """Holds all that one method's scan reads, in stage order, however the rows were inserted."""
    return models.Index(
        name=f"scan_{name}",
        fields=["first_moment", "last_moment"],
        include=["image", "collection", "version", "view", *columns],
        condition=STAINED,
    )


class Pattern(models.Model):
    """An image's upright stain, as each search method compares it. An unstained image has no vectors."""

    class Expression(models.TextChoices):
        NONE = "none", "no pattern"
        UBIQUITOUS = "ubiquitous", "ubiquitous"
        PATTERNED = "patterned", "patterned"

    image = models.OneToOneField(Image, primary_key=True, on_delete=models.CASCADE, related_name="pattern")
    # Copied from the image in the transaction that changes it, so that a search reads this table alone.
    collection = models.ForeignKey(Collection, on_delete=models.PROTECT, related_name="+")
    first_moment = models.PositiveSmallIntegerField(null=True)
    last_moment = models.PositiveSmallIntegerField(null=True)
    view = models.CharField(max_length=7, blank=True)
    stage_score = models.FloatField(null=True)
    stage_range = models.CharField(max_length=5, blank=True, help_text="The one in force.")
    temporal_class = models.PositiveSmallIntegerField(null=True)
    genotype = models.CharField(help_text="In lower case, like the assay.")
    assay = models.CharField()

    version = models.PositiveSmallIntegerField(
        help_text="Of the stain's extraction, which all vectors follow."
    )
    expression = models.CharField(max_length=10, choices=Expression)
    description_version = models.CharField(max_length=16)
    eigen_version = models.CharField(max_length=16)
    eigen_key = models.CharField(max_length=5, blank=True, help_text="The stage range whose basis was used.")
    masks = BitField(
        length=3 * MASK_BITS, null=True, help_text="Faint, middle and strong, one after another."
    )
    woven = BitField(length=MASK_BITS, null=True, help_text="The three masks in one, for `overlap`.")
    description = HalfVectorField(dimensions=128, null=True)
    eigen = HalfVectorField(dimensions=64, null=True)
    wavelet = HalfVectorField(dimensions=160, null=True)

    class Meta:
        indexes = [
            # With few distinct keys these stay tiny, so counts and checks of the versions cost little.
            models.Index(
                name="count_patterns",
                fields=["first_moment", "last_moment", "view", "collection"],
                condition=STAINED,
            ),
            _scan_index("facts", "stage_score", "stage_range", "genotype", "assay"),
            *(models.Index(name=f"by_{name}", fields=[name], condition=STAINED) for name in VERSIONS),
            models.Index(
                name="by_temporal_class", fields=["temporal_class"], condition=Q(temporal_class__isnull=False)
            ),
            _scan_index("masks", "masks"),
            _scan_index("woven", "woven"),
            _scan_index("description", "description_version", "description"),
            _scan_index("eigen", "eigen_version", "eigen_key", "eigen"),
            _scan_index("wavelet", "wavelet"),
        ]
        constraints = [
            models.CheckConstraint(
                name=f"{vector}_only_where_stained",
                condition=(~STAINED & Q(**{vector: None})) | (STAINED & Q(**{f"{vector}__isnull": False})),
            )
            for vector in ("masks", "woven", "description", "eigen", "wavelet")
        ]

    def __str__(self) -> str:
        return f"Pattern of {self.image}"


class Profile(models.Model):
    """The profiles that no scan reads. They are kept apart so that the rows of Pattern stay in one piece."""

    image = models.OneToOneField(Image, primary_key=True, on_delete=models.CASCADE, related_name="profile")
    eigen_version = models.CharField(max_length=16)
    image_eigen = HalfVectorField(
        dimensions=64, help_text="Of the grey frame, where Pattern's is of the stain."
    )
    blob_version = models.PositiveSmallIntegerField()
    blobs = models.BinaryField()
    weighted_blobs = models.BinaryField()

    def __str__(self) -> str:
        return f"Profiles of {self.image}"
