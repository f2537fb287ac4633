from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.urls import reverse

from flyexpress.catalog.models.collections import Collection, Viewer, sees_everything
from flyexpress.catalog.models.genes import GeneLabel
from flyexpress.catalog.spelling import validate_name
from flyexpress.catalog.stages import StageRange


class TermQuerySet(models.QuerySet["Term"]):
    def visible_to(self, viewer: Viewer) -> Self:
        """The ontology and its map are public. Any other term is as private as its annotations."""
        if sees_everything(viewer):
            return self
        used = Annotation.objects.live().visible_to(viewer).filter(term=OuterRef("pk"))
        return self.filter(~Q(fbbt="") | ~Q(mapped_to=[]) | Exists(used))

    def without_flags(self) -> Self:
        return self.exclude(kind=Term.Kind.FLAG)


class Term(models.Model):
    """A word of the annotations, of the ontology, or of both.

    A term is its name. The ontology only lends it an id and a place in the tree, so a new release
    never rewrites an annotation, and the order of the imports does not matter.
    """

    class Kind(models.TextChoices):
        ANATOMY = "anatomy", "anatomy"
        PATTERN = "pattern", "pattern"
        FLAG = "flag", "curators' flag"

    name = models.CharField(validators=[validate_name])
    key = models.CharField(db_collation="C", help_text="The name without regard to case and underscores.")
    kind = models.CharField(max_length=7, choices=Kind, default=Kind.ANATOMY)
    fbbt = models.CharField("FBbt id", blank=True, db_default="")
    definition = models.TextField(blank=True, db_default="")
    synonyms = ArrayField(models.CharField(), blank=True, db_default=[], help_text="Written as keys.")
    old_ids = ArrayField(models.CharField(), blank=True, db_default=[])
    mapped_to = ArrayField(
        models.CharField(), blank=True, db_default=[], help_text="The ids that the map from BDGP gives it."
    )

    objects = TermQuerySet.as_manager()

    class Meta:
        ordering = ["key"]
        constraints = [
            models.UniqueConstraint(name="one_term_for_a_name", fields=["key"]),
            models.UniqueConstraint(name="one_term_for_an_id", fields=["fbbt"], condition=~Q(fbbt="")),
            models.CheckConstraint(name="term_has_a_name", condition=~Q(key="")),
            models.CheckConstraint(
                name="only_anatomy_is_in_the_tree", condition=Q(kind="anatomy") | Q(fbbt="", mapped_to=[])
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("term", args=[self.pk])


class TermLink(models.Model):
    """An edge of the ontology, or of the map from BDGP's terms into it."""

    class Relation(models.TextChoices):
        IS_A = "is_a", "is a"
        PART_OF = "part_of", "is part of"
        SAME_AS = "same_as", "is BDGP's name for"
        FILED_UNDER = "filed_under", "is filed under"

    ONTOLOGY = (Relation.IS_A, Relation.PART_OF)
    MAP = (Relation.SAME_AS, Relation.FILED_UNDER)

    child = models.ForeignKey(Term, on_delete=models.CASCADE, related_name="links_up", db_index=False)
    relation = models.CharField(max_length=11, choices=Relation)
    parent = models.ForeignKey(Term, on_delete=models.CASCADE, related_name="links_down")

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_link_of_a_kind", fields=["child", "relation", "parent"]),
            models.CheckConstraint(name="no_term_is_its_own_parent", condition=~Q(child=F("parent"))),
        ]

    def __str__(self) -> str:
        return f"{self.child} {self.get_relation_display()} {self.parent}"


class AnnotationQuerySet(models.QuerySet["Annotation"]):
    def live(self) -> Self:
        return self.filter(withdrawn=False)

    def visible_to(self, viewer: Viewer) -> Self:
        if sees_everything(viewer):
            return self
        return self.filter(collection__in=Collection.objects.visible_to(viewer))


class Annotation(models.Model):
    """A curator's word that a gene is expressed in a structure during a stage range."""

    label = models.ForeignKey(GeneLabel, on_delete=models.PROTECT, related_name="annotations", db_index=False)
    stage_range = models.CharField(max_length=5, choices=[(name.value, name.value) for name in StageRange])
    term = models.ForeignKey(Term, on_delete=models.PROTECT, related_name="annotations")
    collection = models.ForeignKey(Collection, on_delete=models.CASCADE, related_name="annotations")
    withdrawn = models.BooleanField(
        default=False, db_default=False, help_text="Kept, so that no import brings it back."
    )
    of_images = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="It came with images, and goes with them."
    )

    objects = AnnotationQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                name="annotations_of_a_term",
                fields=["term"],
                include=["label", "stage_range", "collection"],
                condition=Q(withdrawn=False),
            )
        ]
        constraints = [
            models.UniqueConstraint(
                name="a_collection_says_it_once", fields=["label", "stage_range", "term", "collection"]
            ),
            models.CheckConstraint(
                name="annotated_range_exists",
                condition=Q(stage_range__in=[name.value for name in StageRange]),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.label}, {self.stage_range}: {self.term}"
