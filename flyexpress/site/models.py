import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse


class Upload(models.Model):
    """A visitor's photograph. It joins no collection, is theirs alone unless they share it, and expires."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    visitor = models.CharField(max_length=64, db_index=True)
    created = models.DateTimeField(auto_now_add=True)
    shared = models.BooleanField(default=False, help_text="Its owner lets anyone with the link see it.")
    name = models.CharField(max_length=255)
    original = models.FileField(blank=True, help_text="Kept only when there is another plane to choose.")
    sketch = models.JSONField()
    frames = ArrayField(models.BinaryField())
    size = models.BigIntegerField(default=0, help_text="The bytes that are kept of it.")

    def __str__(self) -> str:
        return f"Upload of {self.created:%Y-%m-%d %H:%M}"

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])


class Allowance(models.Model):
    """How much of a rate limit one client has used. Deleting the row lifts the limit."""

    key = models.CharField(primary_key=True, max_length=200)
    whole_again = models.DateTimeField(help_text="When all that was used will have grown back.")

    def __str__(self) -> str:
        return self.key
