import re
from functools import cached_property
from typing import Self

from django.contrib.auth.models import User
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Prefetch, Q, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from flyexpress.catalog.models.collections import Collection, Viewer, sees_everything
from flyexpress.catalog.models.genes import Gene, GeneLabel
from flyexpress.catalog.moments import (
    PER_STAGE,
    PER_SUBSTAGE,
    Span,
    TemporalClasses,
    fine_stage_name,
    substage_name,
)
from flyexpress.catalog.stages import STAGES, StageRange, View, stage_name

STAGE_CHOICES = [(stage, stage_name(stage)) for stage in STAGES]
RANGE_CHOICES = [(name.value, name.value) for name in StageRange]
VIEW_CHOICES = [(view.value, view.value) for view in View]
FLIP_CHOICES = [("none", "none"), ("ap", "left to right"), ("dv", "top to bottom"), ("ap_dv", "both")]
CLASS_CHOICES = [(number, str(TemporalClasses(number, number))) for number in range(1, 9)]
CYCLE_14A = 5  # its stage
LONGEST_CYCLE = 180  # minutes; at 18 °C cycle 14A takes about 110
THRESHOLD_CHOICES = [("low", "low"), ("normal", "normal"), ("high", "high")]
# The range whose annotations describe an image; `Image.range_in_force` says the same in Python.
RANGE_IN_FORCE = Case(
    When(~Q(stage_range=""), then="stage_range"),
    *(When(stage__in=list(name.stages), then=Value(name.value)) for name in StageRange),
    default=Value(""),
)
WILD_TYPE = r"^(wild[ _-]?type|wt|\+|oregon[ -]?r|canton[ -]?s)$"
RNA_IN_SITU = r"^(m?rna[ _-]?)?(in[ _-]?situ( hybridi[sz]ation)?|f?ish)$"


class Doubt(models.TextChoices):
    """Why an image waits for a curator."""

    SEGMENTATION = "segmentation", "Failed segmentation"
    RANGE = "range", "Range conflict"
    FLIP = "flip", "Uncertain flip"
    VIEW = "view", "Uncertain view"
    STAGE = "stage", "Low confidence"
    GENE = "gene", "Unresolved gene"
    TERMS = "terms", "Predicted terms"


class File(models.Model):
    """An original as it arrived, stored under its hash."""

    sha256 = models.CharField(max_length=64, unique=True)
    content = models.FileField()
    size = models.PositiveBigIntegerField(help_text="In bytes.")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.sha256[:12]


class ImageQuerySet(models.QuerySet["Image"]):
    def visible_to(self, viewer: Viewer) -> Self:
        if sees_everything(viewer):
            return self
        return self.filter(collection__in=Collection.objects.visible_to(viewer))

    def wild_type_rna(self) -> Self:
        """What maps, term training and gene summaries use. The defaults come first, as they match quickly."""
        return self.filter(
            Q(genotype="wild type") | Q(genotype__iregex=WILD_TYPE),
            Q(assay="RNA in situ") | Q(assay__iregex=RNA_IN_SITU),
        )

    def of_genes(self, genes: list[Gene] | list[int]) -> Self:
        return self.filter(
            pk__in=Image.labels.through.objects.filter(genelabel__gene__in=genes).values("image")
        )

    def with_genes(self) -> Self:
        labels = GeneLabel.objects.select_related("gene").order_by("pk")
        return self.select_related("collection").prefetch_related(Prefetch("labels", labels))

    def overlapping(self, span: Span) -> Self:
        return self.filter(first_moment__lte=span.last, last_moment__gte=span.first)

    def in_developmental_order(self) -> Self:
        """By stage score. An image with no score stands in the middle of its stage or range."""
        middle = (F("first_moment") + F("last_moment") + 1) / Value(2.0 * PER_STAGE) - 0.5
        return self.order_by(
            Coalesce("stage_score", middle, output_field=models.FloatField()).asc(nulls_last=True), "pk"
        )

    def in_doubt(self, doubt: str = "") -> Self:
        """The review queue, most doubtful first, or the part of it with one kind of doubt."""
        waiting = Image.labels.through.objects.filter(genelabel__status__in=GeneLabel.WAITING)
        unresolved = Q(Exists(waiting.filter(image=OuterRef("pk"))))
        if doubt == Doubt.GENE:
            return self.filter(unresolved).order_by("-urgency", "pk")  # confirming a stage settles no name
        wanted = Q(doubts__contains=[doubt]) if doubt else Q(urgency__gt=0) | unresolved
        return self.filter(wanted, reviewed=False).order_by("-urgency", "pk")


class Image(models.Model):
    """One embryo's frame in one channel."""

    collection = models.ForeignKey(Collection, on_delete=models.PROTECT, related_name="images")
    name = models.CharField(max_length=255, db_index=True, help_text="The original file's name.")
    file = models.ForeignKey(File, on_delete=models.PROTECT, related_name="images")
    embryo = models.PositiveSmallIntegerField(default=1, help_text="Which of the photograph's embryos.")
    plane = models.PositiveSmallIntegerField(default=1, help_text="Which page or channel of the file.")
    frame = models.FileField(help_text="Levelled, and not yet flipped.")
    framed = models.BooleanField(default=False, help_text="The file arrived as a standardized frame.")
    fluorescent = models.BooleanField(default=False)
    problem = models.TextField(blank=True, help_text="Why no whole embryo was found.")
    measurements = models.FileField(
        blank=True, default="", db_default="", help_text="A confocal embryo's nuclei or profiles."
    )
    added = models.DateTimeField(default=timezone.now)

    # Curated: from a manifest or a curator. Nothing that is computed overwrites these.
    labels = models.ManyToManyField(GeneLabel, blank=True, related_name="images")
    curated_stage = models.PositiveSmallIntegerField(null=True, blank=True, choices=STAGE_CHOICES)
    stage_range = models.CharField(max_length=5, blank=True, choices=RANGE_CHOICES)
    curated_view = models.CharField(max_length=7, blank=True, choices=VIEW_CHOICES)
    curated_flip = models.CharField(max_length=5, blank=True, choices=FLIP_CHOICES)
    curated_minutes = models.FloatField(null=True, blank=True, help_text="Into cleavage cycle 14.")
    curated_class = models.PositiveSmallIntegerField(null=True, blank=True, choices=CLASS_CHOICES)
    eve_plane = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The one that gives the age."
    )
    threshold = models.CharField(max_length=6, default="normal", choices=THRESHOLD_CHOICES)
    genotype = models.CharField(max_length=200, default="wild type")
    assay = models.CharField(max_length=200, default="RNA in situ")
    probe = models.CharField(max_length=200, blank=True)
    source = models.CharField(max_length=200, blank=True)
    link = models.URLField(max_length=500, blank=True, db_index=True)
    credit = models.CharField(max_length=500, blank=True)
    simulated = models.BooleanField(default=False, help_text="Marked so wherever it shows.")
    accepted_terms = ArrayField(
        models.CharField(), default=list, blank=True, help_text="Of the predicted ones."
    )
    rejected_terms = ArrayField(models.CharField(), default=list, blank=True)
    metadata = models.JSONField(default=dict, blank=True, help_text="The manifest's other columns.")
    reviewed = models.BooleanField(default=False, help_text="Takes the image out of the review queue.")
    revision = models.PositiveIntegerField(default=0, help_text="Counts the changes to curated values.")

    # In force: the curated value where there is one, and otherwise what the pipeline's steps found.
    flip = models.CharField(max_length=5, blank=True, choices=FLIP_CHOICES)
    view = models.CharField(max_length=7, blank=True, choices=VIEW_CHOICES)
    stage = models.PositiveSmallIntegerField(null=True, blank=True, choices=STAGE_CHOICES)
    stage_score = models.FloatField(null=True, blank=True)
    first_moment = models.PositiveSmallIntegerField(null=True, blank=True)
    last_moment = models.PositiveSmallIntegerField(null=True, blank=True)
    temporal_class = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="1 to 8, for a confocal embryo in cleavage cycle 14A."
    )
    doubts = ArrayField(models.CharField(max_length=12, choices=Doubt), default=list, blank=True)
    urgency = models.FloatField(default=0, help_text="The sum of the doubts' weights.")

    objects = ImageQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(name="review_order", fields=["-urgency", "id"], condition=Q(reviewed=False)),
            models.Index(name="image_stage", fields=["stage"]),
            models.Index(
                name="image_moments",
                fields=["first_moment", "last_moment", "view", "collection"],
                include=["stage_score", "simulated", "id"],
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                name="one_image_for_an_embryo_and_plane", fields=["collection", "file", "embryo", "plane"]
            ),
            models.CheckConstraint(name="stage_exists", condition=Q(stage__range=(STAGES[0], STAGES[-1]))),
            models.CheckConstraint(
                name="curated_stage_wins",
                condition=Q(curated_stage=None) | Q(stage=F("curated_stage"), stage__isnull=False),
            ),
            models.CheckConstraint(
                name="curated_flip_wins", condition=Q(curated_flip="") | Q(flip=F("curated_flip"))
            ),
            models.CheckConstraint(
                name="curated_view_wins", condition=Q(curated_view="") | Q(view=F("curated_view"))
            ),
            models.CheckConstraint(
                name="curated_class_wins",
                condition=Q(curated_class=None)
                | Q(temporal_class=F("curated_class"), temporal_class__isnull=False),
            ),
            models.CheckConstraint(
                name="only_cycle_14a_has_an_age",
                condition=Q(curated_minutes=None, temporal_class=None)
                | Q(stage=CYCLE_14A, stage__isnull=False),
            ),
            models.CheckConstraint(
                name="score_stays_within_its_stage",
                condition=Q(
                    stage_score__gte=F("stage") - Value(0.5), stage_score__lte=F("stage") + Value(0.5)
                ),
            ),
        ]

    def __str__(self) -> str:
        return self.name if self.embryo == 1 else f"{self.name}, embryo {self.embryo}"

    def get_absolute_url(self) -> str:
        return f"/images/{self.pk}/"  # `reverse` is slow for 100 hits

    def picture_url(self, kind: str) -> str:
        """The address changes with the picture, so a browser may keep what it has fetched."""
        return f"/images/{self.pk}/{kind}?v={self.revision}{self.flip}"

    @cached_property
    def public(self) -> bool:
        return self.collection.public

    @property
    def sample(self) -> str:
        """Its genotype and assay, where they are not the usual ones."""
        usual = ((self.genotype, WILD_TYPE), (self.assay, RNA_IN_SITU))
        return ", ".join(text for text, pattern in usual if not re.match(pattern, text, re.I))

    @property
    def frame_url(self) -> str:
        return self.picture_url("frame")

    @property
    def pattern_url(self) -> str:
        return self.picture_url("pattern")

    @property
    def genes(self) -> list[Gene]:
        return list(dict.fromkeys(label.gene for label in self.labels.all() if label.gene))

    @property
    def term_range(self) -> str:
        """The curated range, in which its terms annotate its gene. A mutant's or a protein's do not."""
        if self.sample:
            return ""
        return self.stage_range or (StageRange.of(self.curated_stage) if self.curated_stage else "")

    @property
    def range_in_force(self) -> str:
        return self.stage_range or (StageRange.of(self.stage) if self.stage else "")

    @property
    def outside_its_range(self) -> bool:
        """Its stage lies outside the curated range, whose terms describe it."""
        return bool(self.stage and self.stage_range and StageRange.of(self.stage) != self.stage_range)

    @property
    def span(self) -> Span | None:
        if self.first_moment is None or self.last_moment is None:
            return None
        return Span(self.first_moment, self.last_moment)

    @span.setter
    def span(self, span: Span | None) -> None:
        self.first_moment, self.last_moment = span or (None, None)

    @property
    def substage(self) -> str | None:
        return substage_name(self.stage, self._refinement[0])

    @property
    def fine_stage(self) -> str | None:
        return fine_stage_name(self.stage, *self._refinement)

    @property
    def _refinement(self) -> tuple[bool | None, int | None]:
        if self.first_moment is None or self.first_moment != self.last_moment:
            return None, None
        late, third = divmod(self.first_moment % PER_STAGE, PER_SUBSTAGE)
        return bool(late), third

    @property
    def stage_source(self) -> str | None:
        return None if self.stage is None else "curated" if self.curated_stage else "predicted"

    @property
    def has_photograph(self) -> bool:
        """Whether the original shows more than the frame does. A confocal embryo has a page for that."""
        return (not self.framed or self.plane > 1) and not self.measurements

    @property
    def has_curated_age(self) -> bool:
        return self.curated_minutes is not None or self.curated_class is not None

    @property
    def age_source(self) -> str | None:
        """A file may state the cycle, and so the stage, while the temporal class is predicted."""
        return None if self.temporal_class is None else "curated" if self.has_curated_age else "predicted"

    @property
    def flip_source(self) -> str | None:
        return (
            "curated"
            if self.curated_flip
            else "as imported"
            if self.framed and not (self.measurements and self.flip != "none")
            else "predicted"
            if self.flip
            else None
        )

    @property
    def view_source(self) -> str | None:
        if self.curated_view:
            return "curated"
        return None if not self.view else "assumed" if self.fluorescent else "predicted"

    def doubt(self, doubt: Doubt, weight: float) -> None:
        """Send the image to the review queue. A weight of 1 means that something is surely wrong."""
        self.doubts.append(doubt)
        self.urgency += weight


class Change(models.Model):
    """One edit of one curated value of an image."""

    image = models.ForeignKey(Image, on_delete=models.CASCADE, related_name="changes")
    field = models.CharField(max_length=20)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    carried = models.JSONField(null=True, editable=False, help_text="The terms that went with the image.")
    user = models.ForeignKey(User, null=True, on_delete=models.PROTECT, help_text="Empty for an import.")
    time = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.field_name} of {self.image}"

    @property
    def field_name(self) -> str:
        return self.field.removeprefix("curated_").replace("_", " ")
