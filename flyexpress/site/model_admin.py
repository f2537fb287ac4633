"""The admin page that lists trained models with their cards, and trains, activates and undoes."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from flyexpress.anatomy.versions import ANATOMY
from flyexpress.catalog.admin.base import ReadOnlyAdmin
from flyexpress.catalog.jobs import start_job
from flyexpress.catalog.models import Job, ModelVersion
from flyexpress.catalog.models.images import LONGEST_CYCLE
from flyexpress.catalog.pipeline import start_refresh
from flyexpress.catalog.stages import STAGES
from flyexpress.catalog.versions import Family
from flyexpress.errors import InputError
from search.versions import EIGEN
from staging.cycle14.versions import AGE
from staging.versions import STAGING, staged_images

FAMILIES: dict[str, Family[Any]] = {family.kind: family for family in (STAGING, ANATOMY, EIGEN, AGE)}


class PoolForm(forms.Form):
    full_size = forms.BooleanField(
        required=False,
        label="At full size",
        help_text="320×128 in place of 80×32, for labelled frames of that size.",
    )
    partitions = forms.IntegerField(
        min_value=1, max_value=30, initial=30, help_text="For each ratio: 30 gives 1,050 models."
    )


class ClockForm(forms.Form):
    clock = forms.CharField(
        max_length=300,
        help_text="For the card: by whose curve, and at what temperature, the minutes were measured.",
    )
    cycle_minutes = forms.FloatField(
        required=False,
        min_value=10,
        max_value=LONGEST_CYCLE,
        help_text="The length of cycle 14A. By default it lasts until the oldest embryo.",
    )


TRAINING_FORMS = {STAGING.kind: PoolForm, AGE.kind: ClockForm}


class ModelVersionAdmin(ReadOnlyAdmin):
    fields = ["kind", "version", "card", "created", "activated"]

    def changelist_view(self, request: Any, extra_context: Any = None) -> HttpResponse:
        if not request.user.has_perm(
            f"catalog.{'change' if request.method == 'POST' else 'view'}_modelversion"
        ):
            raise PermissionDenied
        family = FAMILIES.get(request.GET.get("kind", STAGING.kind))
        if family is None:
            raise Http404
        form = TRAINING_FORMS.get(family.kind, forms.Form)(request.POST if "train" in request.POST else None)
        if request.method == "POST" and not form.errors:
            try:
                return redirect(self._act(request, family, form) or request.get_full_path())
            except InputError as error:
                self.message_user(request, f"Nothing was changed: {error}.", messages.ERROR)
        counts = dict(staged_images().values_list("curated_stage").annotate(Count("pk")))
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"Model versions: {family.kind}",
            "kinds": list(FAMILIES),
            "family": family,
            "versions": ModelVersion.objects.filter(kind=family.kind),
            "active": family.active_version(),
            "labels": [(stage, counts.get(stage, 0)) for stage in STAGES],
            "form": form,
        }
        return render(request, "admin/models.html", context)

    def _act(self, request: Any, family: Family[Any], form: forms.Form) -> Job | None:
        if form.is_bound:
            return start_job(f"train {family.kind}", user=request.user, **form.cleaned_data)
        if "undo" in request.POST:
            family.undo()
        else:
            name = request.POST.get("activate")
            family.activate(get_object_or_404(ModelVersion, kind=family.kind, version=name) if name else None)
        return start_refresh()
