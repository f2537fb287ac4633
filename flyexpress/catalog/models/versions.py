from django.db import models


class ModelVersion(models.Model):
    """A model trained here. Of each kind, the one activated last is in use, or else the shipped one."""

    kind = models.CharField(max_length=20)
    version = models.CharField(max_length=16)
    file = models.FileField()
    card = models.JSONField()
    created = models.DateTimeField(auto_now_add=True)
    activated = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(name="one_row_for_a_version", fields=["kind", "version"])]

    def __str__(self) -> str:
        return self.version
