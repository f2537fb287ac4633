from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from flyexpress.catalog.models import Image
from flyexpress.catalog.models.images import FLIP_CHOICES, STAGE_CHOICES


class ModelVersion(models.Model):
    """A pool trained on this site. The one activated last is in use; with none, the shipped one is."""

    version = models.CharField(max_length=16, unique=True)
    file = models.FileField()
    card = models.JSONField()
    created = models.DateTimeField(auto_now_add=True)
    activated = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.version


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
