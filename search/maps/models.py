from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now

from search.maps.periods import Level


class Map(models.Model):
    """How many genes are expressed at each pixel in one period. It is made again when its images change."""

    lagging = False  # handed out although its images have just changed

    selection = models.CharField(max_length=32, help_text="A digest of the next six, which may be long.")
    version = models.PositiveSmallIntegerField(help_text="Of the way in which maps are made.")
    collections = ArrayField(models.BigIntegerField(), help_text="Only those who see them all see the map.")
    view = models.CharField(max_length=7)
    genotype = models.CharField(blank=True, help_text="Empty for wild type.")
    assay = models.CharField(blank=True, help_text="Empty for RNA in situs.")
    stain = models.CharField(max_length=6, help_text="Which of the three masks counts.")
    level = models.CharField(max_length=8, choices=[(level.value, level.label) for level in Level])
    period = models.CharField(max_length=10)
    first_moment = models.PositiveSmallIntegerField()
    last_moment = models.PositiveSmallIntegerField()
    built = models.DateTimeField(auto_now_add=True)

    images = models.PositiveIntegerField()
    simulated = models.PositiveIntegerField(help_text="How many of the images are simulated.")
    unnamed = models.PositiveIntegerField(help_text="Images that were left out, since they have no gene.")
    genes = models.PositiveIntegerField(help_text="All that the images show, whether stained or not.")
    peak = models.PositiveIntegerField(help_text="The greatest of the counts.")
    # Arrays, as search.maps.packing writes them.
    counts = models.BinaryField(help_text="The genes expressed at each pixel.")
    members = models.BinaryField(help_text="Pairs of a gene and an image, sorted.")
    gene_masks = models.BinaryField(help_text="Where each gene is expressed, in the same order.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_map_for_a_selection_and_period", fields=["selection", "level", "period"]
            ),
            models.CheckConstraint(name="map_counts_a_gene_once", condition=Q(peak__lte=F("genes"))),
        ]

    def __str__(self) -> str:
        return f"Map of {self.level} {self.period}, {self.view}"


class MapNotice(models.Model):
    """Word that images changed within a span, left by the transaction that changed them."""

    first_moment = models.PositiveSmallIntegerField()
    last_moment = models.PositiveSmallIntegerField()
    created = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"Images changed at moments {self.first_moment} to {self.last_moment}"


class MapBasis(models.Model):
    """Checksums of the reference data that the stored maps were made with. There is one row."""

    last_label = models.BigIntegerField(default=0, help_text="No stored map knows of a later label.")
    labels = models.BigIntegerField(default=0, help_text="Of the genes that labels stand for, up to that.")
    unstained = models.BigIntegerField(default=0, help_text="Of the annotations that say `no staining`.")

    class Meta:
        verbose_name_plural = "map basis"
        constraints = [models.CheckConstraint(name="maps_have_one_basis", condition=Q(id=1))]

    def __str__(self) -> str:
        return "Basis of the stored maps"
