from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from flyexpress.catalog.models import Image


class TermPrediction(models.Model):
    """The terms that the model sees in an image. A curator's verdicts on them are kept on the image."""

    image = models.OneToOneField(
        Image, primary_key=True, on_delete=models.CASCADE, related_name="term_prediction"
    )
    version = models.CharField(max_length=16)
    probabilities = models.JSONField(help_text="By the term's name.")
    likely = ArrayField(
        models.CharField(), help_text="The keys of the probable and the accepted terms, less the rejected."
    )

    class Meta:
        indexes = [GinIndex(name="likely_terms", fields=["likely"])]

    def __str__(self) -> str:
        return f"Predicted terms of {self.image}"
