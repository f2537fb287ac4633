from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from flyexpress.catalog.admin.base import ImageRowAdmin, ReadOnlyAdmin
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job
from flyexpress.catalog.pipeline import start_refresh
from flyexpress.catalog.stages import STAGES
from flyexpress.errors import InputError
from staging import versions
from staging.models import ModelVersion, Prediction


@admin.register(Prediction)
class PredictionAdmin(ImageRowAdmin):
    list_display = [
        "image",
        "frame",
        "predicted_stage",
        "runner_up",
        "confidence",
        "range_conflict",
        "reason",
    ]
    list_filter = ["predicted_stage", "range_conflict"]


class TrainingForm(forms.Form):
    full_size = forms.BooleanField(
        required=False,
        label="At full size",
        help_text="320×128 in place of 80×32. Only for labelled frames of that size.",
    )
    partitions = forms.IntegerField(
        min_value=1, max_value=30, initial=30, help_text="For each ratio: 30 gives 1,050 models."
    )


@admin.register(ModelVersion)
class ModelVersionAdmin(ReadOnlyAdmin):
    """One page lists the versions with their cards, and trains, activates and undoes."""

    fields = ["version", "card", "created", "activated"]

    def changelist_view(self, request: Any, extra_context: Any = None) -> HttpResponse:
        if not request.user.has_perm(
            f"staging.{'change' if request.method == 'POST' else 'view'}_modelversion"
        ):
            raise PermissionDenied
        form = TrainingForm(request.POST if "train" in request.POST else None)
        if request.method == "POST" and not form.errors:
            try:
                return redirect(self._act(request, form) or request.path)
            except InputError as error:
                self.message_user(request, f"Nothing was changed: {error}.", messages.ERROR)
        counts = dict(versions.labelled_images().values_list("curated_stage").annotate(Count("pk")))
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": "Staging models",
            "versions": ModelVersion.objects.all(),
            "active": versions.active_version(),
            "shipped": versions.load_stager(),
            "labels": [(stage, counts.get(stage, 0)) for stage in STAGES],
            "form": form,
        }
        return render(request, "admin/models.html", context)

    def _act(self, request: Any, form: TrainingForm) -> Job | None:
        if form.is_bound:
            return start_job("train staging", user=request.user, **form.cleaned_data)
        if "undo" in request.POST:
            versions.undo_activation()
        else:
            name = request.POST["activate"]
            versions.activate(get_object_or_404(ModelVersion, version=name) if name else None)
        return start_refresh()
