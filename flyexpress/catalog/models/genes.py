from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.dispatch import Signal

from flyexpress.catalog.models.collections import Collection, Viewer, sees_everything
from flyexpress.catalog.spelling import LONGEST_IDENTIFIER, LONGEST_NAME, validate_name

# Sent just before genes are deleted, with the `successors` of those that live on as one other gene, by id.
genes_replaced = Signal()


class GeneQuerySet(models.QuerySet["Gene"]):
    def visible_to(self, viewer: Viewer) -> Self:
        """FlyBase's genes are public. A provisional one is as private as the images and terms under it."""
        if sees_everything(viewer):
            return self
        shown = GeneLabel.objects.visible_to(viewer).filter(gene__fbgn="")
        return self.filter(~Q(fbgn="") | Q(pk__in=shown.values("gene")))

    def provisional(self) -> Self:
        return self.filter(fbgn="")

    def of_flybase(self) -> Self:
        return self.exclude(fbgn="")


class Gene(models.Model):
    """A gene of FlyBase or, with no FBgn, a provisional one that stands for an unresolved name."""

    symbol = models.CharField(db_index=True)
    fbgn = models.CharField("FBgn", max_length=11, blank=True)
    cg = models.CharField("CG number", max_length=LONGEST_IDENTIFIER, blank=True)
    name = models.CharField("full name", blank=True)

    objects = GeneQuerySet.as_manager()

    class Meta:
        ordering = ["symbol", "pk"]
        constraints = [
            models.UniqueConstraint(name="one_gene_for_an_fbgn", fields=["fbgn"], condition=~Q(fbgn="")),
            models.UniqueConstraint(
                name="one_provisional_gene_for_a_name", fields=["symbol"], condition=Q(fbgn="")
            ),
            models.CheckConstraint(name="fbgn_is_well_formed", condition=Q(fbgn__regex=r"^(FBgn[0-9]{7})?$")),
            models.CheckConstraint(name="gene_has_a_symbol", condition=~Q(symbol="")),
        ]

    def __str__(self) -> str:
        return self.symbol

    def get_absolute_url(self) -> str:
        return f"/genes/{self.pk}/"  # `reverse` is slow for a page of hundreds

    @property
    def provisional(self) -> bool:
        return not self.fbgn


class NameKind(models.IntegerChoices):
    """In order of precedence: a name of one kind hides the same name of any later kind."""

    FBGN = 1, "FBgn"
    CG = 2, "CG number"
    SYMBOL = 3, "symbol"
    OLD_FBGN = 4, "old FBgn"
    OLD_CG = 5, "old CG number"
    FULL_NAME = 6, "full name"
    SYNONYM = 7, "synonym"
    PROVISIONAL = 8, "provisional name"


# Suggested before ids and synonyms.
LEADING_KINDS = (NameKind.SYMBOL.value, NameKind.FULL_NAME.value, NameKind.PROVISIONAL.value)


class GeneName(models.Model):
    """One of the names that a gene is found by."""

    class Source(models.IntegerChoices):
        FLYBASE = 1, "FlyBase"
        NCBI = 2, "NCBI"
        LABEL = 3, "this site"

    gene = models.ForeignKey(Gene, on_delete=models.CASCADE, related_name="names", db_index=False)
    text = models.CharField()
    # In byte order, one index serves both whole names and their beginnings.
    key = models.CharField(db_collation="C", help_text="The text without regard to case.")
    kind = models.PositiveSmallIntegerField(choices=NameKind)
    source = models.PositiveSmallIntegerField(choices=Source)

    class Meta:
        indexes = [
            models.Index(name="gene_name_key", fields=["key"]),
            models.Index(name="leading_gene_name_key", fields=["key"], condition=Q(kind__in=LEADING_KINDS)),
        ]
        constraints = [
            models.UniqueConstraint(name="a_source_gives_a_name_once", fields=["gene", "source", "text"])
        ]

    def __str__(self) -> str:
        return self.text


class GeneLabelQuerySet(models.QuerySet["GeneLabel"]):
    def visible_to(self, viewer: Viewer) -> Self:
        if sees_everything(viewer):
            return self
        visible = Collection.objects.visible_to(viewer)
        same = GeneLabel.objects.filter(pk=OuterRef("pk"))
        return self.filter(
            Exists(same.filter(images__collection__in=visible))
            | Exists(same.filter(annotations__collection__in=visible, annotations__withdrawn=False))
        )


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

    text = models.CharField(max_length=LONGEST_NAME, validators=[validate_name])
    identifier = models.CharField(
        max_length=LONGEST_IDENTIFIER,
        blank=True,
        validators=[validate_name],
        help_text="An FBgn or CG number on the same row.",
    )
    gene = models.ForeignKey(Gene, null=True, blank=True, on_delete=models.PROTECT, related_name="labels")
    status = models.CharField(max_length=10, choices=Status, default=Status.UNCHECKED)

    objects = GeneLabelQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_label_for_a_spelling", fields=["text", "identifier"]),
            models.CheckConstraint(
                name="only_an_unknown_label_lacks_a_gene",
                condition=Q(gene__isnull=False) | Q(status="unknown"),
            ),
        ]

    def __str__(self) -> str:
        return self.text or self.identifier
