from django.db import models

from flyexpress.catalog.models.collections import Collection
from flyexpress.catalog.models.genes import GeneLabel
from flyexpress.catalog.stages import StageRange


class Term(models.Model):
    name = models.CharField(max_length=200, unique=True)

    def __str__(self) -> str:
        return self.name


class Annotation(models.Model):
    """A curator's word that a gene is expressed in a structure during a stage range."""

    label = models.ForeignKey(GeneLabel, on_delete=models.PROTECT, related_name="annotations")
    stage_range = models.CharField(max_length=5, choices=[(name.value, name.value) for name in StageRange])
    term = models.ForeignKey(Term, on_delete=models.PROTECT, related_name="annotations")
    collection = models.ForeignKey(Collection, on_delete=models.CASCADE, related_name="annotations")
    withdrawn = models.BooleanField(default=False, help_text="Kept, so that no import brings it back.")

    def __str__(self) -> str:
        return f"{self.label}, {self.stage_range}: {self.term}"
