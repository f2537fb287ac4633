from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse


class Job(models.Model):
    """A piece of background work, with its progress and its report."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    UNFINISHED = (State.WAITING, State.RUNNING)

    kind = models.CharField(max_length=40)
    parameters = models.JSONField(default=dict)
    user = models.ForeignKey(User, null=True, on_delete=models.PROTECT)
    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    report = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0, help_text="Starts since it last got further.")
    created = models.DateTimeField(auto_now_add=True)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Job {self.pk}: {self.kind}"

    def get_absolute_url(self) -> str:
        return reverse("admin:catalog_job_change", args=[self.pk])

    @property
    def unfinished(self) -> bool:
        return self.state in self.UNFINISHED
