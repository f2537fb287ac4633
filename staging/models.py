from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from flyexpress.catalog.models import Image
from flyexpress.catalog.models.images import FLIP_CHOICES, STAGE_CHOICES
from flyexpress.catalog.moments import Span, own_spans
from flyexpress.catalog.stages import StageRange


class Prediction(models.Model):
    """The pool's opinion of an image. It is kept beside a curated stage, which it never replaces."""

    image = models.OneToOneField(Image, primary_key=True, on_delete=models.CASCADE, related_name="prediction")
    version = models.CharField(max_length=16)
    predicted_stage = models.PositiveSmallIntegerField(null=True, choices=STAGE_CHOICES)
    runner_up = models.PositiveSmallIntegerField(
        null=True, choices=STAGE_CHOICES, help_text="Set when uncertain."
    )
    confidence = models.FloatField(null=True)
    votes = ArrayField(models.FloatField(), help_text="Shares of the weighted votes, for stages 3 to 17.")
    suggested_flip = models.CharField(max_length=5, blank=True, choices=FLIP_CHOICES)
    flip_confidence = models.FloatField(null=True, help_text="That the flip in force is right.")
    range_conflict = models.BooleanField(default=False)
    doubtful_view = models.BooleanField(default=False, help_text="Staged, but probably not lateral.")
    reason = models.TextField(blank=True, help_text="Why there is no predicted stage.")

    class Meta:
        constraints = [
            models.CheckConstraint(name="confidence_is_a_probability", condition=Q(confidence__range=(0, 1))),
            models.CheckConstraint(
                name="stage_or_reason", condition=Q(predicted_stage__isnull=False) | ~Q(reason="")
            ),
        ]

    def __str__(self) -> str:
        return f"Prediction for {self.image}"

    @property
    def spans(self) -> tuple[Span, ...]:
        """What the image may be: its stage, with the runner-up where that is uncertain; or else its range."""
        image = self.image
        if image.stage is None or (self.doubtful_view and not image.curated_stage):
            return (Span.of_range(StageRange(image.stage_range)),) if image.stage_range else ()
        return own_spans(image.stage, None if image.curated_stage else self.runner_up)
